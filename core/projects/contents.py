"""A project at one moment. It never changes, so any thread can read it without a lock."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from core.data.names import name_key
from core.data.sample import Region
from core.errors import InputError, UnreadableError
from core.identity.case_ids import case_ids, id_in_name, salted
from core.identity.cases import case_names, join
from core.projects.records import Category, Image, Listed, Mark, ProjectSettings, Record

Kind = TypeVar("Kind", bound=Listed)
Window = tuple[str, Region]  # the content ids of a picture and any slices, and a region of them


@dataclass(frozen=True, eq=False)
class Contents:
    settings: ProjectSettings
    classes: dict[str, Category]  # each of these three is by id, and in order
    images: dict[str, Image]
    marks: dict[str, Mark]
    set_aside: dict[str, UnreadableError]  # damaged records, by key; they stay on disk
    stranded: dict[str, str]  # records that are of no use without a damaged one: its key, by theirs

    @classmethod
    def of(cls, records: Mapping[str, Record], damaged: Mapping[str, str]) -> "Contents":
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
        return cls(settings, classes, images, marks, set_aside, stranded)

    @cached_property
    def examples(self) -> list[Mark]:
        """The marks that teach. None do where a saved classifier answers."""
        if self.settings.classifier:
            return []
        return [m for m in self.marks.values() if m.teaches and not self.is_final_answer(m)]

    @cached_property
    def taught_on_clips(self) -> bool:
        """Whether any example is a clip, or a stack as a whole."""
        taught = (m for m in self.marks.values() if m.teaches and not self._is_asked_volume(m))
        return any(self.frames_of(mark) > 1 for mark in taught)

    def is_final_answer(self, mark: Mark) -> bool:
        return bool(mark.label) and not self.can_teach(mark)

    def can_teach(self, mark: Mark) -> bool:
        """A whole volume's label doesn't say which slices show it, so it can't teach slices."""
        return not self._is_asked_volume(mark) or self.taught_on_clips

    @cached_property
    def queries(self) -> list[Mark]:
        return [mark for mark in self.marks.values() if mark.role == "query"]

    @cached_property
    def asked(self) -> list[Mark]:
        """The queries that the classifier answers."""
        return [mark for mark in self.queries if not mark.teaches]

    @cached_property
    def tests(self) -> list[Mark]:
        return [mark for mark in self.marks.values() if mark.is_test]

    @cached_property
    def can_classify(self) -> bool:
        return bool(self.settings.classifier) or bool(self.examples)

    def mark(self, mark_id: str) -> Mark:
        if mark_id not in self.marks:
            raise InputError("That image is no longer in the project.")
        return self.marks[mark_id]

    def category(self, class_id: str) -> Category:
        if class_id not in self.classes:
            raise InputError("That class is no longer in the project.")
        return self.classes[class_id]

    def class_named(self, name: str) -> Category | None:
        return self._classes_by_name.get(name_key(name))

    def heir(self, class_id: str) -> Category | None:
        """The class itself, or the one that it was merged into."""
        heirs = (c for c in self.classes.values() if class_id in c.absorbed)
        return self.classes.get(class_id) or next(heirs, None)

    def name_of_class(self, class_id: str | None) -> str | None:
        """Through any merge. None once it has been removed."""
        category = self.heir(class_id) if class_id else None
        return category.name if category else None

    def name_of(self, mark: Mark) -> str:
        name = self.images[mark.image_id].name
        return name if mark.slice is None else f"{name}, slice {mark.slice + 1}"

    def label_of(self, mark: Mark) -> str | None:
        return self.classes[mark.label.class_id].name if mark.label else None

    def frames_of(self, mark: Mark) -> int:
        return self.images[mark.image_id].frames if mark.slice is None else 1

    def slices_of(self, mark: Mark) -> tuple[str, ...]:
        """Their content ids, if the mark is on a whole stack."""
        return self.images[mark.image_id].slices if mark.slice is None else ()

    def picture_of(self, mark: Mark) -> str:
        """The content id of its working copy."""
        image = self.images[mark.image_id]
        return image.content_id if mark.slice is None else image.slices[mark.slice]

    def window_of(self, mark: Mark) -> Window:
        """Marks with equal windows show the model the same pixels."""
        # Two stacks can differ only in slices that their working copies leave out.
        pictures = "".join((self.picture_of(mark), *self.slices_of(mark)))
        return pictures, mark.region.over(self.settings.region)

    @cached_property
    def case_ids(self) -> dict[str, frozenset[str]]:
        """By image id: all the ids of its case, also those that only another image carries."""
        pattern, salt = self.settings.patient_pattern, self.settings.salt
        own = [
            salted(case_ids(id_in_name(image.name, pattern)), salt).union(image.case_ids)
            for image in self.images.values()
        ]
        leaders, pooled = join(own), defaultdict[int, set[str]](set)
        for leader, ids in zip(leaders, own, strict=True):
            pooled[leader] |= ids
        frozen = {leader: frozenset(ids) for leader, ids in pooled.items()}
        return {id: frozen[leader] for id, leader in zip(self.images, leaders, strict=True)}

    @cached_property
    def case_names(self) -> dict[str, str | None]:
        """By image id."""
        ids, files = list(self.case_ids.values()), [image.name for image in self.images.values()]
        names = case_names(ids, files, self.settings.patient_pattern, pseudonym_of)
        return dict(zip(self.images, names, strict=True))

    @cached_property
    def basis(self) -> tuple[object, ...]:
        """All that a classifier fitted to these contents depends on."""
        pattern = bool(self.settings.patient_pattern)
        return (
            self.settings.but(name=""),
            [
                (m.id, self.window_of(m), self.label_of(m), m.label and m.label.origin)
                for m in self.examples
            ],
            [self.images[mark.image_id] for mark in self.examples],
            # An image with two ids may join two examples' cases.
            [image for image in self.images.values() if len(image.case_ids) + pattern > 1],
        )

    def _is_asked_volume(self, mark: Mark) -> bool:
        return mark.role == "query" and bool(self.slices_of(mark))

    @cached_property
    def _classes_by_name(self) -> dict[str, Category]:
        return {name_key(category.name): category for category in self.classes.values()}


def pseudonym_of(salted_ids: frozenset[str]) -> str:
    return f"Case {min(salted_ids)[:6]}"


def next_order(records: Mapping[str, Listed]) -> int:
    return 1 + max((record.order for record in records.values()), default=0)


def _by_id(records: Iterable[Record], kind: type[Kind]) -> dict[str, Kind]:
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
