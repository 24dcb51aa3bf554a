"""Files that appear whole or not at all, readable by their owner alone."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from core.errors import StorageError


@contextmanager
def replacing(target: Path, make_folder: bool = True) -> Iterator[Path]:
    """Write to the path given; it takes the target's place only if all goes well."""
    try:
        if make_folder:
            target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Not mkstemp: on Windows it takes a refusal for a name in use, and tries billions more.
        draft = target.parent / f".{secrets.token_hex(8)}.part"
        draft.touch(0o600, exist_ok=False)
        try:
            yield draft
            flush(draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"{target.name} can't be saved: {error.strerror or error}.") from error


def write_private(path: Path, content: bytes) -> None:
    """For a file that nothing reads until it has been flushed and moved into place."""
    with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
        file.write(content)


def flush(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())
