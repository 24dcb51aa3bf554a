"""One private SQLite file, shared between threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from core.errors import StorageError


class Database:
    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, threading.RLock()
        with self._errors():
            path.open("ab").close()
            path.chmod(0o600)
            self._connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            # One altered byte must spoil one row, and not the query that reads it.
            self._connection.text_factory = lambda raw: raw.decode(errors="replace")
            self._connection.execute("PRAGMA secure_delete = ON")

    def run(self, statement: str, *values: Any) -> list[Any]:
        with self._errors():
            return self._connection.execute(statement, values).fetchall()

    def run_many(self, statement: str, rows: list[tuple[Any, ...]]) -> None:
        with self._errors():
            self._connection.executemany(statement, rows)

    def pragma(self, name: str) -> int:
        return int(self.run(f"PRAGMA {name}")[0][0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other thread or process writes until it ends."""
        with self._errors(), self._connection:
            if not self.path.exists():
                raise StorageError("The project has been deleted.")
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with self.lock:
                yield
        # SQLite's own message quotes a damaged schema, which may not be text.
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            raise StorageError(
                f"The project can't be read or saved: {error}. Nothing saved earlier was changed."
            ) from error
