"""Objects cut from a field at its full resolution. The field is decoded once for all of them."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
from cachetools import LRUCache, cached

from core.data.sample import WORKING_SIDE, Region, Sample, resize, shrink

Box = tuple[float, float, float, float]  # left, top, right and bottom

MOST_TAUGHT = 150  # objects of a class: a table may box thousands, and a sample teaches as much
SMALLEST_SIDE = 3  # of an object's box, in pixels

_SAME_OBJECT, _UNMOVED = 0.35, 0.7  # overlaps; a small object on a large one has less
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


def spoken_for(boxes: Sequence[Box], others: Sequence[Box]) -> list[int]:
    """The rows of the boxes that are round the same object as one of the others, one for each."""
    shared = _every_pair(boxes, others)
    if not shared.size:
        return []
    return sorted(set(shared.argmax(0)[shared.max(0) > _SAME_OBJECT].tolist()))


def steadied(boxes: Sequence[Box], earlier: Sequence[Box]) -> list[Box]:
    """One that has hardly moved stays as it was: still on the screen, and not encoded again."""
    pairs = np.argwhere(_every_pair(boxes, earlier) > _UNMOVED).tolist()
    kept = {new: earlier[old] for new, old in pairs}
    return [kept.get(row, box) for row, box in enumerate(boxes)]


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, of (..., 4) boxes that broadcast together."""
    near, far = np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]
    shared = (far - near).clip(0).prod(-1)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (first, second)]
    return shared / (areas[0] + areas[1] - shared)


def _every_pair(first: Sequence[Box], second: Sequence[Box]) -> np.ndarray:
    rows, columns = (np.array(boxes, np.float32).reshape(-1, 4) for boxes in (first, second))
    return overlaps(rows[:, None], columns)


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
        is_object=True,
    )
