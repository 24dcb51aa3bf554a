"""The changes that a person can make to a project. Each is one step to undo."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from core.data.names import class_name, counted
from core.errors import InputError
from core.identity.case_ids import id_in_name
from core.prediction import HELD_BACK, Prediction
from core.projects.contents import Contents, next_order
from core.projects.records import Category, Label, Mark, ModelAnswer, Role, new_id
from core.projects.store import Draft, Project, spare_classes

_SETTINGS = {
    "side_matters": "whether side matters",
    "accepted_shortcut": "whether the mark is real",
    "must_not_miss": "the class that must not be missed",
}


def add_class(project: Project) -> str:
    """Gives its id."""
    with project.editing("add a class") as draft:
        draft.put(added := _new_class(draft.contents))
    return added.id


def make_class(project: Project, mark_ids: Collection[str], seen: Mapping[str, Prediction]) -> str:
    """Of queries. Gives its name."""
    with project.editing(f"make a class of {counted(len(mark_ids))}") as draft:
        contents, added = draft.contents, _new_class(draft.contents)
        if not (marks := [m for m in map(contents.mark, mark_ids) if not m.label]):
            raise InputError("Those images have been labelled meanwhile.")
        draft.put(added)
        draft.put(*(m.but(label=_first_label(contents, added.id, seen.get(m.id))) for m in marks))
    return added.name


def rename_class(project: Project, class_id: str, name: str) -> None:
    """Taking another class's name merges the two."""
    name = class_name(name)
    with project.editing("rename a class") as draft:
        contents = teachable(draft.contents)
        own, other = contents.category(class_id), contents.class_named(name)
        if other is None or other.id == own.id:
            draft.description = f"rename “{own.name}” to “{name}”"
            draft.put(own.but(name=name))
            return
        draft.description = f"merge “{own.name}” into “{other.name}”"
        draft.remove(own)
        draft.put(other.but(absorbed=(*other.absorbed, own.id, *own.absorbed)))
        for mark in contents.stored_marks.values():
            if mark.label and mark.label.class_id == own.id:
                draft.put(mark.but(label=mark.label.but(class_id=other.id)))


def remove_class(project: Project, class_id: str) -> None:
    """Its examples and test images go; queries that were labelled so become plain queries."""
    with project.editing("remove a class") as draft:
        contents = teachable(draft.contents)
        own = contents.category(class_id)
        draft.description = f"remove the class “{own.name}”"
        draft.remove(own)
        stored = contents.stored_marks.values()
        _unlabel(draft, (m for m in stored if m.label and m.label.class_id == own.id))


def set_label(
    project: Project,
    mark_ids: Collection[str],
    class_id: str,
    seen: Mapping[str, Prediction] | None = None,
) -> None:
    """Moves examples and tests, and labels queries. `seen` has the answers that were on show."""
    with project.editing("label") as draft:
        contents = draft.contents
        name, marks = contents.category(class_id).name, list(map(contents.mark, mark_ids))
        draft.description = (
            f"move {counted(len(marks))} to “{name}”"
            if all(mark.role != "query" for mark in marks)
            else f"label {counted(len(marks))} “{name}”"
        )
        if any(map(contents.is_field, marks)):
            raise InputError("A field has no class of its own. Label the objects in it.")
        for mark in marks:
            label = mark.label or _first_label(contents, class_id, (seen or {}).get(mark.id))
            draft.put(mark.but(label=as_class(label, class_id, answer_seen=True)))


def as_class(label: Label, class_id: str, answer_seen: bool) -> Label:
    """A blind label that is changed on seeing the answer is blind no longer."""
    if answer_seen and label.class_id != class_id:
        origin = "reviewed" if label.origin == "blind" else label.origin
        label = label.but(origin=origin, revised=origin in HELD_BACK)
    agreed = bool(label.model_said and label.model_said.class_id == class_id)
    return label.but(class_id=class_id, agreed=agreed)


def add_slice(project: Project, mark_id: str, slice: int, class_id: str) -> None:
    """Makes one slice of a volume, from 0, an example; or moves it, if it is one already."""
    with project.editing("make a slice an example") as draft:
        contents = teachable(draft.contents)
        volume, name = contents.mark(mark_id), contents.category(class_id).name
        if not 0 <= slice < len(contents.images[volume.image_id].slices):
            raise InputError(f"{contents.images[volume.image_id].name} has no slice {slice + 1}.")
        draft.description = f"make slice {slice + 1} an example of “{name}”"
        label, place = Label(class_id=class_id, origin="reviewed"), (volume.image_id, slice)
        new = Mark(
            id=new_id(),
            order=next_order(contents.marks),
            image_id=volume.image_id,
            role="example",
            region=volume.region,
            slice=slice,
            label=label,
            made_by="person",
        )
        known = (mark for mark in contents.marks.values() if (mark.image_id, mark.slice) == place)
        draft.put(next(known, new).but(label=label))


def stop_teaching(project: Project, mark_ids: Collection[str]) -> None:
    """Removes examples. A query that was labelled stays, as a query."""
    with project.editing(f"remove {counted(len(mark_ids), 'example')}") as draft:
        marks = list(map(draft.contents.mark, mark_ids))
        if all(mark.role == "query" for mark in marks):
            draft.description = f"take back {counted(len(marks), 'label')}"
        _unlabel(draft, marks)


def remove_marks(project: Project, mark_ids: Collection[str]) -> None:
    with project.editing(f"remove {counted(len(mark_ids))}") as draft:
        _remove(draft, map(draft.contents.mark, mark_ids))


def clear(project: Project, role: Role) -> None:
    """Queries that teach or test stay, as examples and tests. Drawn tests stay as checks.

    A field that teaches or tests stays as it is.
    """
    with project.editing(
        "clear the results" if role == "query" else f"remove the {role} images"
    ) as draft:
        contents = draft.contents
        if role == "query" and contents.finds_objects:
            marked = {m.image_id for m in contents.locating_marks}
            marked |= {m.image_id for m in (*contents.examples, *contents.tests)}
            unmarked = (m for m in contents.marks.values() if m.image_id not in marked)
            return _remove(draft, unmarked)
        if role == "query":
            kept = [mark.but(role="example") for mark in contents.examples]
            kept += [mark.but(role="test") for mark in contents.tests]
        else:
            drawn = (mark for mark in contents.tests if mark.role == "query" and role == "test")
            kept = [m.but(label=m.label.but(origin="checked")) for m in drawn if m.label]
        draft.put(*kept)
        own = {mark.id for mark in kept}
        _remove(draft, (m for m in contents.marks.values() if m.role == role and m.id not in own))


def change_settings(project: Project, **fields: Any) -> None:
    for name in ("", *(image.name for image in project.contents.images.values())):
        id_in_name(name, fields.get("patient_pattern"))
    first = next(iter(fields))
    with project.editing(
        f"change {_SETTINGS.get(first) or 'the ' + first.replace('_', ' ')}"
    ) as draft:
        if fields.keys() & {"model", "head", "feature", "side_matters"}:
            teachable(draft.contents)
        draft.put(draft.contents.settings.but(**fields))


def discard_damaged(project: Project) -> None:
    """Removes the records that are set aside, and the images whose pictures are damaged."""
    with project.editing("remove what is damaged") as draft:
        contents = draft.contents
        draft.discard(contents.set_aside)
        draft.put(contents.settings, *contents.classes.values())
        spoilt = {image.id for image in contents.images.values() if project.is_damaged(image)}
        _remove(draft, (mark for mark in contents.marks.values() if mark.image_id in spoilt))
        marked = {mark.image_id for mark in contents.marks.values()}
        draft.remove(*(image for image in contents.images.values() if image.id not in marked))


def teachable(contents: Contents) -> Contents:
    if contents.settings.classifier:
        raise InputError(
            "This project uses a saved classifier, which can't be taught or changed. "
            "Start a new project to teach your own."
        )
    return contents


def class_for(project: Project, draft: Draft, name: str) -> Category:
    """The class of that name. A new one takes the place of a spare one, if there is any."""
    name = class_name(name)
    if known := draft.contents.class_named(name):
        draft.put(known)
        return known
    spare = (c for c in spare_classes(project, draft.contents) if c.key not in draft.changes)
    order = next_order(draft.contents.classes) + len(draft.changes)
    draft.put(category := next(spare, Category(id=new_id(), order=order, name=name)).but(name=name))
    return category


def _new_class(contents: Contents) -> Category:
    numbers = range(len(teachable(contents).classes) + 1)
    names = (f"Class {chr(65 + n) if n < 26 else n + 1}" for n in numbers)
    name = next(name for name in names if not contents.class_named(name))
    return Category(id=new_id(), order=next_order(contents.classes), name=name)


def _first_label(contents: Contents, class_id: str, answer: Prediction | None) -> Label:
    if answer is None:
        return Label(class_id=class_id, origin="given")
    return Label(class_id=class_id, origin="reviewed", model_said=kept_answer(contents, answer))


def kept_answer(contents: Contents, answer: Prediction) -> ModelAnswer:
    named = contents.class_named(str(answer.label))
    return ModelAnswer(
        class_id=named.id if named else new_id(),
        label=str(answer.label),
        confidence=answer.confidence,
        unsure=answer.unsure,
        unfamiliar=answer.unfamiliar,
        reason=answer.reason,
    )


def _unlabel(draft: Draft, marks: Iterable[Mark]) -> None:
    """An object is then the model's to find again, unless its field has been checked."""
    marks = list(marks)
    checked = {mark.image_id for mark in draft.contents.fields if mark.checked}
    for mark in (mark for mark in marks if mark.role == "query"):
        if not mark.is_object:
            draft.put(mark.but(label=None))
        elif mark.image_id in checked:
            draft.put(mark.but(label=None, made_by="model"))
        else:
            draft.remove(mark)
    _remove(draft, (mark for mark in marks if mark.role != "query"))


def _remove(draft: Draft, marks: Iterable[Mark]) -> None:
    """An image goes with its last mark, and objects with their field. One alone is a negative."""
    gone, stored = {mark.id: mark for mark in marks}, draft.contents.stored_marks.values()
    emptied = {mark.image_id for mark in gone.values() if not mark.is_object}
    emptied -= {mark.image_id for mark in stored if not (mark.is_object or mark.id in gone)}
    for mark in gone.values():
        if mark.is_object and mark.image_id not in emptied and _could_be_found(draft, mark):
            draft.put(mark.but(label=None, rejected=True))
        else:
            draft.remove(mark)
    draft.remove(*(mark for mark in stored if mark.image_id in emptied))
    draft.remove(*(draft.contents.images[id] for id in emptied))


def _could_be_found(draft: Draft, mark: Mark) -> bool:
    """A box of quite another size than the rest was a slip, and says nothing of what is there."""

    def side(own: Mark) -> int:
        left, top, right, bottom = draft.contents.pixel_box(own)
        return right - left + bottom - top

    others = (side(own) for own in draft.contents.boxed if own.id != mark.id)
    return mark.made_by == "model" or any(0.5 < side(mark) / other < 2 for other in others)
