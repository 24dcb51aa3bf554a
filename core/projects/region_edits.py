"""Edits that change what the model sees of an image. Each is one step to undo."""

from dataclasses import replace
from typing import Any

from core.data.cutting import Box
from core.errors import InputError
from core.projects.edits import teachable
from core.projects.store import Project


def set_region(project: Project, mark_id: str, **parts: Any) -> None:
    """Sets one mark's `box` or `threshold`, or with None removes it. No other mark changes."""
    with project.editing("change a region") as draft:
        mark = draft.contents.mark(mark_id)
        if mark.is_object and "box" in parts:
            raise InputError("To change an object's box, open its field and drag the box.")
        if parts == {"box": None} and draft.contents.settings.region.box and not mark.region.box:
            parts = {"box": (0, 0, 1, 1)}  # the box to remove is the general one
        draft.put(mark.but(region=replace(mark.region, **parts)))


def set_general_region(project: Project, mark_id: str, **parts: Any) -> None:
    """For this mark, and for all that have none of their own, now and later."""
    with project.editing("change the region for all images") as draft:
        mark, settings = draft.contents.mark(mark_id), teachable(draft.contents).settings
        draft.put(settings.but(region=replace(settings.region, **parts)))
        own = [part for part in parts if not (mark.is_object and part == "box")]
        draft.put(mark.but(region=replace(mark.region, **dict.fromkeys(own))))


def box_all(project: Project, box: Box) -> None:
    """Narrows what the model sees of every image, now and later, to this share of it."""
    with project.editing("crop every image") as draft:
        settings, marks = teachable(draft.contents).settings, draft.contents.marks.values()
        draft.put(settings.but(region=settings.region.narrowed(box)))
        boxed = (mark for mark in marks if mark.region.box and not mark.is_object)
        draft.put(*(mark.but(region=mark.region.narrowed(box)) for mark in boxed))
