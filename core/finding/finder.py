"""The public finder: a locator says where the objects are, and a classifier what they are."""

from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from zlib import crc32

import numpy as np

from core.arguments import image_list
from core.classifier import Classifier
from core.classifier_file import read_classifier, write_classifier
from core.data.cutting import MOST_TAUGHT, Box, spoken_for, steadied
from core.data.reading import PathLike
from core.data.repeats import first_of_each
from core.devices import choose_device
from core.encoders.cache import DescriptorStore
from core.encoders.pipeline import Source
from core.errors import InputError
from core.finding.boxes import as_boxes
from core.finding.checking import FindingCheck
from core.finding.features import TileEncoder
from core.finding.field import Field
from core.finding.kinds import MarkedField, zooms_of
from core.finding.locator import Locator
from core.finding.marks import Mark, marked_fields
from core.prediction import Prediction


@dataclass(frozen=True)
class Found:
    box: Box  # in the file's pixels
    prediction: Prediction
    score: float  # how like an object it is: about 1 for a typical one
    marked: bool = False  # by a person, whose box and label these are

    @property
    def label(self) -> Hashable:
        return self.prediction.label

    @property
    def confidence(self) -> float:
        return self.prediction.confidence

    @property
    def outcome(self) -> str:
        return self.prediction.outcome


class ObjectFinder:
    """Finds and classifies the objects in microscope fields, from boxes round a few of them.

    `model`, `device` and any further options are the classifier's. `tile_store` keeps the features
    that objects are located by, in place of a cache in memory.
    """

    def __init__(
        self,
        model: str | Path = "default",
        device: str = "auto",
        *,
        tile_store: DescriptorStore | None = None,
        **options: Any,
    ) -> None:
        self.classifier, self._tile_store = Classifier(model, device, **options), tile_store
        self._locator: Locator | None = None
        self._taught: dict[str, tuple[MarkedField, float]] = {}

    @classmethod
    def of(cls, locator: Locator, classifier: Classifier) -> Self:
        finder = cls()
        finder._locator, finder.classifier = locator, classifier
        return finder

    @classmethod
    def load(cls, path: PathLike, **options: Any) -> Self:
        """What `save` wrote, or the page's saved classifier of a project that finds objects."""
        if (saved := read_classifier(Path(path))).locator is None:
            raise InputError(f"{Path(path).name} classifies whole images, and finds no objects.")
        return cls.of(saved.locator, Classifier.of(saved, **options))

    def save(self, path: PathLike) -> None:
        """One file, with no pixels, boxes or file names."""
        locator = self.locator
        write_classifier(Path(path), replace(self.classifier.saved(), locator=locator))

    def read(self, image: Source) -> Field:
        return Field.read(image, self.classifier.read_options)

    @property
    def classes(self) -> tuple[Hashable, ...]:
        return self.classifier.fitted.classes

    @property
    def locator(self) -> Locator:
        if self._locator is None:
            raise InputError("The finder has no marks yet. Call fit(images, marks) first.")
        return self._locator

    @property
    def tile_encoder(self) -> TileEncoder:
        return TileEncoder(choose_device(str(self.classifier.device)), self._tile_store)

    def fit(
        self,
        images: Iterable[Source],
        marks: Iterable[Iterable[Mark]],
        *,
        checked: Iterable[int] = (),
    ) -> Self:
        """`marks` has, per image, a list of (box, label); a label of None is a false object.

        `checked` has the indices of the images in which every object is marked.
        """
        fields = marked_fields(image_list(images), marks, checked, self.classifier.read_options)
        locator = Locator.fit(fields, self.tile_encoder)
        examples = [
            (marked.field.window(box), label)
            for marked in fields
            for box, label in zip(marked.boxes, marked.labels, strict=True)
            if label is not None
        ]
        examples.sort(key=lambda pair: crc32(pair[0].content_id.encode()))
        taught = first_of_each(examples, lambda pair: pair[1], MOST_TAUGHT)
        windows, labels = zip(*taught, strict=True)
        self.classifier, self._locator = copy(self.classifier).fit(windows, labels), locator
        self._taught = {m.field.key: (m, z) for m, z in zip(fields, zooms_of(fields), strict=True)}
        return self

    def find(self, image: Source, previous: Sequence[Found] = ()) -> list[Found]:
        """Any marks of this field, and then the other objects, the most object-like first.

        `previous` is what was found in it before a correction. Objects that have hardly moved keep
        those boxes, so they stay still on a screen and are not encoded again.
        """
        locator, field = self.locator, self.read(image)
        marked, zoom = self._taught.get(field.key, (MarkedField(field, as_boxes([]), ()), None))
        given = [
            Found(tuple(box), Prediction.certain(label, self.classes, True), 1.0, marked=True)
            for box, label in zip(marked.boxes.tolist(), marked.labels, strict=True)
            if label is not None
        ]
        if marked.checked:
            return given
        located = locator.locate(field, self.tile_encoder, zoom)
        boxes = steadied(
            [*map(tuple, located.boxes.round().tolist())], [one.box for one in previous]
        )
        new = np.delete(np.arange(len(boxes)), spoken_for(boxes, marked.boxes.tolist()))
        windows = [boxes[row] for row in new]
        if len(self.classes) > 1:
            predictions = self.classifier.classify(map(field.window, windows))
        else:
            predictions = [Prediction.certain(self.classes[0], self.classes)] * len(windows)
        return [
            *given,
            *map(Found, windows, predictions, located.scores[new].tolist(), strict=True),
        ]

    def self_check(self) -> FindingCheck:
        """The missed and false objects in the checked fields, each held out in turn."""
        return FindingCheck.of(self.locator)
