"""Files on their way in and out, in a private folder that does not outlive the server."""

import secrets
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from core.data.scratch import ScratchFolder, erase_abandoned
from core.errors import InputError, StorageError

_STALE_SECONDS = 3600


class Transfers:
    def __init__(self, parent: Path) -> None:
        try:
            parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            erase_abandoned(parent)
            self._folder = ScratchFolder(parent)
        except OSError as error:
            raise StorageError(f"{parent} can't be written: {error.strerror}.") from error
        self.root = self._folder.path.resolve()
        self.uploads = self.root / "uploads"  # Gradio's, for the HTTP API
        self._offers: dict[str, tuple[str, Path]] = {}

    def uploaded(self, claimed: str) -> Path:
        """The path that a client names, if it really is an upload."""
        with suppress(OSError, ValueError):
            path = Path(claimed).resolve()
            if path.is_relative_to(self.uploads) and path.is_file():
                return path
        raise InputError("That upload has expired. Please add the files again.")

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(dir=self.root, ignore_cleanup_errors=True)

    def offer(self, file: Path, owner: str) -> str:
        """Moves a finished file to where its owner can fetch it once, and gives its token."""
        folder = self.root / "downloads" / (token := secrets.token_hex(16))
        folder.mkdir(parents=True)
        self._offers[token] = owner, file.rename(folder / file.name)
        return token

    def is_offered(self, token: str) -> bool:
        return token in self._offers

    def collect(self, token: str, owner: str) -> Path | None:
        """The caller removes the file's folder."""
        offer = self._offers.get(token)
        if offer and offer[0] == owner and self._offers.pop(token, None) and offer[1].is_file():
            return offer[1]
        return None

    def sweep(self) -> None:
        """Removes what was uploaded or offered, but never collected."""
        for folder in [*self.uploads.glob("*"), *self.root.glob("downloads/*")]:
            with suppress(OSError):
                if folder.stat().st_mtime < time.time() - _STALE_SECONDS:
                    self._offers.pop(folder.name, None)
                    shutil.rmtree(folder)

    def close(self) -> None:
        self._folder.close()
