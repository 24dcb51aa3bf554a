"""A project's records by kind, with the damaged ones set aside and the rest made to work."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from core.errors import UnreadableError
from core.identity.case_ids import salted
from core.projects.records import Category, Image, Listed, Mark, ProjectSettings, Record


@dataclass(frozen=True, eq=False)
class Recovered:
    settings: ProjectSettings
    classes: dict[str, Category]  # each of these three is by id, and in order
    images: dict[str, Image]
    stored_marks: dict[str, Mark]
    set_aside: dict[str, UnreadableError]  # damaged records, by key; they stay on disk
    stranded: dict[str, str]  # records that are of no use without a damaged one: its key, by theirs


def recovered(records: Mapping[str, Record], damaged: Mapping[str, str]) -> Recovered:
    """`damaged` holds the text of each record that could not be parsed."""
    classes, images = _by_id(records.values(), Category), _by_id(records.values(), Image)
    marks = _by_id(records.values(), Mark)
    set_aside = {key: _damage(key, text, images) for key, text in damaged.items()}
    settings = records.get(ProjectSettings.key)
    if not isinstance(settings, ProjectSettings):
        text = damaged.get(ProjectSettings.key) or min(records, default="")
        salt = re.search(r'"salt": ?"([0-9a-f]{32})"', text)
        # A stand-in must be the same at each edit, or one patient's imports would not join.
        settings = ProjectSettings(salt=salt[1] if salt else min(salted([""], text)))
        cause = "they are damaged, so check the model and the patient pattern"
        set_aside[ProjectSettings.key] = UnreadableError("The project's settings", cause)
    unusable, stranded = dict(damaged), {}
    for mark in list(marks.values()):
        image = images.get(mark.image_id)
        if image is None or (mark.slice is not None and mark.slice >= len(image.slices)):
            del marks[mark.id]
            if (key := f"{Image.kind}:{mark.image_id}") in damaged:
                stranded[mark.key] = key
            else:
                unusable[mark.key] = mark.model_dump_json()
                set_aside[mark.key] = _damage(mark.key, unusable[mark.key], images)
        elif mark.label and (lost := mark.label.class_id) not in classes:
            order = 1 + max((c.order for c in classes.values()), default=0)
            classes[lost] = Category(id=lost, order=order, name=f"Unnamed {lost[:4]}")
    if unusable:
        unmarked = images.keys() - {mark.image_id for mark in marks.values()}
        for key, text in unusable.items():
            stranded |= {images[id].key: key for id in _ids_in(key, text) if id in unmarked}
    return Recovered(settings, classes, images, marks, set_aside, stranded)


def _by_id[Kind: Listed](records: Iterable[Record], kind: type[Kind]) -> dict[str, Kind]:
    own = [record for record in records if type(record) is kind]
    return {record.id: record for record in sorted(own, key=lambda r: (r.order, r.id))}


def _ids_in(key: str, text: str) -> list[str]:
    return re.findall("[0-9a-f]{32}", f"{key} {text}")


def _damage(key: str, text: str, images: Mapping[str, Image]) -> UnreadableError:
    """Named by whatever can still be read of it."""
    named = (images[id].name for id in _ids_in(key, text) if id in images)
    found = re.search(r'"name": ?"([^"]+)"', text)
    name = next(named, found[1] if found else "An entry of the project")
    if key.startswith(Category.kind):
        return UnreadableError(
            name, "this class's record is damaged; give the class its name again"
        )
    return UnreadableError(name, "its record is damaged; add the file again")
