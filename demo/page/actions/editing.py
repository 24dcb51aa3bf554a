"""Actions that edit the project."""

from collections import Counter
from typing import Any, Literal

from core.cautions import LEAST_SENSITIVITY, MOST_SENSITIVITY
from core.data.names import counted
from core.errors import InputError
from core.prediction import Origin, Prediction
from core.projects import blind_labels, edits, region_edits
from core.projects.records import Role
from core.registry import HEADS
from demo.page.actions.looking import step, step_round
from demo.page.scene import Scene
from demo.page.visit import Visit

_ORIGINS: dict[str, Origin] = {
    "teach": "blind",
    "adapt": "blind",
    "test": "test",
    "check": "checked",
}


def undo(visit: Visit, number: int) -> None:
    visit.opened.project.undo(number)
    visit.opened.readings.clear()


def redo(visit: Visit, number: int) -> None:
    visit.opened.project.redo(number)


def add_class(visit: Visit) -> None:
    added = edits.add_class(project := visit.opened.project)
    last_page = len(project.contents.classes)
    visit.view = visit.view.choosing(class_filter="", class_page=last_page, pen=added)


def rename_class(visit: Visit, class_id: str, value: str) -> None:
    edits.rename_class(visit.opened.project, class_id, value)


def remove_class(visit: Visit, class_id: str) -> None:
    contents = visit.opened.project.contents
    edits.remove_class(visit.opened.project, class_id)
    roles = Counter(
        m.role for m in contents.marks.values() if m.label and m.label.class_id == class_id
    )
    nouns: dict[Role, str] = {"example": "example", "test": "test image", "query": "label"}
    if gone := [counted(roles[role], noun) for role, noun in nouns.items() if roles[role]]:
        name = contents.classes[class_id].name
        visit.opened.tell(f"“{name}” was removed, with {' and '.join(gone)}. Undo brings all back.")


def set_label(visit: Visit, class_id: str, mark: str = "") -> None:
    """For one mark, or else for those that are ticked; as are the next two."""
    marks = _meant(visit, mark)
    edits.set_label(visit.opened.project, marks, class_id, _seen(visit, marks))


def give_label(visit: Visit, mark: str, value: str) -> None:
    """In a round, which then moves on. `value` is a class's name, or a new one."""
    if not (round := visit.view.round) or mark not in round.marks:
        raise InputError("That round of labelling is over, so the label was not given.")
    project, origin = visit.opened.project, _ORIGINS[round.purpose]
    guess = visit.opened.results.latest.get(project.contents.window_of(project.contents.mark(mark)))
    blind_labels.give_label(project, mark, value, origin, guess)
    step_round(visit, mark, 1)


def skip(visit: Visit, mark: str) -> None:
    if (round := visit.view.round) and round.current == mark:
        blind_labels.skip(visit.opened.project, mark, _ORIGINS[round.purpose])
        step_round(visit, mark, 1)


def stop_teaching(visit: Visit, mark: str = "") -> None:
    edits.stop_teaching(visit.opened.project, _meant(visit, mark))


def remove(visit: Visit, mark: str = "") -> None:
    if visit.view.viewing and mark == visit.view.selected:  # the viewer moves on
        step(visit, 1)
        step(visit, -(visit.view.selected == mark))
    edits.remove_marks(visit.opened.project, _meant(visit, mark))


def add_slice(visit: Visit, mark: str, number: int, class_id: str) -> None:
    edits.add_slice(visit.opened.project, mark, number, class_id)


def clear(visit: Visit, role: Literal["query", "test"]) -> None:
    checks = [m for m in visit.opened.project.contents.asked if m.label and not m.is_test]
    edits.clear(visit.opened.project, role)
    if checks := [mark for mark in checks if mark.id not in visit.opened.project.contents.marks]:
        visit.opened.tell(f"{counted(len(checks), 'check')} went with them. Undo brings all back.")
    visit.view = visit.view.choosing(outcome="", reviewing=False)


def set_region(
    visit: Visit, mark: str, part: Literal["box", "threshold"], value: Any, general: bool = False
) -> None:
    value = float(value) if part == "threshold" and value is not None else value
    change = region_edits.set_general_region if general else region_edits.set_region
    change(visit.opened.project, mark, **{part: value})
    visit.view = visit.view.choosing(spot=None)


def configure(
    visit: Visit, name: Literal["name", "model", "head", "feature", "patient_pattern"], value: str
) -> None:
    allowed = {
        "model": [*visit.options.models],
        "head": ["", *HEADS],
        "feature": ["", "near", "distant"],
    }
    if value not in allowed.get(name, [value]) or (name == "name" and not value.strip()):
        raise InputError(f"That {name} can't be used.")
    reset = {"head": None, "feature": None} if name == "model" else {}
    edits.change_settings(visit.opened.project, **{name: value.strip() or None}, **reset)


def make_class(visit: Visit, marks: list[str]) -> None:
    name = edits.make_class(project := visit.opened.project, marks, _seen(visit, marks))
    visit.view = visit.view.choosing(class_filter="", class_page=len(project.contents.classes))
    visit.opened.tell(f"They are now “{name}”. Give that class a name, and remove any that stray.")


def set_side(visit: Visit, value: Literal["yes", "no", ""]) -> None:
    edits.change_settings(visit.opened.project, side_matters=value == "yes" if value else None)


def accept_shortcut(visit: Visit, class_id: str | None) -> None:
    edits.change_settings(visit.opened.project, accepted_shortcut=class_id)


def box_all(visit: Visit, box: tuple[float, float, float, float]) -> None:
    fit = Scene(visit).fit
    shortcut = fit.classifier.self_check().shortcut if fit else None
    if shortcut is None or shortcut.box != box:
        raise InputError("The project changed meanwhile, so nothing was cropped.")
    region_edits.box_all(visit.opened.project, box)
    visit.opened.tell("Every image is now cropped to that box, later ones too. Undo takes it back.")


def must_not_miss(visit: Visit, value: str) -> None:
    edits.change_settings(visit.opened.project, must_not_miss=value or None)


def set_sensitivity(visit: Visit, value: float) -> None:
    """In percent."""
    least, most = (round(100 * share, 1) for share in (LEAST_SENSITIVITY, MOST_SENSITIVITY))
    if not least <= value <= most:
        raise InputError(f"The sensitivity to aim for runs from {least:g} to {most:g} in 100.")
    edits.change_settings(visit.opened.project, sensitivity=round(value / 100, 5))


def discard_damaged(visit: Visit) -> None:
    edits.discard_damaged(visit.opened.project)


def _seen(visit: Visit, marks: list[str]) -> dict[str, Prediction]:
    rows = Scene(visit).results
    return {id: row.prediction for id in marks if (row := rows.get(id)) and row.prediction}


def _meant(visit: Visit, mark: str) -> list[str]:
    if mark:
        return [mark]
    marks, visit.view = Scene(visit).picked, visit.view.choosing(picked=())
    return sorted(marks)


ACTIONS = (
    undo, redo, add_class, rename_class, remove_class, set_label, stop_teaching, remove, add_slice,
    clear, set_region, configure, make_class, set_side, accept_shortcut, box_all, must_not_miss,
    set_sensitivity, discard_damaged, give_label, skip,
)  # fmt: skip
