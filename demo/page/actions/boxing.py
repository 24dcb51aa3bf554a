"""Actions on a field's objects. Boxes and points are in shares of the field."""

from core.data.cutting import Box
from core.errors import InputError
from core.projects import object_edits
from demo.page.actions import editing, looking
from demo.page.field_view import LOOK, REMOVE, pen_of
from demo.page.scene import Scene
from demo.page.visit import Visit


def add_object(visit: Visit, mark: str, box: Box) -> None:
    object_edits.add_object(visit.opened.project, mark, box, _class_of_pen(visit))
    visit.view = visit.view.choosing(boxing=True)


def add_object_at(visit: Visit, mark: str, x: float, y: float) -> None:
    if pen_of(Scene(visit)) != REMOVE:
        object_edits.add_object_at(visit.opened.project, mark, x, y, _class_of_pen(visit))


def move_object(visit: Visit, mark: str, box: Box) -> None:
    """One that was found keeps its answer, or takes the pen's class if that is in doubt."""
    scene = Scene(visit)
    outcome = row.outcome if (row := scene.results.get(mark)) else None
    class_id = scene.name(outcome.label).id if outcome else ""
    object_edits.move_object(visit.opened.project, mark, box, class_id or _class_of_pen(visit))


def touch_object(visit: Visit, mark: str) -> None:
    if (pen := pen_of(Scene(visit))) == LOOK:
        looking.view(visit, mark)
    elif pen == REMOVE:
        editing.remove(visit, mark)
    else:
        editing.set_label(visit, pen, mark)


def check_field(visit: Visit, mark: str, value: bool) -> None:
    scene = Scene(visit)
    if value and not scene.opened.results.search.is_searched(
        scene.contents, scene.contents.mark(mark)
    ):
        raise InputError("It is still finding this field's objects. Look again once it has.")
    object_edits.check_field(visit.opened.project, mark, value)


def _class_of_pen(visit: Visit) -> str:
    if (pen := pen_of(Scene(visit))) in (LOOK, REMOVE):
        raise InputError("Choose a class first.")
    return pen


ACTIONS = add_object, add_object_at, move_object, touch_object, check_field
