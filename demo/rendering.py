"""HTML from templates. Everything is escaped, so names stay text."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from demo.pictures import thumbnail

Row = TypeVar("Row")

STATIC = Path(__file__).parent / "static"
_COLOURS = ("#2f7ed8", "#e8833a", "#2ca678", "#c965b0", "#d4a916", "#7c6be0", "#e05c62", "#2eb1c4",
            "#8a9a36", "#9c7160")  # fmt: skip


def class_colour(classes: Any, label: Any) -> str:
    return _COLOURS[list(classes).index(label) % len(_COLOURS)] if label in classes else "#8792a2"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def confidence(share: float) -> str:
    """Never 0% or 100%: a few examples can't justify certainty."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else percent(share)


def _attribute(kind: str) -> Any:
    """Attributes that make an element send a message: see static/page.js."""
    return lambda action, **values: Markup(
        f'data-{kind}="{escape(json.dumps({"action": action, **values}))}"'
    )


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "percent": percent,
    "confidence": confidence,
    "thumbnail": thumbnail,
    "day": lambda seconds: f"{datetime.fromtimestamp(seconds):%d %b, %H:%M}",
    "basename": lambda name: name.rsplit("/", 1)[-1],
}
_templates.globals |= {
    "on_click": _attribute("click"),
    "on_change": _attribute("change"),
    "on_files": _attribute("files"),
    "class_colour": class_colour,
}


def render(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(**values)


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    number: int
    count: int

    @classmethod
    def of(cls, rows: list[Row], number: int, size: int) -> "Page[Row]":
        count = max(1, -(-len(rows) // size))
        number = min(number, count - 1)
        return cls(rows[number * size :][:size], number, count)
