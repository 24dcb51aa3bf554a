"""Work on a large picture a few rows at a time, so that temporary arrays stay small."""

from collections.abc import Callable, Iterator

import numpy as np

from core.interruption import check_interruption

_BAND_PIXELS = 2**20
_TEMPORARY_BYTES = 64  # per pixel: a few copies of three floats


def bands(height: int, width: int) -> Iterator[slice]:
    step = max(1, _BAND_PIXELS // width)
    for top in range(0, height, step):
        check_interruption()
        yield slice(top, min(top + step, height))


def in_bands(shape: tuple[int, ...], make: Callable[[slice], np.ndarray]) -> np.ndarray:
    """A picture of this height and width, whose rows `make` gives."""
    parts = bands(*shape[:2])
    rows = next(parts)
    first = make(rows)
    if rows.stop == shape[0]:
        return first
    whole = np.empty((shape[0], *first.shape[1:]), first.dtype)
    whole[rows] = first
    for rows in parts:
        whole[rows] = make(rows)
    return whole


def band_bytes(width: int, height: int, count: int) -> int:
    return _TEMPORARY_BYTES * min(width * height * count, max(_BAND_PIXELS, width, height))
