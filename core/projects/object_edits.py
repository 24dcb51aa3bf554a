"""Boxing, moving and confirming the objects of a field. Each is one step to undo."""

from collections.abc import Mapping, Sequence

import numpy as np

from core.data.cutting import SMALLEST_SIDE, Box, in_pixels, in_shares
from core.data.names import counted, name_key
from core.data.sample import Region
from core.errors import InputError
from core.projects.contents import Contents, next_order
from core.projects.edits import class_for, teachable
from core.projects.objects import same_objects
from core.projects.records import Category, Label, Mark, new_id
from core.projects.store import Draft, Project


def can_box(contents: Contents, mark: Mark) -> bool:
    """Whole images and objects can't teach one classifier."""
    is_still = mark.role == "query" and not mark.is_object and contents.frames_of(mark) == 1
    return is_still and (contents.finds_objects or not contents.can_classify)


def add_object(project: Project, field_id: str, box: Box, class_id: str) -> None:
    """`box` is in shares of the field."""
    with project.editing("box an object") as draft:
        contents = draft.contents
        draft.description = f"box one “{contents.category(class_id).name}”"
        _add(draft, _field(contents, field_id), [(box, class_id)])


def add_object_at(project: Project, field_id: str, x: float, y: float, class_id: str) -> None:
    """Of the size that is usual for its class, in this field if it has any."""
    contents = project.contents
    field = _field(contents, field_id)
    own = [m for m in contents.objects if m.label and m.label.class_id == class_id]
    if not (own := [m for m in own if m.image_id == field.image_id] or own):
        raise InputError("Drag a box round the first of a class, so that it knows their size.")
    boxes = np.array([contents.pixel_box(mark) for mark in own])
    half = np.median(boxes[:, 2:] - boxes[:, :2], 0) / 2 / contents.size_of(field)[::-1]
    left, top, right, bottom = (np.r_[x, y, x, y] + np.r_[-half, half]).clip(0, 1).tolist()
    add_object(project, field_id, (left, top, right, bottom), class_id)


def move_object(project: Project, mark_id: str, box: Box, class_id: str) -> None:
    """A found object becomes the person's, and takes this class if it has none."""
    with project.editing("move a box") as draft:
        contents = teachable(draft.contents)
        if not (mark := contents.mark(mark_id)).is_object:
            raise InputError("That is a whole image, not an object in one.")
        label = mark.label or Label(class_id=contents.category(class_id).id, origin="reviewed")
        draft.remove(mark)  # its id stands for the place that it leaves
        region = _region(contents, mark, box)
        _place(draft, [mark.but(id=new_id(), region=region, label=label, made_by="person")])


def check_field(project: Project, field_id: str, checked: bool) -> None:
    """Says that every object in it is boxed, and nothing else. Their classes stay the model's."""
    with project.editing("say that a field is right" if checked else "reopen a field") as draft:
        contents = teachable(draft.contents)
        field = _field(contents, field_id)
        objects = [mark for mark in contents.objects if mark.image_id == field.image_id]
        draft.put(field.but(checked=checked))
        if checked:
            draft.put(*objects)
        else:
            draft.remove(*(m for m in objects if m.made_by == "model" and not m.label))


def import_boxes(project: Project, boxes: Mapping[str, Sequence[tuple[Box, str]]]) -> int:
    """By a field's mark: boxes in pixels, and class names. Gives how many were new."""
    with project.editing("add boxes") as draft:
        contents, classes, added = draft.contents, dict[str, Category](), 0
        for name in (name for own in boxes.values() for _, name in own):
            if name_key(name) not in classes:
                classes[name_key(name)] = class_for(project, draft, name)
        for field_id, own in boxes.items():
            size = contents.size_of(field := _field(contents, field_id))
            shares = [(in_shares(box, size), classes[name_key(name)].id) for box, name in own]
            added += _add(draft, field, shares)
        draft.description = f"add {counted(added, 'object')} from a table"
    return added


def _field(contents: Contents, mark_id: str) -> Mark:
    if not can_box(teachable(contents), mark := contents.mark(mark_id)):
        raise InputError(
            "Objects can be boxed only in still images, in a project that doesn't classify whole "
            "ones. Start a new project to count objects."
        )
    return mark


def _add(draft: Draft, field: Mark, boxes: Sequence[tuple[Box, str]]) -> int:
    """A box that is there already is not added twice."""
    contents, order = draft.contents, next_order(draft.contents.stored_marks)
    earlier = (mark for mark in contents.objects if mark.image_id == field.image_id)
    known = {(mark.region, mark.label.class_id) for mark in earlier if mark.label}
    wanted = {_region(contents, field, box): class_id for box, class_id in boxes}
    marks = [
        Mark(
            id=new_id(),
            order=order,
            image_id=field.image_id,
            role="query",
            region=region,
            label=Label(class_id=class_id, origin="given"),
            made_by="person",
        )
        for region, class_id in wanted.items()
        if (region, class_id) not in known
    ]
    _place(draft, marks)
    return len(marks)


def _place(draft: Draft, marks: Sequence[Mark]) -> None:
    """In one field. Each takes the place of whatever was stored about the same object."""
    stored = draft.contents.stored_marks.values()
    earlier = [m for m in stored if marks and m.is_object and m.image_id == marks[0].image_id]
    draft.remove(*(earlier[row] for row in same_objects(earlier, marks)))
    draft.put(*marks)


def _region(contents: Contents, mark: Mark, box: Box) -> Region:
    size = contents.size_of(mark)
    left, top, right, bottom = pixels = in_pixels(Region(box).box or (), size)
    if min(right - left, bottom - top) < SMALLEST_SIDE:
        raise InputError(f"A box needs at least {SMALLEST_SIDE} pixels each way.")
    return Region(in_shares(pixels, size), mark.region.threshold if mark.is_object else None)
