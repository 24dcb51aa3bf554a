"""Ready-made projects: the shipped ones, publishers' sets that download on request, and folders."""

import json
import random
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import platformdirs

from core.assets import ASSETS
from core.data.collection import Entry, at_most, open_collection
from core.data.reading import read_sample
from core.data.sample import Sample
from core.errors import InputError

_EXAMPLES_PER_CLASS, _MOST_QUERIES = 5, 48

Split = tuple[list[Entry], list[Entry]]  # examples, and images to classify


@dataclass(frozen=True)
class ExampleSet:
    title: str
    origin: str
    source: Callable[[Path], Path]  # given a scratch folder, where its class folders are
    extra_queries: Path | None = None
    download: str = ""  # its size, if it is fetched

    @property
    def cover(self) -> list[Sample]:
        """One image of each class, for the shipped sets."""
        folders = sorted(self.source(Path()).iterdir()) if self.extra_queries else []
        return [read_sample(min(folder.iterdir())) for folder in folders]

    @contextmanager
    def open(self, scratch: Path) -> Iterator[Split]:
        with open_collection(self.source(scratch)) as collection:
            entries = random.Random(0).sample(collection.entries, len(collection.entries))
            examples = at_most(entries, _EXAMPLES_PER_CLASS)
            queries = [entry for entry in entries if entry not in examples][:_MOST_QUERIES]
            extra = sorted(self.extra_queries.glob("*")) if self.extra_queries else []
            queries[3:3] = [Entry(path.name, path) for path in extra]
            yield (
                sorted(examples, key=lambda e: e.name),
                [replace(e, name=Path(e.name).name) for e in queries],
            )


@dataclass(frozen=True)
class Download:
    url: str
    known_hash: str
    labels: tuple[str, ...] = ()  # of a MedMNIST array file; a ZIP's are its folders

    def __call__(self, scratch: Path) -> Path:
        """Fetches the file once, and writes a sample of it as class folders."""
        import pooch

        try:
            path = pooch.retrieve(
                self.url, self.known_hash, path=platformdirs.user_cache_path("fewsight") / "sets"
            )
        except ValueError as error:
            raise InputError(
                "The download is not the file that its publisher listed, so it was discarded."
            ) from error
        except OSError as error:
            raise InputError(
                "The set can't be downloaded. Check your connection, or use a shipped example."
            ) from error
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


_MEDMNIST = "https://zenodo.org/records/10519652/files/{}.npz?download=1"
PUBLISHED = {
    "malaria": ExampleSet(
        "Malaria cells",
        "Rajaraman et al. 2018, U.S. National Library of Medicine.",
        Download(
            "https://data.lhncbc.nlm.nih.gov/public/Malaria/cell_images.zip",
            "sha256:0a949556b2414159b5100192609805376654c4266d8d187be9b1922fad43c668",
        ),
        download="353 MB",
    ),
    "colorectal": ExampleSet(
        "Colorectal tissue",
        "Kather et al. 2016, CC BY 4.0.",
        Download(
            "https://zenodo.org/record/53169/files/Kather_texture_2016_image_tiles_5000.zip",
            "sha256:936d0b95ae0f04f1f7b18a2b7e8c55776c3e887d102f645bcee752d1a6626a32",
        ),
        download="258 MB",
    ),
    "breast": ExampleSet(
        "Breast ultrasound",
        "BreastMNIST (Yang et al. 2023), from Al-Dhabyani et al. 2020, CC BY 4.0.",
        Download(
            _MEDMNIST.format("breastmnist_224"),
            "md5:b56378a6eefa9fed602bb16d192d4c8b",
            ("malignant", "normal or benign"),
        ),
        download="tens of MB",
    ),
    "pneumonia": ExampleSet(
        "Chest X-rays",
        "PneumoniaMNIST (Yang et al. 2023), from Kermany et al. 2018, CC BY 4.0.",
        Download(
            _MEDMNIST.format("pneumoniamnist_128"),
            "md5:05b46931834c231683c68f40c47b2971",
            ("normal", "pneumonia"),
        ),
        download="tens of MB",
    ),
}


def example_sets(folders: tuple[Path, ...], downloads: bool) -> dict[str, ExampleSet]:
    shipped = ASSETS / "examples"
    sets = {
        key: ExampleSet(
            about["title"], about["origin"], partial(_at, shipped / key), shipped / "strangers"
        )
        for key, about in json.loads((shipped / "sets.json").read_text("utf-8")).items()
    }
    for number, folder in enumerate(folders):
        sets[f"folder{number}"] = ExampleSet(
            folder.resolve().name, "A folder on this computer.", partial(_at, folder)
        )
    return sets | (PUBLISHED if downloads else {})


def _at(folder: Path, scratch: Path) -> Path:
    return folder
