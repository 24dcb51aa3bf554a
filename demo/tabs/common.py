"""What the tabs share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from core.projects.analysis import Lesson, Step
from core.projects.records import Item
from demo.rendering import render
from demo.visit import Visit

if TYPE_CHECKING:
    from core.explain.explanation import Explanation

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


def explanation_of(visit: Visit, lesson: Lesson, item: Item) -> "Explanation":
    """A choice of class that no longer makes sense is ignored."""
    view, classifier, sample = visit.view, lesson.classifier, visit.shown(item)
    target = view.target if view.target in classifier.classes_ else classifier.predict([sample])[0]
    rival = view.rival if view.rival in classifier.classes_ and view.rival != target else None
    question = (sample, target, rival, frame_of(visit, item))
    return visit.memo("explanation", question, lambda: classifier.explain(*question))


def film_strip(visit: Visit, item: Item) -> list[Item]:
    """The images round this one, to step through."""
    items = sorted(visit.project.items.values(), key=lambda other: other.role != "query")
    start = min(max(0, items.index(item) - _STRIP // 2), max(0, len(items) - _STRIP))
    return items[start : start + _STRIP]
