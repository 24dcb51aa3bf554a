"""Marks sorted into kinds by size. Each kind is looked for at a scale of its own."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from core.finding.boxes import diameters
from core.finding.field import Field
from core.finding.tiles import PATCH

_PATCHES_ACROSS = 3.5  # of an object, once its field is scaled
_FINEST_STEP = 6  # enlarging more than eight times shows nothing new
_SAME_KIND = np.log(1.5)  # the widest range of classes' sizes that one scale serves
_GAP = np.log(2)  # between one class's own sizes, at which it is two kinds
_SAME_MAGNIFICATION = np.log(1.6)  # objects vary, so a smaller difference is no evidence


@dataclass(frozen=True)
class MarkedField:
    field: Field
    boxes: np.ndarray
    labels: tuple[Hashable, ...]  # None for a negative
    checked: bool = False  # every object in it is marked

    @property
    def is_object(self) -> np.ndarray:
        return np.array([label is not None for label in self.labels], bool)

    @property
    def diameters(self) -> np.ndarray:
        return diameters(self.boxes, self.field.extent)


@dataclass(frozen=True)
class KindInField:
    """What one taught field says about one kind."""

    field: Field
    step: int
    diameter: float  # in this field's pixels
    objects: np.ndarray
    classes: np.ndarray  # a number for each object's label
    negatives: np.ndarray
    others: np.ndarray  # objects of other kinds
    checked: bool


@dataclass(frozen=True)
class Kind:
    diameter: float  # at the reference magnification: that of the field with most marks
    fields: tuple[KindInField, ...]


def step_for(diameter: float) -> int:
    return min(_FINEST_STEP, round(2 * np.log2(PATCH * _PATCHES_ACROSS / diameter)))


def kinds_of(fields: Sequence[MarkedField], zooms: Sequence[float]) -> list[Kind]:
    """The largest first. A negative counts against the kind that is nearest to it in size."""
    sizes = [np.log(marked.diameters / zoom) for marked, zoom in zip(fields, zooms, strict=True)]
    labels = [label for marked in fields for label in marked.labels]
    members, kind_sizes = _grouped(np.concatenate(sizes), labels)
    by_field = np.split(members, np.cumsum([len(own) for own in sizes])[:-1])
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}

    def numbered(marked: MarkedField) -> np.ndarray:
        return np.array([numbers[label] for label in marked.labels], int)

    return [
        Kind(
            diameter,
            tuple(
                KindInField(
                    marked.field,
                    step_for(diameter * zoom),
                    diameter * zoom,
                    marked.boxes[(own == kind) & marked.is_object],
                    numbered(marked)[(own == kind) & marked.is_object],
                    marked.boxes[(own == kind) & ~marked.is_object],
                    marked.boxes[(own != kind) & marked.is_object],
                    marked.checked,
                )
                for marked, own, zoom in zip(fields, by_field, zooms, strict=True)
            ),
        )
        for kind, diameter in enumerate(np.exp(kind_sizes).tolist())
    ]


def zooms_of(fields: Sequence[MarkedField]) -> list[float]:
    """Each field's magnification beside the reference, as far as its marks show it."""
    known: dict[Hashable, list[float]] = defaultdict(list)
    zooms = [1.0] * len(fields)
    for index in sorted(range(len(fields)), key=lambda index: -fields[index].is_object.sum()):
        marked = fields[index]
        marks = list(zip(marked.labels, np.log(marked.diameters), strict=True))
        marks = [(label, size) for label, size in marks if label is not None]
        shifts = [size - np.median(known[label]) for label, size in marks if known[label]]
        # One or two objects may simply be large or small ones.
        if len(shifts) > 2 and abs(np.median(shifts)) > _SAME_MAGNIFICATION:
            zooms[index] = float(np.exp(np.median(shifts)))
        for label, size in marks:
            known[label].append(size - np.log(zooms[index]))
    return zooms


def _grouped(sizes: np.ndarray, labels: Sequence[Hashable]) -> tuple[np.ndarray, np.ndarray]:
    """Each mark's kind and each kind's size, from the logarithms of the marks' sizes."""
    classes: dict[Hashable, list[int]] = defaultdict(list)
    for row in np.argsort(sizes, kind="stable").tolist():
        classes[labels[row]].append(row)
    negatives = classes.pop(None, [])
    runs = [
        run
        for rows in classes.values()
        for run in np.split(np.array(rows), 1 + np.flatnonzero(np.diff(sizes[rows]) > _GAP))
    ]
    # The best attested sizes found the kinds, so that a stray box can't split one.
    members = np.full(len(sizes), -1)
    founders: list[float] = []
    for run in sorted(runs, key=len, reverse=True):
        gaps = abs(np.array(founders) - np.median(sizes[run]))
        if gaps.min(initial=np.inf) > _SAME_KIND:
            members[run] = len(founders)
            founders.append(float(np.median(sizes[run])))
        else:
            members[run] = gaps.argmin()
    medians = np.array([np.median(sizes[members == kind]) for kind in range(len(founders))])
    members[negatives] = abs(sizes[negatives, None] - medians).argmin(1)
    order = np.argsort(-medians)
    return np.argsort(order)[members], medians[order]
