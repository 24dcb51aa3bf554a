"""Where an import's pictures wait. They join the project with its edit, or not at all."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from core.data.atomic import flush, write_private
from core.data.scratch import LOCK, ScratchFolder, erase_abandoned
from core.errors import StorageError
from core.projects.pictures import PictureFolder
from core.projects.records import Image
from core.projects.store import Draft, Project

_INCOMING = "incoming"
_FLUSHED_AT_ONCE = 16


class Staging:
    def __init__(self, project: Project) -> None:
        self._project = project
        with self._saving():
            (project.folder / _INCOMING).mkdir(exist_ok=True, mode=0o700)
            self._scratch = ScratchFolder(project.folder / _INCOMING)
        self._folder = self._scratch.path

    def put(self, name: str, content: bytes) -> str:
        """It is flushed to disk with the rest, which is far quicker than one by one."""
        with self._saving():
            write_private(self._folder / name, content)
        return name

    def frames(self, image: Image) -> np.ndarray:
        return PictureFolder(self._folder).frames(image.content_id, image.frames, image.name)

    @contextmanager
    def editing(self, description: str, files: Iterable[str]) -> Iterator[Draft]:
        """An edit that brings these files in. `files` is read once the edit is drafted."""
        pictures, added = self._project.pictures, []
        with self._saving(), ThreadPoolExecutor(_FLUSHED_AT_ONCE) as pool:
            list(pool.map(flush, (path for path in self._folder.iterdir() if path.name != LOCK)))
        try:
            with self._project.editing(description) as draft:
                yield draft
                for name in set(files):
                    added += [] if (pictures.folder / name).exists() else [name]
                    pictures.adopt(self._folder / name)
        except BaseException:
            if added:
                with suppress(StorageError):
                    self._project.sweep(added)
            raise

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            gone = not self._project.folder.exists()
            cause = (
                "The project has been deleted" if gone else f"It can't be saved: {error.strerror}"
            )
            raise StorageError(f"{cause}.") from error

    def close(self) -> None:
        self._scratch.close()


def sweep_abandoned(project_folder: Path) -> bool:
    """Erases what killed imports left. True if there was any."""
    return erase_abandoned(project_folder / _INCOMING)
