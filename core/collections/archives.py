"""Unpacking ZIP files within limits. A member's name is only ever a label, never a path."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from core.collections.encodings import as_unicode
from core.data.limits import MAX_FILE_BYTES, MAX_ZIP_BYTES, MAX_ZIP_FILES, check_limit
from core.errors import LimitError, StorageError, UnreadableError
from core.interruption import check_interruption

_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1
_OFFICE_MEMBERS = ("[Content_Types].xml", "mimetype")


def is_archive(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    except OSError:
        return False  # the image reader will name the cause


def check_expansion(archive: zipfile.ZipFile) -> None:
    """zipfile never yields more than a member declares, so the declared sizes can be trusted."""
    members = archive.infolist()
    check_limit(len(members), MAX_ZIP_FILES, "files")
    check_limit(sum(m.file_size for m in members), MAX_ZIP_BYTES, "bytes when unpacked")


def unpack(
    path: Path, name: str, scratch: Path
) -> Iterator[tuple[str | bytes, Path] | UnreadableError]:
    """Each member's name and its copy in `scratch`, or the reason why there is none."""
    try:
        archive = zipfile.ZipFile(path)
        check_expansion(archive)
    except Exception as error:
        cause = str(error) if isinstance(error, LimitError) else "the ZIP file is damaged"
        yield UnreadableError(name, cause)
        return
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with archive:
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        if any(member.filename in _OFFICE_MEMBERS for member in members):
            yield UnreadableError(name, "it is an office document, not an image")
            return
        for number, (member, inner) in enumerate(zip(members, _names(members), strict=True)):
            check_interruption()
            try:
                yield inner, _extract(archive, member, folder / str(number))
            except StorageError:
                raise
            except Exception as error:
                shown = inner if isinstance(inner, str) else member.filename
                yield UnreadableError(f"{name}/{shown}", f"it can't be unpacked: {error}")


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> Path:
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise ValueError("it needs a password")
    check_limit(member.file_size, MAX_FILE_BYTES, "bytes")
    if member.file_size > shutil.disk_usage(target.parent).free:
        raise StorageError("The disk is too full to unpack the ZIP file.")
    with archive.open(member) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return target


def _names(members: list[zipfile.ZipInfo]) -> list[str | bytes]:
    """macOS stores UTF-8 without saying so. Names in any other encoding stay bytes."""
    unmarked = {
        member: member.orig_filename.encode("cp437")
        for member in members
        if not member.flag_bits & _UTF8_FLAG
    }
    # Judged together, since a short name in GBK can be valid UTF-8 by chance.
    is_unicode = as_unicode(b"/".join(unmarked.values())) is not None
    stored = (unmarked.get(member, member.filename) for member in members)
    return [
        n.decode(errors="replace") if is_unicode and isinstance(n, bytes) else n for n in stored
    ]
