"""Small generated scans, and ways to read them."""

import numpy as np

from core.data.decoded import ReadOptions
from core.data.reading import decoding, read_slices


def disc(row, column, radius):
    rows, columns = np.ogrid[:64, :64]
    return np.hypot(rows - row, columns - column) < radius


def ramp(top):
    return np.tile(np.linspace(0, top, 64), (64, 1)).astype(np.uint16)


def head():
    """In Hounsfield units: air, brain and a piece of bone."""
    return np.select([disc(32, 32, 5), disc(32, 32, 20)], [976, 40], -1024).astype(np.int16)


def decode(path, **options):
    with decoding(path, ReadOptions(**options)) as decoded:
        return decoded


def slices(path, **options):
    return np.stack(list(read_slices(path, ReadOptions(**options))))
