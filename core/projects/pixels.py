"""A project's pictures. They are written from bare pixels, so they hold no identifiers."""

from pathlib import Path

import cv2
import numpy as np

from core.data.atomic import replacing
from core.data.sample import CLIP_FRAMES, Sample
from core.errors import StorageError


class PixelFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, content_id: str) -> Path:
        """A lossless PNG; a clip's frames stand one above another."""
        return self.folder / f"{content_id}.png"

    def put(self, sample: Sample) -> None:
        if not self.path(sample.content_id).exists():
            picture = cv2.cvtColor(np.concatenate(list(sample.frames)), cv2.COLOR_RGB2BGR)
            self.put_encoded(sample.content_id, cv2.imencode(".png", picture)[1].tobytes())

    def put_encoded(self, content_id: str, png: bytes) -> None:
        if not self.folder.parent.exists():
            raise StorageError("The project has been deleted.")
        with replacing(self.path(content_id)) as draft:
            draft.write_bytes(png)

    def frames(self, content_id: str, count: int) -> np.ndarray:
        try:
            picture = cv2.imdecode(
                np.fromfile(self.path(content_id), np.uint8), cv2.IMREAD_COLOR_RGB
            )
            return np.stack(np.split(np.asarray(picture), min(count, CLIP_FRAMES)))
        except (OSError, cv2.error, ValueError, IndexError) as error:
            raise StorageError("One of the project's pictures is missing or damaged.") from error

    def sweep(self, wanted: set[str], older_than: float) -> None:
        for path in self.folder.glob("*"):
            if path.stem not in wanted and path.stat().st_mtime < older_than:
                path.unlink(missing_ok=True)
