"""A project at one moment. It never changes, so any thread can read it without a lock."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from core.data.cutting import MOST_TAUGHT, in_pixels
from core.data.names import name_key
from core.data.repeats import DistinctNames, first_of_each
from core.data.sample import Region
from core.errors import InputError
from core.identity.case_ids import case_ids, id_in_name, salted
from core.identity.cases import case_names, join
from core.projects.objects import Found, with_found
from core.projects.records import Category, Listed, Mark
from core.projects.recovery import Recovered

Window = tuple[str, Region]  # the content ids of a picture and any slices, and a region of them


@dataclass(frozen=True)
class Basis:
    """All that a classifier fitted to some contents depends on."""

    names: dict[str, str]  # of the classes that are taught, by id
    rest: tuple[object, ...]


@dataclass(frozen=True, eq=False)
class Contents(Recovered):
    marks: dict[str, Mark]  # with the objects that were found, and without those that were removed
    finds_objects: bool  # so its whole images are fields, and are not classified

    @classmethod
    def of(cls, kept: Recovered, found: Found) -> Contents:
        stored = kept.stored_marks
        finds = kept.settings.classifier_finds_objects or any(
            mark.is_object and mark.teaches for mark in stored.values()
        )
        whole = {id: mark for id, mark in stored.items() if not mark.is_object}
        marks = with_found(stored.values(), found, kept.images) if finds else whole
        return cls(**vars(kept), marks=marks, finds_objects=finds)

    @cached_property
    def examples(self) -> list[Mark]:
        """The marks that teach. None do where a saved classifier answers."""
        if self.settings.classifier:
            return []
        teaching = [m for m in self.marks.values() if m.teaches and self.can_teach(m)]
        objects = sorted((m for m in teaching if m.is_object), key=_corrections_first)
        kept = {mark.id for mark in first_of_each(objects, self.label_of, MOST_TAUGHT)}
        return [mark for mark in teaching if not mark.is_object or mark.id in kept]

    @cached_property
    def taught_on_clips(self) -> bool:
        """Whether any example is a clip, or a stack as a whole."""
        taught = (m for m in self.marks.values() if m.teaches and not self._is_asked_volume(m))
        return any(self.frames_of(mark) > 1 for mark in taught)

    def is_final_answer(self, mark: Mark) -> bool:
        return bool(mark.label) and not self.can_teach(mark)

    def can_teach(self, mark: Mark) -> bool:
        """A whole volume's label doesn't say which slices show it, so it can't teach slices."""
        if self.is_field(mark):
            return False
        return not self._is_asked_volume(mark) or self.taught_on_clips

    def is_field(self, mark: Mark) -> bool:
        return self.finds_objects and mark.role == "query" and not mark.is_object

    @cached_property
    def queries(self) -> list[Mark]:
        return [m for m in self.marks.values() if m.role == "query" and not self.is_field(m)]

    @cached_property
    def fields(self) -> list[Mark]:
        """Those that can be searched: the stills."""
        return [m for m in self.marks.values() if self.is_field(m) and self.frames_of(m) == 1]

    @cached_property
    def field_names(self) -> dict[str, str]:
        """By image id. Fields that share a name are still counted apart."""
        distinct = DistinctNames()
        return {mark.image_id: distinct(self.images[mark.image_id].name) for mark in self.fields}

    @cached_property
    def objects(self) -> list[Mark]:
        return [mark for mark in self.marks.values() if mark.is_object]

    @cached_property
    def boxed(self) -> list[Mark]:
        """The objects that a person boxed; or, if those have all gone, labelled."""
        labelled = [mark for mark in self.stored_marks.values() if mark.is_object and mark.teaches]
        return [mark for mark in labelled if mark.made_by == "person"] or labelled

    @cached_property
    def locating_marks(self) -> list[Mark]:
        """What teaches where objects are: boxes, removals, and checked fields with all theirs."""
        stored = self.stored_marks.values()
        checked = {mark.image_id for mark in stored if mark.checked}
        own = {*self.boxed, *(m for m in stored if m.rejected or m.image_id in checked)}
        return sorted(own, key=lambda mark: (self.images[mark.image_id].order, mark.box))

    @cached_property
    def finding_basis(self) -> str:
        """A hash of all that the objects found depend on."""
        marks = [
            (
                self.picture_of(m),
                m.box,
                m.rejected,
                m.made_by == "person" and m.label and m.label.class_id,
            )
            for m in (self.locating_marks if self.finds_objects else ())
        ]
        return hashlib.sha256(repr((marks, self.settings.classifier)).encode()).hexdigest()[:32]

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
        if mark.is_object:
            return "{}, at {}, {}".format(name, *self.pixel_box(mark))
        return name if mark.slice is None else f"{name}, slice {mark.slice + 1}"

    def label_of(self, mark: Mark) -> str | None:
        return self.classes[mark.label.class_id].name if mark.label else None

    def case_of(self, mark: Mark) -> str | None:
        """None if no other mark shares it. The objects of a field always do."""
        return self.case_names[mark.image_id] or (mark.image_id if mark.is_object else None)

    def size_of(self, mark: Mark) -> tuple[int, int]:
        """(height, width) of its whole image."""
        return self.images[mark.image_id].height, self.images[mark.image_id].width

    def pixel_box(self, mark: Mark) -> tuple[int, int, int, int]:
        return in_pixels(mark.box, self.size_of(mark))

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
    def basis(self) -> Basis:
        settings, pattern = self.settings, bool(self.settings.patient_pattern)
        taught = [(mark, mark.label) for mark in self.examples if mark.label]
        names = {label.class_id: self.classes[label.class_id].name for _, label in taught}
        cautioned = (
            self.heir(id or "") for id in (settings.must_not_miss, settings.accepted_shortcut)
        )
        rest = (
            settings.but(name=""),
            [category and category.id for category in cautioned],  # a merge passes a caution on
            [(m.id, self.window_of(m), label.class_id, label.origin) for m, label in taught],
            [self.images[mark.image_id] for mark in self.examples],
            # An image with two ids may join two examples' cases.
            [image for image in self.images.values() if len(image.case_ids) + pattern > 1],
        )
        return Basis(names, rest)

    def _is_asked_volume(self, mark: Mark) -> bool:
        return mark.role == "query" and bool(self.slices_of(mark))

    @cached_property
    def _classes_by_name(self) -> dict[str, Category]:
        return {name_key(category.name): category for category in self.classes.values()}


def _corrections_first(mark: Mark) -> tuple[object, ...]:
    return bool(mark.label and mark.label.origin == "given"), -mark.order, mark.id


def pseudonym_of(salted_ids: frozenset[str]) -> str:
    return f"Case {min(salted_ids)[:6]}"


def next_order(records: Mapping[str, Listed]) -> int:
    return 1 + max((record.order for record in records.values()), default=0)
