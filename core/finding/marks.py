"""Marks as callers give them, checked against their fields."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from core.arguments import check_lengths, name_of, ordered_classes
from core.data.cutting import Box
from core.data.decoded import ReadOptions
from core.encoders.pipeline import Source
from core.errors import InputError
from core.finding.boxes import as_boxes, clipped, sides
from core.finding.field import Field
from core.finding.kinds import MarkedField

Mark = tuple[Box, Hashable]  # a label of None says that the box holds no object

_SHAPE = "Give a list of marks for each image, each mark as ((left, top, right, bottom), label)."
_OVERHANG = 1  # pixel: other tools round, or count from 1


def marked_fields(
    images: Sequence[Source],
    marks: Iterable[Iterable[Mark]],
    checked: Iterable[int],
    options: ReadOptions,
) -> list[MarkedField]:
    """One for each picture that teaches something. A picture given twice has both lists."""
    try:
        lists = [[_plain(*mark) for mark in own] for own in marks]
    except (TypeError, ValueError) as error:
        raise InputError(_SHAPE) from error
    check_lengths(images, **{"lists of marks": lists})
    if not (labels := [label for own in lists for _, label in own if label is not None]):
        raise InputError("No object is marked. Give a box and a label for at least one.")
    ordered_classes(labels)
    complete = _indices(checked, len(images))
    fields: dict[str, MarkedField] = {}
    for index, (image, own) in enumerate(zip(images, lists, strict=True)):
        if not own and index not in complete:
            continue
        field = Field.read(image, options)
        boxes = _inside(
            as_boxes([box for box, _ in own]), field, name_of(image) or f"image {index}"
        )
        earlier = fields.get(field.key, MarkedField(field, as_boxes([]), ()))
        fields[field.key] = MarkedField(
            field,
            np.vstack([earlier.boxes, boxes]),
            (*earlier.labels, *(label for _, label in own)),
            earlier.checked or index in complete,
        )
    return list(fields.values())


def _plain(box: Any, label: Any) -> Mark:
    left, top, right, bottom = map(float, box)
    return (left, top, right, bottom), label.item() if isinstance(label, np.generic) else label


def _indices(checked: Any, count: int) -> set[int]:
    indices: list[Any] = list(checked) if isinstance(checked, Iterable) else [None]
    if not all(isinstance(n, Integral) and n is not bool(n) and n in range(count) for n in indices):
        raise InputError(f"`checked` is a list of indices of the images, from 0 to {count - 1}.")
    return set(map(int, indices))


def _inside(boxes: np.ndarray, field: Field, name: str) -> np.ndarray:
    within = clipped(boxes, np.r_[0, 0, field.extent])
    for box, own, lengths in zip(boxes, within, sides(within), strict=True):
        shown = f"The box ({', '.join(f'{side:g}' for side in box)}) in {name}"
        if not (abs(box - own) <= _OVERHANG).all():
            width, height = field.extent
            raise InputError(f"{shown} is not inside its {width:g} × {height:g} pixels.")
        if (lengths < 1).any():
            raise InputError(
                f"{shown} is empty. It needs left < right and top < bottom, in pixels, "
                "and at least one pixel each way."
            )
    return within
