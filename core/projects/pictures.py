"""A project's pictures. Each is named by its hash, so damage shows whenever one is read."""

import hashlib
import io
from collections.abc import Container
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from core.data.decoded import CLIP_FRAMES, ReadOptions
from core.data.limits import check_limit
from core.data.reading import decoding
from core.data.sample import WORKING_SIDE, content_id_of
from core.errors import FewsightError, UnreadableError

DAMAGED = "its picture in the project is damaged; add the file again to mend it"


def png_of(frames: np.ndarray) -> bytes:
    """Lossless, from bare pixels. A clip's frames stand one above another."""
    picture = frames.reshape(-1, *frames.shape[2:])
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def name_for(content: bytes, suffix: str) -> str:
    """For a file that is named by its bytes rather than by its pixels."""
    return hashlib.sha256(content).hexdigest()[:32] + suffix


class PictureFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged: frozenset[str] = frozenset()  # the files found so, until they are replaced

    def frames(self, content_id: str, count: int, owner: str) -> np.ndarray:
        """A working copy. `owner` is the image to name if it is damaged."""
        name = f"{content_id}.png"
        try:
            png = (self.folder / name).read_bytes()
            width, height = Image.open(io.BytesIO(png), formats=["PNG"]).size
            check_limit(width * height, WORKING_SIDE**2 * CLIP_FRAMES, "pixels")
            picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB)
            frames = np.asarray(picture).reshape(min(count, CLIP_FRAMES), -1, width, 3)
            if content_id_of(frames) == content_id:
                return frames
        except OSError, ValueError, cv2.error, FewsightError, Image.DecompressionBombError:
            pass
        raise self._damage(name, owner)

    def checked(self, name: str, owner: str) -> Path:
        """The path of a file that `name_for` named."""
        try:
            with (self.folder / name).open("rb") as file:
                if name.startswith(hashlib.file_digest(file, "sha256").hexdigest()[:32]):
                    return self.folder / name
        except OSError:
            pass
        raise self._damage(name, owner)

    def full_size(self, name: str, owner: str) -> np.ndarray:
        try:
            with decoding(self.checked(name, owner), ReadOptions()) as decoded:
                return decoded.frames[0]
        except UnreadableError:
            raise self._damage(name, owner) from None

    def adopt(self, file: Path) -> None:
        """Moves a finished file in, in place of any damaged one."""
        self.folder.mkdir(exist_ok=True, mode=0o700)
        file.replace(self.folder / file.name)
        if file.name in self.damaged:
            self.damaged -= {file.name}

    def sweep(self, wanted: Container[str], among: Container[str] | None = None) -> None:
        for path in self.folder.glob("*"):
            if path.name[:32] not in wanted and (among is None or path.name in among):
                path.unlink(missing_ok=True)

    def _damage(self, name: str, owner: str) -> UnreadableError:
        self.damaged |= {name}
        return UnreadableError(owner, DAMAGED)
