"""A field's objects as a picture, and as GeoJSON that QuPath opens."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from core.collections.kinds import IMAGE_SUFFIX
from core.data.cutting import full_pixels
from core.data.names import file_name
from core.data.repeats import DistinctNames
from core.data.sample import Sample
from core.projects.contents import Contents
from core.projects.rows import Result, census_of
from core.projects.store import Project
from demo.page.parts import DOUBT_COLOURS, GREY

if TYPE_CHECKING:
    from core.counting.census import Census

_LEGEND_LINE = 22


@dataclass(frozen=True)
class FoundField:
    name: str
    sample: Sample
    rows: list[Result]
    case: str | None = None  # where a project has named it


def fields_of(project: Project, contents: Contents, rows: Iterable[Result]) -> list[FoundField]:
    """Without those that are damaged."""
    own = defaultdict(list)
    for row in rows:
        own[row.name].append(row)
    return [
        FoundField(name, project.field(contents, id), own[name], contents.case_names[id])
        for id, name in contents.field_names.items()
        if not project.is_damaged(contents.images[id])
    ]


def project_census(
    project: Project, contents: Contents, rows: Sequence[Result], classes: Sequence[Hashable]
) -> Census:
    return census_of(rows, classes, {f.name: f.case for f in fields_of(project, contents, ())})


def field_files(
    fields: Iterable[FoundField], colours: Mapping[str, str], kinds: Collection[str]
) -> Iterator[tuple[str, str, bytes]]:
    """Each field's file of each kind, "jpg" or "geojson": the kind, its name and its content."""
    distinct = DistinctNames(ignore_case=True)
    for field in fields:
        path = PurePosixPath(field.name)
        stem = distinct(file_name(f"{path.parent.name} {IMAGE_SUFFIX.sub('', path.name)}"))
        if "geojson" in kinds:
            yield "geojson", f"{stem}.geojson", _geojson(field.rows, colours)
        if "jpg" in kinds:
            picture = _overlay(full_pixels(field.sample), field.rows, colours)
            yield "jpg", f"{stem} outlined.jpg", picture


def _geojson(rows: Sequence[Result], colours: Mapping[str, str]) -> bytes:
    features = []
    for row in rows:
        assert row.box is not None
        left, top, right, bottom = row.box
        corners = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
        asked = row.prediction if row.person_label is None else None
        properties = {
            "objectType": "detection",
            "classification": {"name": str(row.outcome), "color": _colour(row, colours)},
            "measurements": {"confidence": round(asked.confidence, 4)} if asked else {},
        }
        shape = {"type": "Polygon", "coordinates": [corners]}
        features.append({"type": "Feature", "geometry": shape, "properties": properties})
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def _overlay(pixels: np.ndarray, rows: Sequence[Result], colours: Mapping[str, str]) -> bytes:
    """A JPEG at full size. A legend stands below it, so that coordinates stay as they are."""
    image = Image.fromarray(pixels)
    unit = max(1, round(max(image.size) / 700))
    counts = Counter((str(row.outcome), _colour(row, colours)) for row in rows)
    line = _LEGEND_LINE * unit
    sheet = Image.new("RGB", (image.width, image.height + line * len(counts) + line // 2), "white")
    sheet.paste(image)
    pen = ImageDraw.Draw(sheet)
    for row in rows:
        assert row.box is not None
        pen.rectangle(row.box, outline=_colour(row, colours), width=unit + 1)
    for number, ((name, colour), count) in enumerate(counts.most_common()):
        top = image.height + line * number + line // 3
        pen.rectangle((line // 3, top, line, top + 2 * line // 3), colour)
        pen.text((1.3 * line, top), f"{name}: {count}", "black", font_size=0.62 * line)
    sheet.save(file := io.BytesIO(), "JPEG", quality=92, subsampling=0)
    return file.getvalue()


def _colour(row: Result, colours: Mapping[str, str]) -> tuple[int, ...]:
    outcome = row.outcome
    colour = outcome and (DOUBT_COLOURS.get(outcome.kind) or colours.get(outcome.label))
    return ImageColor.getrgb(colour or GREY)
