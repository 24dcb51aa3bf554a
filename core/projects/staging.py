"""Where an import's pictures wait. They join the project with its edit, or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from core.data.atomic import flush, write_private
from core.errors import StorageError
from core.projects.pictures import PictureFolder
from core.projects.records import Image, new_id
from core.projects.store import Draft, Project

_INCOMING, _LOCK = "incoming", "lock"
_FLUSHED_AT_ONCE = 16


class Staging:
    def __init__(self, project: Project) -> None:
        self._project, self._folder = project, project.folder / _INCOMING / new_id()
        with self._saving():
            self._folder.parent.mkdir(exist_ok=True, mode=0o700)
            self._folder.mkdir(mode=0o700)
            self._lock = FileLock(self._folder / _LOCK, thread_local=False, mode=0o600)
            self._lock.acquire()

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
            list(pool.map(flush, (path for path in self._folder.iterdir() if path.name != _LOCK)))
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
        self._lock.release()
        shutil.rmtree(self._folder, ignore_errors=True)


def sweep_abandoned(project_folder: Path) -> bool:
    """Erases what killed imports left. True if there was any."""
    found = False
    for lock in (project_folder / _INCOMING).glob(f"*/{_LOCK}"):
        with suppress(Timeout, OSError):
            with FileLock(lock, timeout=0):
                found = True
            shutil.rmtree(lock.parent)
    return found
