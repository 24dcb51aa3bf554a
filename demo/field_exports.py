"""A field's objects as a picture, and as GeoJSON that QuPath opens."""

import io
import json
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from core.projects.rows import Result
from demo.page.parts import GREY

_LEGEND_LINE = 22


def geojson(rows: Sequence[Result], colours: Mapping[str, str]) -> bytes:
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


def overlay(pixels: np.ndarray, rows: Sequence[Result], colours: Mapping[str, str]) -> bytes:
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
    return ImageColor.getrgb(colours.get(outcome.label, GREY) if outcome else GREY)
