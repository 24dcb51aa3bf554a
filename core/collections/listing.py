"""Every file of a collection, with its ZIPs unpacked: the slow part, done once."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from core.collections.archives import is_archive, unpack
from core.collections.kinds import TABLES, TEXTS, WORKBOOKS, Kind, KindJudge
from core.errors import InputError, UnreadableError
from core.interruption import check_interruption

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "dicomdir"}


@dataclass(frozen=True)
class ListedFile:
    pieces: tuple[str | bytes, ...]  # of its name; bytes where that isn't Unicode
    path: Path
    kind: Kind

    def name(self, encoding: str) -> str:
        return _joined(self.pieces, encoding)


@dataclass(frozen=True, eq=False)
class Listing:
    files: list[ListedFile]
    skipped: list[UnreadableError]

    @property
    def names_are_unicode(self) -> bool:
        return all(isinstance(piece, str) for file in self.files for piece in file.pieces)


def list_files(files: Iterable[tuple[str, Path]], scratch: Path) -> Listing:
    """From (name, path) pairs. ZIPs are unpacked into `scratch`; a path given twice counts once."""
    listing, judge = Listing([], []), KindJudge()
    for found in _unpacked(_distinct(files), scratch):
        if isinstance(found, UnreadableError):
            listing.skipped.append(found)
            continue
        pieces, path = found
        name = _joined(pieces, "latin-1")
        listing.files.append(ListedFile(pieces, path, judge.kind_of(name, path)))
    return listing


def files_of(source: Path, labelled: bool) -> Iterator[tuple[str, Path]]:
    """The (name, path) pairs of a folder, a file, or a table and the images beside it."""
    if labelled and not source.exists():
        raise InputError(f"There is no folder or file called {source}.")
    if source.is_dir():
        visited = set()
        for folder, subfolders, names in os.walk(source, onerror=_unlisted, followlinks=True):
            visited.add(Path(folder).resolve())
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not _is_clutter(name) and Path(folder, name).resolve() not in visited
            )
            shown = Path(folder).relative_to(source) if labelled else Path(folder)
            for name in sorted(names):
                yield (shown / name).as_posix(), Path(folder, name)
    else:
        yield source.name if labelled else source.as_posix(), source
        if labelled and source.name.lower().endswith(TABLES + TEXTS):
            beside = files_of(source.parent, labelled)
            yield from (file for file in beside if not file[0].lower().endswith(TABLES + TEXTS))


def _unlisted(error: OSError) -> None:
    """A class that went missing would give its images another's label, so this stops the job."""
    raise InputError(f"The folder {error.filename} can't be read: {error.strerror}.")


def _is_clutter(part: str) -> bool:
    hidden = part.startswith((".", "~$")) and part not in (".", "..")  # ~$ is Excel's lock file
    return hidden or part.casefold() in _CLUTTER


def _distinct(files: Iterable[tuple[str, Path]]) -> Iterator[tuple[str, Path]]:
    real_folder, seen = cache(os.path.realpath), set()
    for name, path in files:
        folder, file = os.path.split(path)
        if (place := (real_folder(folder), file)) not in seen:
            seen.add(place)
            yield name, path


def _unpacked(
    files: Iterable[tuple[str, Path]], scratch: Path
) -> Iterator[tuple[tuple[str | bytes, ...], Path] | UnreadableError]:
    for name, path in files:
        check_interruption()
        if _is_clutter(name.rpartition("/")[2]):
            continue
        if name.lower().endswith(WORKBOOKS) or not is_archive(path):
            yield _pieces(name), path
            continue
        for member in unpack(path, name, scratch):
            if isinstance(member, UnreadableError):
                yield member
            elif not any(map(_is_clutter, _joined(member[:1], "latin-1").split("/"))):
                # The ZIP counts as a folder, so that benign.zip and malignant.zip are classes.
                yield (*_pieces(os.path.splitext(name)[0]), member[0]), member[1]


def _pieces(name: str) -> tuple[str | bytes, ...]:
    """Python keeps the bytes of a name on disk that isn't UTF-8 as lone surrogates."""
    if name.isascii():
        return (name,)
    return tuple(
        os.fsencode(part) if any("\udc80" <= letter <= "\udcff" for letter in part) else part
        for part in name.split("/")
    )


def _joined(pieces: Iterable[str | bytes], encoding: str) -> str:
    texts = (p if isinstance(p, str) else p.decode(encoding, "replace") for p in pieces)
    return "/".join(texts).replace("\\", "/")
