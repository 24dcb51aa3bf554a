"""A project's descriptors. They can be made again, so damage here costs only time."""

import zlib
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import numpy as np

from core.encoders.cache import SHARED_STORE
from core.errors import StorageError
from core.projects.database import Database

_SCHEMA = (
    "PRAGMA synchronous = OFF",  # each row has a checksum instead
    "CREATE TABLE IF NOT EXISTS descriptors (key TEXT PRIMARY KEY, value BLOB, checksum INTEGER)",
    "CREATE TABLE IF NOT EXISTS fingerprints (model TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "SELECT count(*) FROM descriptors",
)
_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


class DescriptorFile:
    """It shares with the process's cache, so two projects encode one picture once."""

    def __init__(self, path: Path) -> None:
        self._borrowed: dict[str, np.ndarray] = {}
        try:
            self._open(path)
        except StorageError as error:
            cause = error.__cause__
            passing = getattr(cause, "sqlite_errorname", "").startswith(_NOT_DAMAGE)
            if passing or isinstance(cause, OSError):
                raise
            self.close()
            path.unlink()
            self._open(path)

    def get_descriptor(self, key: str) -> np.ndarray | None:
        with suppress(StorageError):
            query = "SELECT value, checksum FROM descriptors WHERE key = ?"
            for value, checksum in self._database.run(query, key):
                if isinstance(value, bytes) and zlib.crc32(value) == checksum:
                    return np.frombuffer(value, "<f4")
        if (row := SHARED_STORE.get_descriptor(key)) is not None:
            with self._database.lock:
                self._borrowed[key] = row
        return row

    def put_descriptors(self, descriptors: dict[str, np.ndarray]) -> None:
        """A full disk must not stop the classifying."""
        SHARED_STORE.put_descriptors(descriptors)
        with suppress(StorageError):
            self.keep(descriptors)

    def flush(self) -> None:
        """Saves the rows that were found in the process's cache."""
        if self._borrowed:
            self.put_descriptors({})

    def keep(self, descriptors: dict[str, np.ndarray]) -> None:
        """In this project alone, as befits rows from a file that anyone may have written."""
        with self._database.transaction():
            descriptors, self._borrowed = self._borrowed | descriptors, {}
            blobs = {key: row.astype("<f4").tobytes() for key, row in descriptors.items()}
            rows = [(key, blob, zlib.crc32(blob)) for key, blob in blobs.items()]
            self._database.run_many("REPLACE INTO descriptors VALUES (?, ?, ?)", rows)

    def keys(self) -> list[str]:
        """Each starts with its picture's content id."""
        with suppress(StorageError):
            return [str(key) for (key,) in self._database.run("SELECT key FROM descriptors")]
        return []

    def fingerprints(self) -> dict[str, str]:
        with suppress(StorageError):
            rows = self._database.run("SELECT model, value FROM fingerprints")
            return {str(model): str(value) for model, value in rows}
        return {}

    def note_fingerprint(self, model: str, fingerprint: str) -> bool:
        """True if the model's descriptors were made by other weights or another recipe."""
        old = self.fingerprints().get(model)
        if old != fingerprint:
            with suppress(StorageError), self._database.transaction():
                self._database.run("REPLACE INTO fingerprints VALUES (?, ?)", model, fingerprint)
                self._database.run("DELETE FROM descriptors WHERE instr(key, ?)", old)
        return old not in (None, fingerprint)

    def sweep(self, wanted: Container[str]) -> None:
        if unwanted := [(key,) for key in self.keys() if key[:32] not in wanted]:
            with suppress(StorageError), self._database.transaction():
                self._database.run_many("DELETE FROM descriptors WHERE key = ?", unwanted)

    def close(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()

    def __deepcopy__(self, memo: object) -> DescriptorFile:
        """A clone of a project's classifier shares its encodings."""
        return self

    def _open(self, path: Path) -> None:
        self._database = Database(path)
        for statement in _SCHEMA:
            self._database.run(statement)
