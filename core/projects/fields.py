"""A project's locator, and the objects that it has found in each field."""

import hashlib
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from core.data.cutting import Box, in_pixels, in_shares, steadied
from core.data.sample import Region
from core.errors import InputError, UnreadableError
from core.projects.contents import Contents
from core.projects.records import Mark
from core.projects.store import Project

if TYPE_CHECKING:
    from core.finding.features import TileEncoder
    from core.finding.kinds import MarkedField
    from core.finding.locator import Locator


class FieldSearch:
    """What is found is no edit: it follows from the marks, and is kept with the descriptors."""

    def __init__(self, project: Project, device: str) -> None:
        self._project, self._device = project, device
        self.first = ""  # the image that someone is looking at
        self._fitted: tuple[str, Locator, dict[str, float]] | None = None
        self._searched: dict[str, str] = {}  # by image: the basis of what was found in it

    def fitted(self, contents: Contents) -> Locator | None:
        """None until `locator` has been called for these contents."""
        known = self._fitted
        return known[1] if known and known[0] == self._basis(contents) else None

    def is_searched(self, contents: Contents, field: Mark) -> bool:
        return field.checked or self._searched.get(field.image_id) == self._basis(contents)

    def locator(self, contents: Contents) -> Locator:
        while not (locator := self.fitted(contents)):
            basis = self._basis(contents)
            try:
                self._fitted = basis, *self._fit(contents)
            except UnreadableError:
                if basis == self._basis(contents):  # or else it does without that field
                    raise
        return locator

    def search(self, contents: Contents, field: Mark) -> None:
        """The project's contents then have its objects, unless it is damaged."""
        if self.is_searched(contents, field):
            return
        size, store = contents.size_of(field), self._project.descriptors
        if (kept := store.get_descriptor(self._key(contents, field))) is None or len(kept) % 4:
            locator = self.locator(contents)
            try:
                kept = np.array(self._locate(locator, contents, field), np.float32).ravel()
            except UnreadableError:  # the project notes the damage
                return self._project.show_found(field.image_id, [])
            store.put_descriptors({self._key(contents, field): kept})
        marks = [_found(field, in_shares(box, size)) for box in kept.reshape(-1, 4).tolist()]
        self._project.show_found(field.image_id, marks)
        self._searched[field.image_id] = self._basis(contents)

    def _basis(self, contents: Contents) -> str:
        return " ".join([contents.finding_basis, *self._damaged(contents)])

    def _damaged(self, contents: Contents) -> list[str]:
        """Of the fields that teach."""
        damaged = self._project.pictures.damaged
        taught = {mark.image_id for mark in contents.locating_marks} if damaged else ()
        return sorted(id for id in taught if self._project.is_damaged(contents.images[id]))

    def _key(self, contents: Contents, field: Mark) -> str:
        basis = self._basis(contents)
        return f"{contents.picture_of(field)} found {basis} {self._encoder().fingerprint}"

    def _fit(self, contents: Contents) -> tuple[Locator, dict[str, float]]:
        """And the taught fields' magnifications."""
        from core.classifier_file import read_classifier
        from core.finding.kinds import zooms_of
        from core.finding.locator import Locator

        if saved := contents.settings.classifier:
            path = self._project.pictures.checked(saved, "The saved classifier")
            if (locator := read_classifier(path).locator) is None:
                raise InputError("This project's saved classifier finds no objects.")
            return locator, {}
        marked = self._marked(contents)
        if not any(own.is_object.any() for own in marked.values()):
            raise InputError("The fields with your boxes are damaged. Add their files again.")
        zooms = zooms_of(fields := list(marked.values()))
        return Locator.fit(fields, self._encoder()), dict(zip(marked, zooms, strict=True))

    def _encoder(self) -> TileEncoder:
        from core.devices import choose_device
        from core.finding.features import TileEncoder

        return TileEncoder(choose_device(self._device))

    def _locate(self, locator: Locator, contents: Contents, field: Mark) -> list[Box]:
        from core.finding.field import Field

        size, zoom = contents.size_of(field), self._fitted and self._fitted[2].get(field.image_id)
        whole = Field(self._project.field(contents, field.image_id))
        located = locator.locate(whole, self._encoder(), zoom).boxes
        boxes = [in_pixels(in_shares(box, size), size) for box in located]
        before = list(map(contents.pixel_box, self._project.found.get(field.image_id, ())))
        return list(dict.fromkeys(steadied(boxes, before)))

    def _marked(self, contents: Contents) -> dict[str, MarkedField]:
        from core.finding.field import Field
        from core.finding.kinds import MarkedField

        marks, fields = defaultdict(list), {}
        for mark in contents.locating_marks:
            marks[mark.image_id].append(mark)
        usual = _usual_sizes(contents)
        for image_id in self._damaged(contents):
            del marks[image_id]
        for image_id, own in marks.items():
            objects = [mark for mark in own if mark.is_object]
            boxes = np.array([contents.pixel_box(mark) for mark in objects], float).reshape(-1, 4)
            labels = (
                _class_of(m, _size(box), usual) for m, box in zip(objects, boxes, strict=True)
            )
            field = Field(self._project.field(contents, image_id))
            fields[image_id] = MarkedField(field, boxes, tuple(labels), any(m.checked for m in own))
        return fields


def _found(field: Mark, box: Box) -> Mark:
    """Its id follows from its place, so that it is the same after a restart."""
    id = hashlib.sha256(f"{field.image_id} {box}".encode()).hexdigest()[:32]
    own = {"id": id, "region": Region(box), "made_by": "model", "checked": False}
    return field.but(**own, label=None, skipped=None)


def _size(box: np.ndarray) -> float:
    return float(np.log(box[2:] - box[:2]).mean())


def _usual_sizes(contents: Contents) -> dict[str, float]:
    sizes = defaultdict(list)
    for mark in contents.boxed:
        if mark.label:
            sizes[mark.label.class_id].append(_size(np.array(contents.pixel_box(mark))))
    return {class_id: float(np.median(own)) for class_id, own in sizes.items()}


def _class_of(mark: Mark, size: float, usual: dict[str, float]) -> str | None:
    """The locator needs classes only for their sizes, so a found object takes the nearest."""
    if mark.rejected:
        return None
    if mark.label and mark.made_by == "person":
        return mark.label.class_id
    return min(usual, key=lambda class_id: abs(usual[class_id] - size))
