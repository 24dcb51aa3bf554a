"""Actions that change only what one tab shows."""

from typing import Any, Literal

from demo.page import results, viewer
from demo.page.scene import Scene
from demo.page.view import Purpose, Round, Stroke
from demo.page.visit import Visit


def show(visit: Visit, name: str, value: Any) -> None:
    visit.view = visit.view.choosing(**{name: value})


def view(visit: Visit, mark: str, within: str = "project", heat: bool = False) -> None:
    visit.view, visit.stepping = visit.view.choosing(selected=mark, viewing=within, heat=heat), []


def step(visit: Visit, by: int) -> None:
    """To another image in the viewer. The grid behind turns its pages to follow."""
    if visit.view.viewing and visit.view.selected in visit.opened.project.contents.marks:
        ids = viewer.stepping(Scene(visit))
        place = min(max(0, ids.index(visit.view.selected) + by), len(ids) - 1)
        visit.view = visit.view.choosing(selected=ids[place])
        if visit.view.viewing == "results":
            visit.view = results.turned_to(Scene(visit), ids[place])


def step_frame(visit: Visit, by: int) -> None:
    if mark := (scene := Scene(visit)).subject:
        frame = min(max(0, scene.frame_of(mark) + by), scene.frames_of(mark) - 1)
        visit.view = visit.view.choosing(frame=frame)


def paint(visit: Visit, mark: str, stroke: int, points: Stroke) -> None:
    """A stroke is sent again as it grows, under the same number."""
    if (subject := Scene(visit).subject) and subject.id == mark:
        earlier = visit.view.strokes[: -1 if stroke == visit.stroke_in_hand else None]
        visit.view, visit.stroke_in_hand = visit.view.choosing(strokes=[*earlier, points]), stroke


def pick(visit: Visit, marks: list[str] | Literal["results", "all"], value: bool) -> None:
    if marks == "results":
        marks = [row.mark.id for row in results.listed(Scene(visit)) if row.mark]
    picked = set(visit.view.picked if marks == "all" else marks)
    others = [id for id in visit.view.picked if id not in picked]
    visit.view = visit.view.choosing(picked=[*others, *(picked if value else ())])


def pick_only(visit: Visit, marks: list[str]) -> None:
    """Of a lasso's catch, those without a label. It must not quietly relabel the examples in it."""
    known = visit.opened.project.contents.marks
    visit.view = visit.view.choosing(picked=[m for m in marks if m in known and not known[m].label])
    if marks and not visit.view.picked:
        visit.opened.tell("Those have labels already. To change one, click it.")


def begin_round(visit: Visit, purpose: Purpose, marks: tuple[str, ...] = ()) -> None:
    """Without `marks`, they are picked for it. That needs results, also after Stop."""
    visit.opened.edited()
    visit.view = visit.view.choosing(viewing="", round=Round(purpose=purpose, marks=marks))


def step_round(visit: Visit, mark: str, by: int) -> None:
    """From `mark`, which was on show: a key pressed twice passes over no unseen image."""
    if (round := visit.view.round) and round.current == mark:
        visit.view = visit.view.choosing(round=round.moved(by))


def begin_boxing(visit: Visit, mark: str) -> None:
    view(visit, mark)
    visit.view = visit.view.choosing(boxing=True)


def show_counts(visit: Visit) -> None:
    counting = visit.view.choosing(viewing="", reviewing=False, tab="classify")
    visit.view = counting.choosing(counting=True)


def review_class(visit: Visit, name: str) -> None:
    visit.view = visit.view.choosing(reviewing=True, outcome=f"class:{name}")


def dismiss(visit: Visit, notice: float | Literal["reading"] = 0) -> None:
    visit.opened.notices = [n for n in visit.opened.notices if n.time != notice]
    if notice == "reading":
        visit.opened.readings.pop("example", None)


ACTIONS = (
    show, view, step, step_frame, paint, pick, pick_only, begin_round, step_round,
    begin_boxing, show_counts, review_class, dismiss,
)  # fmt: skip
