"""A project's working folder. Each edit is one SQLite transaction, and can be undone."""

import json
import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from core.errors import InputError, StorageError
from core.projects.pixels import PixelFolder
from core.projects.records import FORMAT_VERSION, Item, Setup

UNDO_STEPS = 200
DATABASE = "project.sqlite"

_SETUP = "setup"
_SCHEMA = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS history (step INTEGER PRIMARY KEY, description TEXT, before TEXT);
    CREATE TABLE IF NOT EXISTS descriptors (key TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS fingerprints (model TEXT PRIMARY KEY, value TEXT NOT NULL);
"""


class Project:
    """`setup` and `items` are replaced, never changed, and only once an edit is on disk."""

    setup: Setup
    items: dict[str, Item]

    def __init__(self, folder: Path) -> None:
        self.folder, self.pixels = folder, PixelFolder(folder / "pixels")
        self.lock = threading.RLock()
        self.renamed: dict[str, str] = {}  # for uploads that began under a class's old name
        self._seen_version = -1
        with self._errors():
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            (folder / DATABASE).open("ab").close()
            (folder / DATABASE).chmod(0o600)
            self._db = sqlite3.connect(
                folder / DATABASE, 30, isolation_level=None, check_same_thread=False
            )
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise StorageError("This project was saved by a newer Fewsight. Please upgrade.")
            self._db.executescript(_SCHEMA)
            if not version:
                setup = Setup(salt=secrets.token_hex(16)).model_dump_json()
                self._db.execute("INSERT OR IGNORE INTO records VALUES (?, ?)", (_SETUP, setup))
                self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.refresh()

    def refresh(self) -> None:
        """Take up what another process has saved."""
        with self._errors():
            version = self._db.execute("PRAGMA data_version").fetchone()[0]
            if version != self._seen_version:
                self.items = {}
                self._adopt(dict(self._db.execute("SELECT key, value FROM records")))
                self._seen_version = version

    def item(self, item_id: str) -> Item:
        if item_id not in self.items:
            raise InputError("That image is no longer in the project.")
        return self.items[item_id]

    def edit(
        self,
        description: str,
        *,
        setup: Setup | None = None,
        put: Iterable[Item] = (),
        remove: Iterable[str] = (),
    ) -> None:
        changes: dict[str, str | None] = dict.fromkeys(remove)
        changes |= {item.id: item.model_dump_json() for item in put}
        changes |= {_SETUP: setup.model_dump_json()} if setup else {}
        with self.lock:
            with self._transaction():
                before = {
                    key: self._one("SELECT value FROM records WHERE key = ?", key)
                    for key in changes
                }
                if before == changes:
                    return
                self._write(changes)
                step = self._db.execute(
                    "INSERT INTO history VALUES (NULL, ?, ?)", (description, json.dumps(before))
                ).lastrowid
                self._db.execute("DELETE FROM history WHERE step <= ? - ?", (step, UNDO_STEPS))
            self._adopt(changes)

    @property
    def last_edit(self) -> str | None:
        return self._one("SELECT description FROM history ORDER BY step DESC")

    def undo(self) -> None:
        with self.lock:
            with self._transaction():
                changes = json.loads(
                    self._one("SELECT before FROM history ORDER BY step DESC") or "{}"
                )
                self._write(changes)
                self._db.execute("DELETE FROM history WHERE step = (SELECT max(step) FROM history)")
            self._adopt(changes)

    def get_descriptor(self, key: str) -> np.ndarray | None:
        with self._errors():
            row = self._db.execute("SELECT value FROM descriptors WHERE key = ?", (key,)).fetchone()
        return np.frombuffer(row[0], "<f4") if row else None

    def put_descriptors(self, descriptors: dict[str, np.ndarray]) -> None:
        rows = [(key, row.astype("<f4").tobytes()) for key, row in descriptors.items()]
        with self._transaction():
            self._db.executemany("INSERT OR IGNORE INTO descriptors VALUES (?, ?)", rows)

    def descriptor_keys(self) -> list[str]:
        """Each starts with its image's content id."""
        with self._errors():
            return [key for (key,) in self._db.execute("SELECT key FROM descriptors")]

    def fingerprints(self) -> dict[str, str]:
        with self._errors():
            return dict(self._db.execute("SELECT model, value FROM fingerprints"))

    def note_fingerprint(self, model: str, fingerprint: str) -> bool:
        """True if the model's descriptors were made by other weights or another recipe."""
        old = self.fingerprints().get(model)
        if old != fingerprint:
            with self._transaction():
                self._db.execute("REPLACE INTO fingerprints VALUES (?, ?)", (model, fingerprint))
                self._db.execute("DELETE FROM descriptors WHERE instr(key, ?)", (old,))
        return old not in (None, fingerprint)

    def sweep(self) -> None:
        """Erase pictures and descriptors that neither the project nor its undo history needs."""
        with self._transaction():
            wanted = {item.content_id for item in self.items.values()}
            for (before,) in self._db.execute("SELECT before FROM history"):
                records = (
                    value for key, value in json.loads(before).items() if value and key != _SETUP
                )
                wanted |= {json.loads(record)["content_id"] for record in records}
            unwanted = [(key,) for key in self.descriptor_keys() if key[:32] not in wanted]
            self._db.executemany("DELETE FROM descriptors WHERE key = ?", unwanted)
            self.pixels.sweep(wanted, time.time() - 3600)  # newer ones may be part of an upload

    def close(self) -> None:
        with self.lock:
            self._db.close()

    def delete(self) -> None:
        with self._errors():
            self.close()
            shutil.rmtree(self.folder)

    def _write(self, changes: dict[str, str | None]) -> None:
        for key, value in changes.items():
            if value is None:
                self._db.execute("DELETE FROM records WHERE key = ?", (key,))
            else:
                self._db.execute("REPLACE INTO records VALUES (?, ?)", (key, value))

    def _adopt(self, changes: dict[str, str | None]) -> None:
        items = dict(self.items)
        for key, value in changes.items():
            if value is None:
                items.pop(key, None)
            elif key == _SETUP:
                self.setup = Setup.model_validate_json(value)
            else:
                items[key] = Item.model_validate_json(value)
        self.items = dict(sorted(items.items(), key=lambda pair: pair[1].order))

    def _one(self, query: str, *values: str) -> str | None:
        with self._errors():
            row = self._db.execute(query + " LIMIT 1", values).fetchone()
        return row[0] if row else None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self.refresh()
            yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with self.lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"The project can't be read or saved: {error}. Nothing saved earlier was changed."
            ) from error


def peek(folder: Path) -> tuple[str, int]:
    """A project's name and number of images, without loading it."""
    query = """SELECT json_extract(value, '$.name'), (SELECT count(*) - 1 FROM records)
               FROM records WHERE key = ?"""
    try:
        with closing(sqlite3.connect(folder / DATABASE, 30)) as database:
            return database.execute(query, (_SETUP,)).fetchone() or ("", 0)
    except sqlite3.Error:
        return "Damaged project", 0
