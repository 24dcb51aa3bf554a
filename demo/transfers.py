"""Files on their way in and out, in a private folder that does not outlive the server."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response

from core.errors import InputError, StorageError

_STALE_SECONDS = 3600


class Transfers:
    def __init__(self, parent: Path) -> None:
        try:
            parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            for left_over in parent.glob("*/lock"):  # by a server that was killed
                with suppress(Timeout), FileLock(left_over, timeout=0):
                    shutil.rmtree(left_over.parent, ignore_errors=True)
            self.root = Path(tempfile.mkdtemp(dir=parent)).resolve()
            self._lock = FileLock(self.root / "lock", thread_local=False)
            self._lock.acquire()
        except OSError as error:
            raise StorageError(f"{parent} can't be written: {error.strerror}.") from error
        self.uploads, self._outgoing = self.root / "uploads", self.root / "downloads"
        self._offers: dict[str, Path] = {}

    def uploaded(self, claimed: str) -> Path:
        """The path that a client names, if it really is an upload."""
        with suppress(OSError, ValueError):
            path = Path(claimed).resolve()
            if path.is_relative_to(self.uploads) and path.is_file():
                return path
        raise InputError("That upload has expired. Please add the files again.")

    def claim(self, claimed: str, target: Path) -> Path:
        """Moves an upload out of the sweeper's way."""
        path = self.uploaded(claimed)
        path.rename(target)
        with suppress(OSError):  # another visitor's copy of the same file may share the folder
            path.parent.rmdir()
        return target

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.root) as folder:
            yield Path(folder)

    def offer(self, filename: str) -> tuple[Path, str]:
        """Where to write a download, and the address that will serve it once."""
        token = secrets.token_hex(16)
        self._offers[token] = self._outgoing / token / filename
        return self._offers[token], f"download/{token}"

    def download(self, request: Request) -> Response:
        path = self._offers.pop(request.path_params["token"], None)
        if path is None or not path.is_file():
            return PlainTextResponse("This download has been used. Ask for it again.", 404)
        remove = BackgroundTask(shutil.rmtree, path.parent, ignore_errors=True)
        return FileResponse(path, filename=path.name, background=remove)

    def sweep(self) -> None:
        """Removes what was uploaded or offered, but never collected."""
        for folder in [*self.uploads.glob("*"), *self._outgoing.glob("*")]:
            with suppress(OSError):
                if folder.stat().st_mtime < time.time() - _STALE_SECONDS:
                    shutil.rmtree(folder)

    def close(self) -> None:
        self._lock.release()
        shutil.rmtree(self.root, ignore_errors=True)
