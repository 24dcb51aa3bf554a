"""Which marks are on show in a project that finds objects: a person's, and then those found."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from core.projects.records import Image, Mark

Found = Mapping[str, Sequence[Mark]]  # by image id

_SAME_OBJECT = 0.3  # of what two boxes cover; a small object on a large one shares less


def with_found(
    stored: Iterable[Mark], found: Found, images: Mapping[str, Image]
) -> dict[str, Mark]:
    """By field, and within it from the top, so that labelling an object never moves it."""
    marks, objects, checked = list(stored), defaultdict[str, list[Mark]](list), set[str]()
    for mark in marks:
        objects[mark.image_id] += [mark] * mark.is_object
        checked |= {mark.image_id} if mark.checked else set()
    ids = {mark.id for mark in marks}
    for image_id in (found.keys() & images.keys()) - checked:
        new = [mark for mark in found[image_id] if mark.id not in ids]
        taken = overlaps(new, objects[image_id]).max(1, initial=0) > _SAME_OBJECT
        marks += [mark for mark, hidden in zip(new, taken, strict=True) if not hidden]
    marks.sort(key=lambda m: (images[m.image_id].order, m.box[1::-1] if m.is_object else ()))
    return {mark.id: mark for mark in marks if not mark.rejected}


def on_same_object(mark: Mark, others: Sequence[Mark]) -> list[Mark]:
    shared = overlaps([mark], others)[0] > _SAME_OBJECT
    return [other for other, same in zip(others, shared, strict=True) if same]


def overlaps(first: Sequence[Mark], second: Sequence[Mark]) -> np.ndarray:
    """Intersection over union, of every pair."""
    if not (first and second):
        return np.zeros((len(first), len(second)))
    a, b = np.array([m.box for m in first])[:, None], np.array([m.box for m in second])[None]
    shared = (np.minimum(a, b)[..., 2:] - np.maximum(a, b)[..., :2]).clip(0).prod(2)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(2) for boxes in (a, b)]
    return shared / (areas[0] + areas[1] - shared)
