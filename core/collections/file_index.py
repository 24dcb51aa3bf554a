"""Which images a table's cell names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from os.path import splitext
from typing import NamedTuple
from urllib.parse import unquote

from core.collections.folders import shared_depth
from core.collections.kinds import IMAGE_SUFFIX
from core.collections.splits import split_in_folders
from core.collections.wording import split_of
from core.data.entry import Entry
from core.data.names import tidy

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-(?![0-9a-f]{4}-)")  # Label Studio's, but not a UUID's
_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")
_URL_EXTRAS = re.compile(r"^.*\?d=|\?.*$")


class Fit(IntEnum):
    FOLDER = 1  # it names a folder, and so all the images in it
    LOOSE = 2  # but for the extension, leading zeros or an upload's prefix
    EXACT = 3


class Match(NamedTuple):
    fit: Fit
    places: list[str]  # files or folders; more than one leaves doubt


class _Paths:
    """Finds paths by their endings."""

    def __init__(self, depth: int) -> None:
        self._shared_depth = depth
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._whole: dict[str, list[str]] = defaultdict(list)

    def add(self, place: str, *spellings: list[str]) -> None:
        for ending in {ending for parts in spellings for ending in _endings(parts)}:
            self._by_ending[ending].append(place)
        self._whole["/".join(spellings[0][self._shared_depth :])].append(place)

    def find(self, parts: list[str]) -> list[str]:
        """One path must end with the whole of the other: a/1.png is not b/1.png."""
        if found := self._by_ending.get("/".join(parts)):
            return found
        return next((self._whole[e] for e in _endings(parts)[1:] if e in self._whole), [])


class FileIndex:
    def __init__(self, images: list[Entry]) -> None:
        shared = shared_depth(images)
        self._paths = {fit: _Paths(shared) for fit in Fit}
        self._images_in: dict[str, list[str]] = defaultdict(list)
        self._last_parts: set[str] = set()
        self._near: dict[tuple[str, str], list[str]] = {}
        for name in (image.name for image in images):
            *folders, file = parts = _parts(name)
            loose = _loose(file)
            self._paths[Fit.EXACT].add(name, parts, [*folders, splitext(file)[0]])
            self._paths[Fit.LOOSE].add(name, [*folders, loose])
            self._last_parts |= {loose, splitext(file)[0]}
            written = name.split("/")
            for depth in range(shared + 1, len(written)):
                self._images_in["/".join(written[:depth])].append(name)
        for folder in self._images_in:
            *parents, last = _parts(folder)
            self._paths[Fit.FOLDER].add(folder, [*parents, _loose(last)])
            self._last_parts.add(_loose(last))

    def images_at(self, place: str) -> list[str]:
        return self._images_in.get(place, [place])

    def find(self, cell: str, table: str) -> Match | None:
        """Of namesakes, a table means those in its own folder, and train.csv those in train."""
        match = self._find(cell)
        if match is None or len(match.places) == 1:
            return match
        folder, _, file = table.rpartition("/")
        beside = self._find(f"{folder}/{cell}") if folder else None
        if beside and len(beside.places) == 1:
            return beside
        if (table, cell) not in self._near:
            places = [p for p in match.places if p.startswith(f"{folder}/")] or match.places
            if split := split_of(file):
                places = [
                    p for p in places if split_in_folders(p.split("/")[:-1]) == split
                ] or places
            self._near[table, cell] = places
        return Match(match.fit, self._near[table, cell])

    def find_within(self, folders: Iterable[str], cell: str) -> Match | None:
        """For a table that gives the folder in a column of its own."""
        found = (self._find(f"{folder}/{cell}") for folder in folders if folder)
        single = {match.places[0]: match for match in found if match and len(match.places) == 1}
        return single.popitem()[1] if len(single) == 1 else None

    def _find(self, cell: str) -> Match | None:
        match = self._find_path(cell)
        if match is None and ("%" in cell or "?" in cell):
            return self._find_path(unquote(_URL_EXTRAS.sub("", cell)))
        return match

    def _find_path(self, path: str) -> Match | None:
        *folders, file = parts = _parts(path.rstrip("/\\"))
        loose = _loose(file)
        if not file or (loose not in self._last_parts and file not in self._last_parts):
            return None
        tries = [(Fit.EXACT, parts), (Fit.LOOSE, [*folders, loose])]
        if _UPLOAD_PREFIX.match(file):
            tries.append((Fit.LOOSE, [loose]))  # its folders are the server's
        if not IMAGE_SUFFIX.search(file):
            tries.append((Fit.FOLDER, [*folders, loose]))
        for fit, spelling in tries:
            if places := self._paths[fit].find(spelling):
                return Match(fit, places)
        return None


def _parts(name: str) -> list[str]:
    return tidy(name).casefold().replace("\\", "/").removeprefix("./").split("/")


def _endings(parts: list[str]) -> list[str]:
    """a/b/c.png, then b/c.png, then c.png."""
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _loose(file: str) -> str:
    stem = _UPLOAD_PREFIX.sub("", IMAGE_SUFFIX.sub("", file))
    if number := _NUMBER.fullmatch(stem):
        return number[1]
    # Label Studio stores "nail (1).jpg" as nail_1.jpg.
    return stem.replace(" ", "_").replace("(", "").replace(")", "")
