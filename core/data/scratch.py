"""A private folder for work in progress. Its lock tells it from what a killed process left."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

LOCK = "lock"


class ScratchFolder:
    def __init__(self, parent: Path) -> None:
        # Not mkdtemp: on Windows it takes a refusal for a name in use, and tries billions more.
        self.path = parent / secrets.token_hex(16)
        self.path.mkdir(mode=0o700)
        self._lock = FileLock(self.path / LOCK, thread_local=False, mode=0o600)
        self._lock.acquire()

    def close(self) -> None:
        self._lock.release()
        shutil.rmtree(self.path, ignore_errors=True)


def erase_abandoned(parent: Path) -> bool:
    """True if there was any."""
    found = False
    for lock in parent.glob(f"*/{LOCK}"):
        with suppress(Timeout, OSError):
            with FileLock(lock, timeout=0):
                found = True
            shutil.rmtree(lock.parent, ignore_errors=True)
    return found
