"""Fetching a publisher's example set, once, with progress and a checksum."""

import random
import shutil
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import platformdirs

from core.errors import InputError
from core.interruption import check_interruption
from core.progress import Step
from core.version import VERSION

Report = Callable[[Step], None]

_SILENCE_SECONDS = 30
_HEADERS = {"User-Agent": f"Fewsight/{VERSION}"}  # Zenodo has refused requests' own


@dataclass(frozen=True)
class Download:
    url: str
    known_hash: str
    labels: tuple[str, ...] = ()  # of a MedMNIST array file; a ZIP's are its folders

    def __call__(self, scratch: Path, report: Report) -> Path:
        """Writes a sample of the file as class folders."""
        path = _fetched(self.url, self.known_hash, report)
        for number, (label, content) in enumerate(self._sample(path)):
            (scratch / label).mkdir(exist_ok=True)
            (scratch / label / f"{label}-{number}").write_bytes(content)
        return scratch

    def _sample(self, path: str) -> Iterator[tuple[str, bytes]]:
        if self.labels:
            with np.load(path, allow_pickle=False) as arrays:
                for image, label in zip(
                    arrays["test_images"][:200], arrays["test_labels"], strict=False
                ):
                    yield self.labels[label.item()], cv2.imencode(".png", image)[1].tobytes()
            return
        with zipfile.ZipFile(path) as archive:
            names = [
                name
                for name in archive.namelist()
                if name.endswith((".png", ".tif", ".jpg")) and "/." not in name
            ]
            for name in random.Random(0).sample(names, min(200, len(names))):
                yield Path(name).parent.name, archive.read(name)


@dataclass(frozen=True)
class Files:
    url: str  # of their folder
    listing: Path  # with a name and its SHA-256 on each line

    def __call__(self, scratch: Path, report: Report) -> Path:
        lines = self.listing.read_text("utf-8").splitlines()
        for done, (name, known_hash) in enumerate(map(str.split, lines)):
            report(Step("Downloading", done, len(lines)))
            shutil.copy(_fetched(self.url + name, known_hash, lambda _: None), scratch / name)
        return scratch


def _fetched(url: str, known_hash: str, report: Report) -> str:
    import pooch

    downloader = pooch.HTTPDownloader(
        progressbar=_Progress(report), chunk_size=2**14, timeout=_SILENCE_SECONDS, headers=_HEADERS
    )
    cache = platformdirs.user_cache_path("fewsight") / "sets"
    try:
        return str(pooch.retrieve(url, known_hash, path=cache, downloader=downloader))
    except ValueError as error:
        raise InputError(
            "The download is not the file that its publisher listed, so it was discarded."
        ) from error
    except OSError as error:
        raise InputError(
            "The set can't be downloaded. Check your connection, or use a shipped example."
        ) from error


class _Progress:
    """What pooch takes for a progress bar."""

    def __init__(self, report: Report) -> None:
        self._report, self._bytes, self.total = report, 0, 0

    def update(self, count: int) -> None:
        check_interruption()
        self._bytes += count
        self._report(Step("Downloading, in MB", self._bytes // 10**6, self.total // 10**6))

    def reset(self) -> None:
        self._bytes = 0

    def close(self) -> None:
        """There is nothing to tidy."""
