"""A field in the viewer, with its objects outlined, and the pens that correct them."""

from collections import Counter
from dataclasses import dataclass

from core.projects.history import Edit
from core.projects.object_edits import can_box
from core.projects.records import Mark
from demo.page.labelling import Choice
from demo.page.parts import DOUBT_COLOURS, GREY, Stage, confidence
from demo.page.scene import Scene
from demo.page.viewer import stepping

REMOVE, LOOK = "remove", "look"  # the pens that are no class


@dataclass(frozen=True)
class Outline:
    id: str
    box: tuple[int, int, int, int]
    colour: str
    kind: str  # own, found or doubtful
    words: str


@dataclass(frozen=True)
class FieldView:
    stage: Stage
    position: int
    count: int
    outlines: tuple[Outline, ...]
    classes: tuple[Choice, ...]
    pen: str
    doubtful: int
    started: bool  # something has been boxed, here or in another field
    searching: bool
    stopped: bool
    checked: bool
    editable: bool
    undo: Edit | None
    problem: str


def field_view(scene: Scene) -> FieldView | None:
    contents, view = scene.contents, scene.view
    field = contents.marks.get(view.selected) if view.viewing else None
    if not (field and can_box(contents, field) and (contents.finds_objects or view.boxing)):
        return None
    search, ids, pen = scene.opened.results.search, stepping(scene), pen_of(scene)
    search.first = field.image_id
    own = [_outline(scene, mark) for mark in contents.objects if mark.image_id == field.image_id]
    counts = Counter(class_id for _, class_id in own)
    searching = contents.finds_objects and not search.is_searched(contents, field)
    return FieldView(
        scene.stage(field),
        ids.index(field.id) + 1,
        len(ids),
        tuple(outline for outline, _ in own),
        tuple(Choice(name, counts[name.id], name.id == pen) for name in scene.names.values()),
        pen,
        counts[""],
        contents.finds_objects,
        searching and not (scene.opened.failure or scene.is_damaged(field)),
        scene.opened.paused,
        field.checked,
        not contents.settings.classifier,
        scene.project.undoable,
        scene.visit.problem or scene.opened.failure or "",
    )


def pen_of(scene: Scene) -> str:
    if scene.contents.settings.classifier:
        return LOOK
    chosen, classes = scene.view.pen, scene.contents.classes
    return chosen if chosen in (*classes, REMOVE, LOOK) else next(iter(classes), LOOK)


def _outline(scene: Scene, mark: Mark) -> tuple[Outline, str]:
    """And the class that it counts as, if any."""
    contents, box = scene.contents, scene.contents.pixel_box(mark)
    if mark.label:
        name = scene.name(contents.label_of(mark))
        return Outline(mark.id, box, name.colour, "own", f"{name.text}: your label"), name.id
    if (answer := scene.opened.results.latest.get(contents.window_of(mark))) is None:
        return Outline(mark.id, box, GREY, "found", "Not classified yet"), "waiting"
    name = scene.name(answer.label)
    if answer.settled().kind == "class":
        words = f"{name.text}, {confidence(answer.confidence)}"
        return Outline(mark.id, box, name.colour, "found", words), name.id
    words = answer.outcome + f": perhaps {name.text}" * (not answer.unfamiliar)
    return Outline(
        mark.id,
        box,
        DOUBT_COLOURS["unfamiliar"] if answer.unfamiliar else name.colour,
        "doubtful",
        words,
    ), ""
