"""Whose projects are where."""

import hashlib
import os
import re
import secrets
import shutil
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from core.data.atomic import replacing
from core.errors import InputError, StorageError
from core.projects.store import DATABASE, Project, peek

_open: weakref.WeakValueDictionary[Path, Project] = weakref.WeakValueDictionary()
_opening = threading.Lock()


@dataclass(frozen=True)
class Listing:
    id: str
    name: str
    images: int
    changed: float


class Workspace:
    """One owner's projects. Each browser remembers which of them it had open."""

    def __init__(self, root: Path, owner: str, browser: str) -> None:
        self.folder = root / (_hashed(owner) if owner else "local")
        self._bookmark = self.folder / "browsers" / _hashed(browser)

    def projects(self) -> list[Listing]:
        """Those that hold any picture, even if only for undo; the latest first."""
        found = []
        for database in self.folder.glob(f"*/{DATABASE}"):
            folder = database.parent
            with suppress(OSError):
                if any(folder.glob("pixels/*")):
                    found.append(Listing(folder.name, *peek(folder), database.stat().st_mtime))
        return sorted(found, key=lambda listing: -listing.changed)

    def resume(self, shown: str = "") -> Project:
        """A browser that is new here starts afresh, and picks from the list if it wants to."""
        with suppress(OSError, InputError, StorageError):
            return self.open(shown or self._bookmark.read_text())
        try:
            return self.create()
        except StorageError:  # on a full disk, earlier work must stay within reach
            if not (earlier := self.projects()):
                raise
            return self.open(earlier[0].id)

    def open(self, project_id: str) -> Project:
        folder = self.folder / project_id
        if not (re.fullmatch("[0-9a-f]{16}", project_id) and (folder / DATABASE).exists()):
            raise InputError("That project no longer exists.")
        with _opening:
            if (project := _open.get(folder)) is None:
                project = _open[folder] = Project(folder)
                with suppress(StorageError):  # a full disk must not lock anyone out
                    project.sweep()
        return self._remember(project)

    def create(self, make: Callable[[Path], Project] = Project) -> Project:
        project = make(self.folder / secrets.token_hex(8))
        _open[project.folder] = project
        return self._remember(project)

    def touch(self) -> None:
        with suppress(OSError):
            os.utime(self.folder)

    def _remember(self, project: Project) -> Project:
        with suppress(StorageError), replacing(self._bookmark) as draft:
            draft.write_text(project.folder.name)
        return project


def forget_idle(root: Path, seconds: float) -> None:
    """For the public demo: erases the work of visitors who have gone."""
    for folder in root.glob("*"):
        if folder.stat().st_mtime < time.time() - seconds:
            shutil.rmtree(folder, ignore_errors=True)


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:24]
