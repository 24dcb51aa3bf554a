"""Whose projects are where."""

import hashlib
import os
import re
import secrets
import shutil
import threading
import time
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cachetools import cached

from core.data.atomic import replacing
from core.errors import InputError, StorageError
from core.projects.staging import sweep_abandoned
from core.projects.store import DATABASE, PICTURES, Project, delete_folder, peek
from demo.options import ServerOptions
from demo.work.open_project import OpenProject

_open: weakref.WeakValueDictionary[Path, OpenProject] = weakref.WeakValueDictionary()


class GoneError(InputError):
    """The project has been deleted."""


@dataclass(frozen=True)
class Listing:
    id: str
    name: str
    images: int | None  # None if the project can't be opened
    changed: float


class Workspace:
    """One owner's projects. Each browser remembers which of them it had open."""

    def __init__(self, root: Path, options: ServerOptions, owner: str, browser: str) -> None:
        self.folder, self.options = root / (_hashed(owner) if owner else "local"), options
        self.owner = self.folder.name
        self._bookmark = self.folder / "browsers" / _hashed(browser)

    def projects(self) -> list[Listing]:
        """Those that hold any picture, even if only for undo; the latest first."""
        found = []
        for database in self.folder.glob(f"*/{DATABASE}"):
            with suppress(OSError):
                found.append(_listing(database.parent, database.stat().st_mtime_ns))
        return sorted(filter(None, found), key=lambda listing: -listing.changed)

    def bookmarked(self) -> str:
        try:
            return self._bookmark.read_text("ascii", "replace")
        except OSError:
            return ""

    def remember(self, project_id: str) -> None:
        with suppress(StorageError), replacing(self._bookmark) as draft:
            draft.write_text(project_id)

    def open(self, project_id: str) -> OpenProject:
        return _opened(self._existing(project_id), self.options)

    def new_folder(self) -> Path:
        return self.folder / secrets.token_hex(8)

    def create(self) -> OpenProject:
        Project.create(folder := self.new_folder()).close()
        return self.open(folder.name)

    def delete(self, project_id: str) -> None:
        _erase(self._existing(project_id))

    def touch(self) -> None:
        with suppress(OSError):
            os.utime(self.folder)

    def _existing(self, project_id: str) -> Path:
        folder = self.folder / project_id
        if not (re.fullmatch("[0-9a-f]{16}", project_id) and (folder / DATABASE).exists()):
            raise GoneError("That project no longer exists.")
        return folder


def forget_idle(root: Path, seconds: float) -> None:
    """For the public demo: erases the work of visitors who have gone."""
    for folder in root.glob("*"):
        if folder.stat().st_mtime <= time.time() - seconds:
            for database in list(folder.glob(f"*/{DATABASE}")):
                with suppress(StorageError):
                    _erase(database.parent)
            shutil.rmtree(folder, ignore_errors=True)


@cached(_open, lambda folder, options: folder, condition=threading.Condition())
def _opened(folder: Path, options: ServerOptions) -> OpenProject:
    opened = OpenProject(Project(folder), options)
    with suppress(StorageError):  # a full disk must not lock anyone out
        opened.project.sweep()
    if sweep_abandoned(folder):
        opened.tell("Fewsight stopped while it was adding files. Please add them again.", True)
    return opened


def _erase(folder: Path) -> None:
    if opened := _open.pop(folder, None):
        opened.close()
    delete_folder(folder)


@lru_cache(4096)
def _listing(folder: Path, changed: int) -> Listing | None:
    if not any(folder.glob(f"{PICTURES}/*")):
        return None
    name, images = peek(folder) or ("Damaged project", None)
    return Listing(folder.name, name, images, changed / 1e9)


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:24]
