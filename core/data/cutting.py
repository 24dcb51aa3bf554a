"""Objects cut from a field at its full resolution. The field is decoded once for all of them."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
from cachetools import LRUCache, cached

from core.data.sample import WORKING_SIDE, Region, Sample, resize, shrink

Box = tuple[float, float, float, float]  # left, top, right and bottom

_BYTES = 128 * 2**20
# A larger picture than fits is still kept, at the cost of most of the others.
_PIXELS: LRUCache[object, np.ndarray] = LRUCache(_BYTES, lambda p: min(p.nbytes, _BYTES * 2 // 5))


@cached(_PIXELS, key=lambda key, load: key, condition=threading.Condition())
def kept_pixels(key: object, load: Callable[[], np.ndarray]) -> np.ndarray:
    return load()


def full_pixels(still: Sample) -> np.ndarray:
    """uint8 (height, width, 3), at the still's own size."""
    key = still.content_id, still.size
    return kept_pixels(key, still.load_full or (lambda: resize(still.frames[0], *still.size)))


def in_pixels(box: Sequence[float], size: tuple[int, int]) -> tuple[int, int, int, int]:
    """From shares of a (height, width). It keeps at least one pixel each way."""
    height, width = size
    left, top = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    return left, top, max(left + 1, round(box[2] * width)), max(top + 1, round(box[3] * height))


def in_shares(box: Sequence[float], size: tuple[int, int]) -> Box:
    left, top, right, bottom = (np.array(box) / np.tile(size[::-1], 2)).clip(0, 1).tolist()
    return left, top, right, bottom


def cut(field: Sample, box: Sequence[float]) -> Sample:
    """`box` is in shares. Its id starts with the field's, so what is kept of it goes with that."""
    left, top, right, bottom = in_pixels(box, field.size)

    def load() -> np.ndarray:
        return shrink(full_pixels(field)[top:bottom, left:right].copy(), WORKING_SIDE)[None]

    return Sample(
        f"{field.content_id}@{left},{top},{right},{bottom}",
        (bottom - top, right - left),
        load,
        region=Region(threshold=field.region.threshold),
        case_ids=field.case_ids,
        salt=field.salt,
    )
