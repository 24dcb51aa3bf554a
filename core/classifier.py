"""The public class: it joins an encoder and a head."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from core.assess.domain import DomainDistance, domain_distance
from core.assess.grouping import group_numbers
from core.assess.self_check import SelfCheck, summarise
from core.data.reading import ImageLike, read_sample
from core.data.sample import Region, Sample, patient_group
from core.devices import choose_device
from core.encoders.base import Encoder
from core.encoders.cache import DescriptorStore, MemoryStore
from core.encoders.pipeline import Described, Source, describe
from core.errors import InputError, UnreadableError
from core.explain.explanation import Explanation, Heatmaps, heatmaps, with_foreground
from core.fitted import Fitted
from core.heads.base import Head
from core.heads.knowledge import KnowledgeHead, KnowledgeSettings
from core.heads.words import short_name
from core.models import load_encoder, make_head
from core.prediction import Prediction
from core.teaching import Teaching, ordered_classes

_MOST_VIEWS = 600  # over all examples
_CHUNK = 32
_shared_store = MemoryStore()


class FewShotClassifier:
    """Classifies images from a few labelled examples.

    Images are paths, PIL images, arrays or samples. `head` and `feature` default to what suits the
    model; `words` and `knowledge` set up the knowledge head; `region` holds for every image that
    has none of its own. Weights load on first use.
    """

    def __init__(
        self,
        model: str | Path = "default",
        device: str = "auto",
        *,
        head: str | None = None,
        feature: str | None = None,
        words: str | Path | None = None,
        knowledge: KnowledgeSettings | None = None,
        region: Region | None = None,
        store: DescriptorStore | None = None,
    ) -> None:
        self.model, self.device, self.head, self.feature = model, device, head, feature
        self.words, self.knowledge = words, knowledge
        self.region = region or Region()
        self.store = store or _shared_store
        self._fitted: Fitted | None = None

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.model, choose_device(str(self.device)))

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise InputError("The classifier has no examples yet. Call fit(images, labels) first.")
        return self._fitted

    @property
    def classes_(self) -> list[Hashable]:
        return list(self.fitted.classes)

    @property
    def has_base_classes(self) -> bool:
        """Whether `predict_with_base` can be used."""
        return isinstance(head := self.fitted.head, KnowledgeHead) and head.stored is not None

    @property
    def wordless_classes(self) -> list[Hashable]:
        """Those to which the knowledge head, if it is in use, can give no soft label."""
        if not isinstance(head := self.fitted.head, KnowledgeHead):
            return []
        return [label for label in self.classes_ if head.words.vector(str(label)) is None]

    def fit(
        self,
        images: Iterable[Source],
        labels: Iterable[Hashable],
        groups: Iterable[Hashable] | None = None,
        *,
        reviewed: Sequence[bool] | None = None,
    ) -> Self:
        """`groups` names each image's patient. `reviewed` images teach, but are never scored."""
        images, labels = _listed(images), _values(labels)
        patients = [None] * len(images) if groups is None else _values(groups)
        _check_lengths(images, labels=labels, groups=patients, reviewed=reviewed)
        ordered_classes(labels)
        described = [
            item if patient is None else _of_patient(item, patient)
            for item, patient in zip(
                self.described(images, views_for(len(images))), patients, strict=True
            )
        ]
        teaching = self.teaching(described, labels)
        self._fitted = Fitted(teaching, self.new_head(teaching), reviewed)
        return self

    def predict(self, images: Iterable[Source]) -> list[Hashable]:
        """The best label for each image, however doubtful."""
        return [prediction.label for prediction in self.classify(images)]

    def predict_proba(self, images: Iterable[Source]) -> np.ndarray:
        """(images, classes), in the order of `classes_`."""
        rows = [list(prediction.probabilities.values()) for prediction in self.classify(images)]
        return np.array(rows).reshape(-1, len(self.classes_))

    def classify(self, images: Iterable[Source]) -> list[Prediction]:
        """Each image's label, and whether to believe it."""
        return [_raising(result) for result in self.stream(_listed(images))]

    def stream(self, images: Iterable[Source]) -> Iterator[Prediction | UnreadableError]:
        """`classify` in flat memory. An unreadable file yields its error, and the rest carry on."""
        fitted, results = self.fitted, self.describe(images)
        while chunk := list(islice(results, _CHUNK)):
            readable = [item for item in chunk if isinstance(item, Described)]
            predictions = iter(fitted.predictions(readable) if readable else ())
            yield from (next(predictions) if isinstance(i, Described) else i for i in chunk)

    def predict_with_base(self, images: Iterable[Source]) -> list[Hashable]:
        """The best of the user's classes and the checkpoint's base classes together."""
        head, classes = self.fitted.head_with_base, self.classes_
        descriptors = [item.descriptors[0] for item in self.described(_listed(images))]
        if not descriptors:
            return []
        best = head.scores_with_base(self.fitted.features(torch.stack(descriptors))).argmax(1)
        return [
            classes[i] if i < len(classes) else short_name(head.names[i]) for i in best.tolist()
        ]

    def explain(
        self,
        image: ImageLike,
        target: Hashable | None = None,
        rival: Hashable | None = None,
        frame: int = 0,
    ) -> Explanation:
        """Why `target`, the predicted class by default, rather than `rival` or all the others."""
        fitted, item = self.fitted, self.described([read_sample(image)])[0]
        maps = heatmaps(fitted, item, target, rival, frame)
        return with_foreground(maps, item.sample, frame, self.encoder.device)

    def heatmaps(
        self,
        image: ImageLike,
        target: Hashable | None = None,
        rival: Hashable | None = None,
        frame: int = 0,
    ) -> Heatmaps:
        """`explain`, without the wait for the foreground."""
        return heatmaps(self.fitted, self.described([read_sample(image)])[0], target, rival, frame)

    def self_check(
        self, images: Iterable[Source] | None = None, labels: Iterable[Hashable] | None = None
    ) -> SelfCheck:
        """Accuracy on the examples, each held out in turn; or on labelled test images.

        A test image that is also an example, or shows an example's patient, is not counted.
        """
        fitted = self.fitted
        if images is None:
            probabilities = (fitted.temperature * fitted.held_out).softmax(1).numpy()
            truth, groups = fitted.examples.labels.numpy(), fitted.examples.groups.numpy()
            return summarise(
                probabilities, truth, groups, fitted.classes, fitted.teaching.duplicates
            )
        images = _listed(images)
        truth = np.array(
            [fitted.column(label) for label in _values(() if labels is None else labels)]
        )
        _check_lengths(images, labels=truth)
        described = self.described(images)
        samples, patients = (
            [d.sample for d in described],
            {s.group for s in fitted.samples} - {None},
        )
        predictions = fitted.predictions(described)
        probabilities = np.array([list(p.probabilities.values()) for p in predictions])
        seen = [
            p.is_example or s.group in patients for p, s in zip(predictions, samples, strict=True)
        ]
        probabilities[seen] = np.nan
        return summarise(probabilities, truth, group_numbers(samples, []).numpy(), fitted.classes)

    def domain_distance(self) -> DomainDistance:
        """From the model's base classes; or from everyday photos, if the model keeps none."""
        judge = self if self.encoder.base else FewShotClassifier("residual", self.device)
        return judge._distance(judge.described(self.fitted.samples[:200]))

    def describe(
        self, images: Iterable[Source], views: int = 1
    ) -> Iterator[Described | UnreadableError]:
        """Descriptors, from the cache where they are in it."""
        return describe(images, self.encoder, self.store, views, self.region)

    def described(self, images: Iterable[Source], views: int = 1) -> list[Described]:
        """Like `describe`, but an unreadable file raises its error."""
        return [_raising(item) for item in self.describe(images, views)]

    def teaching(self, described: Sequence[Described], labels: Sequence[Hashable]) -> Teaching:
        ordered_classes(labels)
        return Teaching.of(self.encoder, self._choose_feature(described), described, labels)

    def new_head(self, teaching: Teaching) -> Head:
        name = self.head or self.encoder.head
        return make_head(name, self.encoder, teaching.feature, self.words, self.knowledge)

    def _choose_feature(self, described: Sequence[Described]) -> tuple[str, ...]:
        parts = self.encoder.widths
        if self.feature in (None, "auto"):
            distant = self.encoder.distant_feature
            return (
                distant if distant and self._distance(described).distant else self.encoder.feature
            )
        chosen = str(self.feature).split("+")
        if not set(chosen) <= set(parts):
            raise InputError(f"This model's features are {', '.join(parts)}; join some with +.")
        return tuple(part for part in parts if part in chosen)

    def _distance(self, described: Sequence[Described]) -> DomainDistance:
        return domain_distance(self.encoder, torch.stack([d.descriptors[0] for d in described]))


def views_for(examples: int) -> int:
    """How many views of each example to encode. Large projects need, and get, fewer."""
    return max(1, _MOST_VIEWS // max(examples, 1))


def _listed(images: Any) -> list[Source]:
    """One image is taken as a list of one."""
    still = isinstance(images, np.ndarray) and (
        images.ndim == 2 or images.shape[2:] in ((3,), (4,))
    )
    one = still or isinstance(images, str | os.PathLike | Image.Image | Sample)
    return list(images) if isinstance(images, Iterable) and not one else [images]


def _values(values: Any) -> list[Any]:
    """Plain Python values, also from NumPy, pandas and torch."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError("Labels and groups are lists, with one item for each image.")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _check_lengths(images: list[Source], **others: Any) -> None:
    if not images:
        raise InputError("No images were given.")
    for name, values in others.items():
        if values is not None and len(values) != len(images):
            raise InputError(f"There are {len(images)} images but {len(values)} {name}.")


def _of_patient(item: Described, patient: Hashable) -> Described:
    return replace(item, sample=replace(item.sample, group=patient_group(str(patient))))


def _raising(result: Any) -> Any:
    if isinstance(result, UnreadableError):
        raise result
    return result
