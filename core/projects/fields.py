"""A project's locator, and the objects that it has found in each field."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from core.data.cutting import in_pixels, in_shares
from core.data.sample import Region
from core.errors import UnreadableError
from core.projects.contents import Contents
from core.projects.objects import overlaps
from core.projects.records import Mark
from core.projects.store import Project

if TYPE_CHECKING:
    from core.finding.features import TileEncoder
    from core.finding.kinds import MarkedField
    from core.finding.locator import Locator

_UNMOVED = 0.7  # the overlap above which a box is the one found before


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
        return known[1] if known and known[0] == contents.finding_basis else None

    def is_searched(self, contents: Contents, field: Mark) -> bool:
        return field.checked or self._searched.get(field.image_id) == contents.finding_basis

    def locator(self, contents: Contents) -> Locator:
        from core.classifier_file import read_classifier
        from core.finding.kinds import zooms_of
        from core.finding.locator import Locator

        if locator := self.fitted(contents):
            return locator
        if saved := contents.settings.classifier:
            path = self._project.pictures.checked(saved, "The saved classifier")
            locator, zooms = read_classifier(path).locator, {}
            assert locator is not None
        else:
            marked = self._marked(contents)
            locator = Locator.fit(list(marked.values()), self._encoder())
            zooms = dict(zip(marked, zooms_of(list(marked.values())), strict=True))
        self._fitted = contents.finding_basis, locator, zooms
        return locator

    def search(self, contents: Contents, field: Mark) -> None:
        """The project's contents then have its objects."""
        if self.is_searched(contents, field):
            return
        size, store, encoder = contents.size_of(field), self._project.descriptors, self._encoder()
        key = f"{contents.picture_of(field)} found {contents.finding_basis} {encoder.fingerprint}"
        boxes = np.empty((0, 4))
        with suppress(UnreadableError):  # the project notes the damage
            if (kept := store.get_descriptor(key)) is None or len(kept) % 4:
                boxes = self._locate(contents, field)
                store.put_descriptors({key: boxes.astype(np.float32).ravel()})
            else:
                boxes = kept.reshape(-1, 4)
        marks = [_found(field, in_shares(box, size)) for box in boxes.tolist()]
        self._project.show_found(field.image_id, marks)
        self._searched[field.image_id] = contents.finding_basis

    def _encoder(self) -> TileEncoder:
        from core.devices import choose_device
        from core.finding.features import TileEncoder

        return TileEncoder(choose_device(self._device))

    def _locate(self, contents: Contents, field: Mark) -> np.ndarray:
        """Objects that have hardly moved keep their boxes, and so their ids and descriptors."""
        from core.finding.field import Field

        locator, size = self.locator(contents), contents.size_of(field)
        zoom = self._fitted[2].get(field.image_id) if self._fitted else None
        whole = Field(self._project.field(contents, field.image_id))
        located = locator.locate(whole, self._encoder(), zoom).boxes
        pixels = (in_pixels(in_shares(box, size), size) for box in located)
        marks = [_found(field, in_shares(box, size)) for box in pixels]
        before = self._project.found.get(field.image_id, ())
        for new, old in np.argwhere(overlaps(marks, before) > _UNMOVED):
            marks[new] = before[old]
        return np.array([*dict.fromkeys(in_pixels(mark.box, size) for mark in marks)]).reshape(
            -1, 4
        )

    def _marked(self, contents: Contents) -> dict[str, MarkedField]:
        from core.finding.field import Field
        from core.finding.kinds import MarkedField

        marks, fields = defaultdict(list), {}
        for mark in contents.locating_marks:
            marks[mark.image_id].append(mark)
        usual = _usual_sizes(contents)
        for image_id, own in marks.items():
            if self._project.pictures.damaged.intersection(contents.images[image_id].files):
                continue
            objects = [mark for mark in own if mark.is_object]
            boxes = np.array([contents.pixel_box(mark) for mark in objects], float).reshape(-1, 4)
            labels = (
                _class_of(m, _size(box), usual) for m, box in zip(objects, boxes, strict=True)
            )
            field = Field(self._project.field(contents, image_id))
            fields[image_id] = MarkedField(field, boxes, tuple(labels), any(m.checked for m in own))
        return fields


def _found(field: Mark, box: tuple[float, float, float, float]) -> Mark:
    """Its id follows from its place, so that it is the same after a restart."""
    id = hashlib.sha256(f"{field.image_id} {box}".encode()).hexdigest()[:32]
    own = {"id": id, "region": Region(box), "made_by": "model", "checked": False}
    return field.but(**own, label=None, skipped=None)


def _size(box: np.ndarray) -> float:
    return float(np.log(box[2:] - box[:2]).mean())


def _usual_sizes(contents: Contents) -> dict[str, float]:
    sizes = defaultdict(list)
    for mark in contents.locating_marks:
        if mark.label and mark.made_by == "person":
            sizes[mark.label.class_id].append(_size(np.array(contents.pixel_box(mark))))
    return {class_id: float(np.median(own)) for class_id, own in sizes.items()}


def _class_of(mark: Mark, size: float, usual: dict[str, float]) -> str | None:
    """The locator needs classes only for their sizes, so a found object takes the nearest."""
    if mark.rejected:
        return None
    if mark.label and mark.made_by == "person":
        return mark.label.class_id
    return min(usual, key=lambda class_id: abs(usual[class_id] - size))
