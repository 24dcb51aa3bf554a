"""Boxed fields, a simulated user who teaches from them, and the scores of what is found."""

import csv
import os
import random
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from core import Found, ObjectFinder, Sample, read_image, read_sample
from core.data.cutting import overlaps
from core.finding.boxes import are_cut, as_boxes, centres, clipped, match
from core.finding.marks import Mark

SEED = int(os.environ.get("SEED", 0))  # settings are chosen with 1, which has the other fields
BOXES = 5
_POINT_BOX = np.array([-4.5, -4.5, 5.5, 5.5])  # `synthetic` has points, of cells 10 px across


@dataclass(frozen=True, eq=False)
class Truth:
    path: Path
    boxes: np.ndarray
    labels: np.ndarray

    @property
    def pixels(self) -> np.ndarray:
        return _pixels(self.path)

    @property
    def sample(self) -> Sample:
        return _sample(self.path)

    def marks(self, rows: Iterable[int] | None = None) -> list[Mark]:
        rows = range(len(self.boxes)) if rows is None else rows
        return [(tuple(self.boxes[row]), str(self.labels[row])) for row in rows]


Taught = dict[Truth, list[Mark]]
_pixels = cache(read_image)
_sample = cache(lambda path: read_sample(_pixels(path)))


def load(folder: Path, names: dict[str, str]) -> list[Truth]:
    """Half of a set's fields. `names` gives each wanted class a label; "*" is any other class."""
    rows: dict[str, list[dict[str, str]]] = {}
    with (folder / "boxes.csv").open() as file:
        for row in csv.DictReader(file):
            rows.setdefault(row["file"], []).append(row)
    fields = []
    for name in sorted(rows)[SEED % 2 :: 2]:
        path = folder / "images" / name
        labels = np.array([names.get(row["class"], names.get("*", "")) for row in rows[name]])
        boxes = as_boxes([[row[key] for key in ("x0", "y0", "x1", "y1")] for row in rows[name]])
        boxes += _POINT_BOX * (folder.name == "synthetic")
        boxes = clipped(boxes, np.r_[0, 0, _pixels(path).shape[1::-1]])
        wanted = (labels != "") & (boxes[:, 2:] > boxes[:, :2]).all(1)
        fields.append(Truth(path, boxes[wanted], labels[wanted]))
    return fields


def first_boxes(fields: list[Truth], draw: int, whole: bool = False) -> tuple[Taught, list[Truth]]:
    """Five boxes of each class at random, from as few fields as hold them; and the other fields."""
    rng = random.Random(1000 * SEED + draw)
    fields = rng.sample(fields, len(fields))
    taught: Taught = {}
    for label in sorted({label for field in fields for label in field.labels}):
        wanted = BOXES
        for field in fields:
            cut = are_cut(field.boxes, np.array(field.pixels.shape[1::-1]))
            rows = np.flatnonzero((field.labels == label) & ~(cut & whole)).tolist()
            if rows := rng.sample(rows, min(wanted, len(rows))):
                taught.setdefault(field, []).extend(field.marks(rows))
                wanted -= len(rows)
    return taught, [field for field in fields if field not in taught]


def fit(finder: ObjectFinder, taught: Taught, checked: bool = False) -> ObjectFinder:
    samples = [field.sample for field in taught]
    return finder.fit(samples, taught.values(), checked=range(len(taught) * checked))


def correct(finder: ObjectFinder, taught: Taught, further: Sequence[Truth], count: int) -> int:
    """Goes through the taught fields and then the further ones. Gives the corrections made."""
    made = 0
    for field in [*taught, *further]:
        while made < count and (fixes := _fixes(finder.find(field.sample), field)):
            taught.setdefault(field, []).append(fixes[0])
            fit(finder, taught)
            made += 1
    return made


def _fixes(found: list[Found], field: Truth) -> list[Mark]:
    """Missed and misnamed objects, then false ones."""
    rows, columns = match(centres(as_boxes([one.box for one in found])), field.boxes)
    right = {c for r, c in zip(rows, columns, strict=True) if found[r].label == field.labels[c]}
    false: list[Mark] = [(one.box, None) for row, one in enumerate(found) if row not in rows]
    return field.marks(sorted(set(range(len(field.boxes))) - right)) + false


def boxes_of(found: Iterable[Found], label: Hashable = None) -> np.ndarray:
    return as_boxes([one.box for one in found if label in (None, one.label)])


def scores(found: Sequence[np.ndarray], truth: Sequence[np.ndarray]) -> tuple[float, float, float]:
    """F1 by centres, F1 of pairs that also overlap by half, and the fields' mean count error."""
    centred = fitting = total = 0
    for own, true in zip(found, truth, strict=True):
        rows, columns = match(centres(own), true)
        centred += len(rows)
        fitting += int((overlaps(own[rows], true[columns]) >= 0.5).sum())
        total += len(own) + len(true)
    errors = [abs(len(a) - len(b)) / max(1, len(b)) for a, b in zip(found, truth, strict=True)]
    return 2 * centred / total, 2 * fitting / total, float(np.mean(errors))
