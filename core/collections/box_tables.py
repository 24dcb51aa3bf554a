"""Boxes round objects, from a table or a COCO file."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.collections.file_index import FileIndex, Fit
from core.collections.headings import LABELS, Role, heading_key, role_of
from core.collections.kinds import TABLES
from core.collections.sheets import read_sheets
from core.data.cutting import SMALLEST_SIDE, Box
from core.data.entry import Entry
from core.data.limits import MAX_TABLE_BYTES, check_limit
from core.data.names import counted, tidy
from core.errors import InputError, LimitError, UnreadableError

_CORNERS = (
    ("left", "top", "right", "bottom"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
)
_SIZES = (
    ("bboxx", "bboxy", "bboxwidth", "bboxheight"),
    ("left", "top", "width", "height"),
    ("x", "y", "w", "h"),
    ("x", "y", "width", "height"),
)
_UNNAMED = "object"

Row = tuple[str, str, Sequence[Any], bool, str]  # its place, file, numbers, if sized, and class
Boxes = dict[str, list[tuple[Box, str]]]  # by image: each box in pixels, and its class


@dataclass(frozen=True)
class BoxTable:
    name: str
    boxes: Boxes  # by the table's own names for the images
    faults: list[UnreadableError]  # the rows that are left out

    @property
    def per_image(self) -> float:
        return sum(map(len, self.boxes.values())) / max(1, len(self.boxes))

    def on(self, images: Iterable[str]) -> tuple[Boxes, list[UnreadableError]]:
        """By these names; and what is left out."""
        index, found, missing = (
            FileIndex([Entry(n, Path()) for n in images]),
            Boxes(),
            [*self.faults],
        )
        for name, own in self.boxes.items():
            match = index.find(name, self.name)
            if match and match.fit > Fit.FOLDER and len(match.places) == 1:
                found.setdefault(match.places[0], []).extend(own)
            else:
                how = "several images have that name" if match else "there is no such image"
                missing.append(UnreadableError(name, f"{self.name} has boxes for it, but {how}"))
        return found, missing


def read_boxes(path: Path, name: str) -> BoxTable | None:
    """None if it is not about boxes."""
    if name.lower().endswith(".json"):
        rows = _from_coco(path)
    else:
        rows = _from_table(path, name) if name.lower().endswith(TABLES) else iter(())
    boxes, faults = defaultdict(list), []
    for place, file, values, has_size, label in rows:
        if isinstance(box := _box(values, has_size), str):
            faults.append(UnreadableError(f"{name}, {place}", box))
        else:
            boxes[file].append((box, tidy(label) or _UNNAMED))
    return BoxTable(name, dict(boxes), faults) if boxes or faults else None


def fitting(
    boxes: Sequence[tuple[Box, str]], name: str, size: tuple[int, int]
) -> list[tuple[Box, str]]:
    """Cut to the image. Boxes beyond it were drawn on another size of it."""
    height, width = size
    if outside := [b for b, _ in boxes if b[0] + b[2] > 2 * width or b[1] + b[3] > 2 * height]:
        raise InputError(
            f"{name} is {width} × {height} pixels, and {counted(len(outside), 'object')} of the "
            "table would lie outside it. Were the boxes drawn on a larger copy?"
        )
    return [
        ((max(0, left), max(0, top), min(width, right), min(height, bottom)), label)
        for (left, top, right, bottom), label in boxes
        if min(width - left, height - top) >= SMALLEST_SIDE
    ]


def _from_table(path: Path, name: str) -> Iterator[Row]:
    try:
        sheets = read_sheets(path, name, "cp1252")
    except InputError:  # whoever reads it for labels says why
        return
    for headings, *rows in (filled for s in sheets if (filled := [r for r in s.rows if any(r)])):
        keys = list(map(heading_key, headings))
        sides = next((own for own in (*_CORNERS, *_SIZES) if set(own) <= set(keys)), None)
        files = [n for n, heading in enumerate(headings) if role_of(heading) == Role.FILE]
        if not (sides and files):
            continue
        file = min(files, key=lambda column: keys[column] == "name")
        # Of Fewsight's own results, only a person's labels are labels.
        named = ("personlabel", *LABELS, *["name"] * (keys[file] != "name"))
        label = next((keys.index(key) for key in named if key in keys), None)
        for number, row in enumerate(rows, 2):
            row = row + [""] * (len(keys) - len(row))
            cells = [row[keys.index(side)].replace(",", ".") for side in sides]
            text = "" if label is None else row[label]
            if any(cells) and (text or "personlabel" not in keys):
                yield f"row {number}", row[file], cells, sides in _SIZES, text


def _from_coco(path: Path) -> Iterator[Row]:
    try:
        check_limit(path.stat().st_size, MAX_TABLE_BYTES, "bytes")
        coco = json.loads(path.read_bytes())
        files = {image["id"]: str(image["file_name"]) for image in coco["images"]}
        classes = {own["id"]: str(own["name"]) for own in coco.get("categories", ())}
        rows = [
            (
                f"annotation {number}",
                files.get(own.get("image_id"), ""),
                own.get("bbox") or (),
                True,
                classes.get(own.get("category_id"), ""),
            )
            for number, own in enumerate(coco["annotations"], 1)
            if not own.get("iscrowd")
        ]
    except ValueError, LookupError, TypeError, AttributeError, LimitError:
        return
    yield from rows


def _box(values: Sequence[Any], has_size: bool) -> Box | str:
    """Or what is wrong with it."""
    try:
        left, top, right, bottom = map(float, values)
    except ValueError, TypeError:
        return "it doesn't have four numbers"
    right, bottom = (left + right, top + bottom) if has_size else (right, bottom)
    if 0 < right - left <= 1 and right <= 1.5:
        return "its box runs from 0 to 1; give it in pixels"
    sides = right - max(0, left), bottom - max(0, top)
    if not (min(sides) >= SMALLEST_SIDE and math.isfinite(sum(sides))):
        return f"a box needs at least {SMALLEST_SIDE} pixels each way"
    return left, top, right, bottom
