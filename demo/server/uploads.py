"""Receiving the page's files. The body is one line of JSON, and then the files end to end."""

import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from core.data.limits import MAX_TABLE_BYTES, MAX_ZIP_FILES, check_limit
from core.errors import InputError, StorageError

_BUFFER_BYTES = 4 * 2**20


class SentFile(BaseModel):
    name: str  # a label, never a path
    size: int | None = Field(ge=0)  # None if the browser found it too large to send


class Announcement(BaseModel):
    caller: dict[str, Any]
    target: dict[str, Any]
    files: list[SentFile] = Field(max_length=MAX_ZIP_FILES)


async def receive(
    body: AsyncIterator[bytes], folder: Path
) -> tuple[Announcement, list[tuple[str, Path | None]]]:
    """Files are stored under numbers, which keeps their names off the disk."""
    buffer = bytearray()
    async for chunk in body:
        buffer += chunk
        if b"\n" in chunk:
            break
        check_limit(len(buffer), MAX_TABLE_BYTES, "bytes of file names")
    line, _, buffer = buffer.partition(b"\n")
    announced = Announcement.model_validate_json(line)
    if sum(file.size or 0 for file in announced.files) > shutil.disk_usage(folder).free:
        raise StorageError("The disk is too full for these files.")
    paths = [folder / str(number) for number in range(len(announced.files))]
    pairs = list(zip(paths, announced.files, strict=True))
    due = [(path, file.size) for path, file in reversed(pairs) if file.size is not None]
    async for chunk in body:
        buffer += chunk
        if len(buffer) >= _BUFFER_BYTES:
            await run_in_threadpool(_write, due, bytes(buffer))
            buffer.clear()
    await run_in_threadpool(_write, due, bytes(buffer))
    if due:
        raise InputError("The files did not all arrive. Please add them again.")
    return announced, [(file.name, None if file.size is None else path) for path, file in pairs]


def _write(due: list[tuple[Path, int]], data: bytes) -> None:
    """`due` holds the bytes that each file still lacks, the next file last."""
    rest = memoryview(data)
    while due and (rest or not due[-1][1]):
        path, lacking = due.pop()
        with path.open("ab") as file:
            written = file.write(rest[:lacking])
        rest = rest[written:]
        if written < lacking:
            due.append((path, lacking - written))
