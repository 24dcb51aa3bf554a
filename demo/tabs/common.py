"""What the tabs share."""

from dataclasses import dataclass
from typing import Any

from core.projects.analysis import Step
from core.projects.records import Item
from demo.rendering import render
from demo.visit import Visit

_STRIP = 14


@dataclass(frozen=True)
class Content:
    slot: str
    value: Any  # HTML, a Plotly figure, or None to hide a figure


Section = Content | Step


def html(visit: Visit, slot: str, **values: Any) -> Content:
    """The slot, filled from the template of the same name."""
    shared = {
        "visit": visit,
        "view": visit.view,
        "analysis": visit.analysis,
        "lesson": visit.analysis.lesson,
        "setup": visit.project.setup,
    }
    return Content(slot, render(slot, **shared | values))


def frame_of(visit: Visit, item: Item) -> int:
    return min(visit.view.frame, item.frames - 1)


def film_strip(visit: Visit, item: Item) -> list[Item]:
    """The images round this one, to step through."""
    items = sorted(visit.project.items.values(), key=lambda other: other.role != "query")
    start = min(max(0, items.index(item) - _STRIP // 2), max(0, len(items) - _STRIP))
    return items[start : start + _STRIP]
