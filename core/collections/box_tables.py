"""Boxes round objects, from a table or a COCO file."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from core.collections.file_index import FileIndex, Fit
from core.collections.headings import LABELS, Role, heading_key, role_of
from core.collections.kinds import TABLES
from core.collections.sheets import read_sheets
from core.data.cutting import Box
from core.data.entry import Entry
from core.data.limits import MAX_TABLE_BYTES, check_limit
from core.data.names import counted, name_key, tidy
from core.errors import InputError, UnreadableError
from core.prediction import DOUBTS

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

Boxes = dict[str, list[tuple[Box, str]]]  # by image: each box in pixels, and its class


@dataclass(frozen=True)
class BoxTable:
    name: str
    boxes: Boxes  # by the table's own names for the images

    @property
    def per_image(self) -> float:
        return sum(map(len, self.boxes.values())) / max(1, len(self.boxes))

    def on(self, images: Iterable[str]) -> tuple[Boxes, list[UnreadableError]]:
        """By these names; and the table's images that are not among them."""
        index, found, missing = FileIndex([Entry(n, Path()) for n in images]), Boxes(), []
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
    try:
        if name.lower().endswith(".json"):
            rows = _from_coco(path)
        else:
            rows = _from_table(path, name) if name.lower().endswith(TABLES) else iter(())
        boxes = defaultdict(list)
        for file, box, label in rows:
            boxes[file].append((box, tidy(label) or _UNNAMED))
    except InputError as error:
        raise InputError(f"The boxes in {name} can't be used: {error}.") from error
    if boxes and max(max(box) for own in boxes.values() for box, _ in own) <= 1:
        raise InputError(f"The boxes in {name} run from 0 to 1. Give them in pixels.")
    return BoxTable(name, dict(boxes)) if boxes else None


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
    ]


def _from_table(path: Path, name: str) -> Iterator[tuple[str, Box, str]]:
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
        named = ("outcome", *LABELS, *["name"] * (keys[file] != "name"))
        label = next((keys.index(key) for key in named if key in keys), None)
        doubts = {name_key(str(doubt)) for doubt in DOUBTS} if "outcome" in keys else ()
        for number, row in enumerate(rows, 2):
            row = row + [""] * (len(keys) - len(row))
            cells = [row[keys.index(side)].replace(",", ".") for side in sides]
            text = "" if label is None else row[label]
            if any(cells) and name_key(text) not in doubts:
                yield row[file], _box(cells, sides in _SIZES, f"row {number}"), text


def _from_coco(path: Path) -> Iterator[tuple[str, Box, str]]:
    check_limit(path.stat().st_size, MAX_TABLE_BYTES, "bytes")
    try:
        coco = json.loads(path.read_bytes())
        files = {image["id"]: str(image["file_name"]) for image in coco["images"]}
        annotations = [own for own in coco["annotations"] if not own.get("iscrowd")]
    except (ValueError, LookupError, TypeError, AttributeError):
        return
    try:
        classes = {own["id"]: str(own["name"]) for own in coco.get("categories", ())}
        for number, own in enumerate(annotations, 1):
            box = _box(own["bbox"], True, f"annotation {number}")
            yield files[own["image_id"]], box, classes.get(own.get("category_id"), "")
    except (LookupError, TypeError) as error:
        raise InputError("an annotation lacks its box or its image") from error


def _box(values: Sequence[str | float], has_size: bool, place: str) -> Box:
    try:
        left, top, right, bottom = map(float, values)
    except ValueError:
        raise InputError(f"{place} doesn't have four numbers") from None
    right, bottom = (left + right, top + bottom) if has_size else (right, bottom)
    if not (left < right and top < bottom and math.isfinite(left + top + right + bottom)):
        raise InputError(f"{place} has no width or no height, as a point has")
    return left, top, right, bottom
