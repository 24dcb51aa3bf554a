"""DICOM series: files that are the slices of one volume, known by their headers alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from core.data.names import reading_order
from core.interruption import check_interruption

_FEWEST_SLICES = 3
# Any element of the file's own header, or the first group after it.
_BARE_DICOM = (*(bytes([2, 0, element, 0]) for element in range(0x19)), b"\x08\0", b"\0\x08")


@dataclass(frozen=True)
class Series:
    paths: tuple[Path, ...]  # by position; volume after volume, where positions repeat
    volume_count: int = 1

    def __str__(self) -> str:
        return str(self.paths[0])


def is_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM" or start.startswith(_BARE_DICOM)


def find_series(paths: Sequence[Path]) -> list[Series]:
    """A file that is in none, or whose header can't be read, is left to be read alone."""
    positions: dict[str, dict[Path, float]] = defaultdict(dict)
    for path in paths:
        check_interruption()
        with suppress(Exception):  # pydicom fails in many ways
            series_id, position = _place(path)
            if series_id and position is not None:
                positions[series_id][path] = round(position, 3)
    # Files of one place are a time series, and no volume.
    return [_ordered(own) for own in positions.values() if len(set(own.values())) >= _FEWEST_SLICES]


def series_in(folder: Path) -> Series:
    found = find_series(paths := [path for path in sorted(folder.iterdir()) if path.is_file()])
    if len(found) > 1:
        raise ValueError(f"it is a folder of {len(found)} DICOM series; give each its own folder")
    if not found:
        raise ValueError("it is a folder")
    for path in sorted(set(paths) - set(found[0].paths)):
        try:
            _place(path)
        except Exception:  # it may be the very slice that holds a finding
            raise ValueError(f"the DICOM header of {path.name} is damaged") from None
    return found[0]


def _place(path: Path) -> tuple[str, float | None]:
    with path.open("rb") as file:
        if not is_dicom(file.read(132)):
            return "", None
    from core.data.dicom import describe_header  # slow to import, and many jobs have no DICOM

    about = describe_header(path)
    return about.series_id, about.position


def _ordered(positions: dict[Path, float]) -> Series:
    """Echoes and phases repeat each position. They are told apart by the order of their names."""
    seen, volume = Counter[float](), {}
    for path in sorted(positions, key=lambda path: reading_order(str(path))):
        volume[path] = seen[positions[path]]
        seen[positions[path]] += 1
    if len(set(seen.values())) > 1:
        return Series(tuple(sorted(volume, key=positions.__getitem__)))
    ordered = sorted(volume, key=lambda path: (volume[path], positions[path]))
    return Series(tuple(ordered), max(seen.values()))
