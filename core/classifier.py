"""The classifier: it checks what it is given, and joins an encoder to the stages."""

from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from core.arguments import check_lengths, image_list, ordered_classes, value_list
from core.assess.self_check import SelfCheck
from core.classifier_file import SavedClassifier, read_classifier, write_classifier
from core.data.decoded import Pages, ReadOptions
from core.data.reading import ImageLike, PathLike
from core.data.sample import Region, Sample
from core.devices import choose_device
from core.encoders.base import Encoder
from core.encoders.cache import SHARED_STORE, DescriptorStore
from core.encoders.domain import DomainDistance
from core.encoders.imagenet_names import short_name
from core.encoders.pipeline import Described, Source, describe
from core.errors import InputError, ModelError, UnreadableError
from core.explain.explanation import Explanation, Heatmaps, heatmaps, with_foreground
from core.fitted import Fitted, originals
from core.identity.case_ids import case_ids, salted
from core.labelled import LabelledSet
from core.prediction import Origin, Prediction
from core.progress import Step
from core.registry import load_encoder, make_head
from core.stages.heads.knowledge import KnowledgeSettings
from core.stages.learner import Learner
from core.stages.parts import Parts
from core.volumes.judging import answer_each, judge_volume, to_explain

_MOST_VIEWS = 600  # over all examples


class Classifier:
    """`FewShotClassifier` without scikit-learn, whose import the page and the shell can spare."""

    _fitted: Fitted | None = None
    _examples: LabelledSet | None = None  # absent once saved or pickled
    _loaded: tuple[tuple[Any, Any], Encoder] | None = None
    _unfitted_error: type[InputError] = InputError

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
        pages: Pages | None = None,
        window: str | None = None,
        store: DescriptorStore | None = None,
    ) -> None:
        self.model, self.device, self.head, self.feature = model, device, head, feature
        self.words, self.knowledge, self.region, self.store = words, knowledge, region, store
        self.pages, self.window = pages, window

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.pages, self.window)

    @property
    def encoder(self) -> Encoder:
        wanted = self.model, self.device
        if self._loaded is None or self._loaded[0] != wanted:
            self._loaded = wanted, load_encoder(self.model, choose_device(str(self.device)))
        return self._loaded[1]

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise self._unfitted_error(
                "The classifier has no examples yet. Call fit(images, labels) first."
            )
        if self._fitted.fingerprint != self.encoder.fingerprint:
            raise ModelError(
                f"This classifier was fitted with other weights or another recipe than "
                f"{Path(self.model).name} has here. Fit it again, or use the model that it had."
            )
        return self._fitted

    @property
    def has_examples(self) -> bool:
        return self._examples is not None

    @property
    def examples(self) -> LabelledSet:
        if self._examples is None:
            _ = self.fitted
            raise InputError("That needs the examples, which a saved classifier does not hold.")
        return self._examples

    @torch.inference_mode(False)  # tensors made in that mode could never give a heatmap
    def fit(
        self,
        images: Iterable[Source],
        labels: Iterable[Hashable],
        groups: Iterable[Hashable] | None = None,
        *,
        origins: Sequence[Origin] | None = None,
    ) -> Self:
        """`groups` names each image's patient. `origins` says how each label came to be."""
        images, labels = image_list(images), value_list(labels)
        check_lengths(images, labels=labels, origins=origins)
        ordered_classes(labels)
        examples = self.labelled(self._grouped(images, groups, views_for(len(images))), labels)
        given: list[Origin] = ["given"]
        learner, origins = self.learner(examples.parts), origins or given * len(images)
        self._fitted, self._examples = Fitted.of(self.encoder, examples, learner, origins), examples
        return self

    def predict(self, images: Iterable[Source]) -> list[Hashable]:
        """The best label for each image, however doubtful."""
        return [prediction.label for prediction in self.classify(images)]

    def predict_proba(self, images: Iterable[Source]) -> np.ndarray:
        """(images, classes), with the classes sorted."""
        rows = [list(prediction.probabilities.values()) for prediction in self.classify(images)]
        return np.array(rows).reshape(-1, len(self.fitted.classes))

    def classify(self, images: Iterable[Source]) -> list[Prediction]:
        """Each image's label, and whether to believe it."""
        return [_raising(result) for result in self.stream(image_list(images))]

    def stream(self, images: Iterable[Source]) -> Iterator[Prediction | UnreadableError]:
        """`classify` in flat memory. An unreadable file yields its error, and the rest carry on."""
        return self.answers(self.describe(images, whole_stacks=not self.fitted.judges_slices))

    def answers(
        self, described: Iterable[Described | UnreadableError]
    ) -> Iterator[Prediction | UnreadableError]:
        return answer_each(described, self.fitted, self.described)

    def judge_volume(self, volume: Sample) -> Generator[Step, None, Prediction]:
        """For one that `fitted.is_volume`, with steps to watch."""
        return judge_volume(volume, self.fitted, self.described)

    def predict_with_base(self, images: Iterable[Source]) -> list[Hashable]:
        """The best of the user's classes and the checkpoint's base classes together."""
        fitted = self.fitted
        if (scorer := fitted.scorer_with_base) is None:
            raise InputError("Base classes need the knowledge head on residual or three-stream.")
        if not (described := [self._shown(item)[0] for item in self.described(image_list(images))]):
            return []
        names = [*fitted.classes, *map(short_name, scorer.head.base_names)]
        return [names[i] for i in scorer.with_base(fitted.parts(originals(described))).argmax(1)]

    def explain(
        self,
        image: ImageLike,
        target: Hashable | None = None,
        rival: Hashable | None = None,
        frame: int | None = None,
    ) -> Explanation:
        """Why `target`, the predicted class by default, rather than `rival` or all the others.

        For a volume that is judged slice by slice, `frame` counts its slices from 0, and is by
        default the one that best shows the volume's answer.
        """
        item, target, frame = self._shown(self.described([image])[0], target, frame)
        maps = heatmaps(self.encoder, self.fitted, item, target, rival, frame)
        return with_foreground(maps, item.sample, frame, self.encoder.device)

    def heatmaps(
        self,
        image: ImageLike,
        target: Hashable | None = None,
        rival: Hashable | None = None,
        frame: int | None = None,
    ) -> Heatmaps:
        """`explain`, without the wait for the foreground."""
        item, target, frame = self._shown(self.described([image])[0], target, frame)
        return heatmaps(self.encoder, self.fitted, item, target, rival, frame)

    def self_check(
        self,
        images: Iterable[Source] | None = None,
        labels: Iterable[Hashable] | None = None,
        groups: Iterable[Hashable] | None = None,
    ) -> SelfCheck:
        """Accuracy on the examples, each held out in turn; or on labelled test images.

        A test image that is a copy of an example, or shows an example's patient, is not counted.
        """
        fitted = self.fitted
        if images is None:
            return fitted.check
        images = image_list(images)
        truth = [fitted.column(label) for label in value_list(() if labels is None else labels)]
        check_lengths(images, labels=truth)
        tests = self._grouped(images, groups)
        return fitted.test(tests, list(map(_raising, self.answers(tests))), np.array(truth))

    def domain_distance(self) -> DomainDistance:
        """From the model's base classes; or from everyday photos, if the model keeps none."""
        judge = self if self.encoder.base else Classifier("residual", self.device)
        results = list(judge.describe(self.examples.samples[:200]))
        readable = [item for item in results if isinstance(item, Described)]
        distance = judge.encoder.domain_distance(
            originals(readable if len(readable) > 1 else list(map(_raising, results)))
        )
        assert distance is not None
        return distance

    def save(self, path: PathLike) -> None:
        """One file, with no pixels, file names or patients, for `load_classifier`."""
        head, region = self.head or self.encoder.head, self.region or Region()
        saved = SavedClassifier(str(self.model), head, region, self.fitted, self.read_options)
        write_classifier(Path(path), saved)

    @classmethod
    def load(cls, path: PathLike, model: str | Path | None = None, **options: Any) -> Self:
        """`model` says where the checkpoint that it was fitted with is now."""
        saved = read_classifier(Path(path))
        feature = "+".join(saved.fitted.parts.names)
        own: dict[str, Any] = {"head": saved.head, "feature": feature, "region": saved.region}
        classifier = cls(model or saved.model, **own, **(asdict(saved.options) | options))
        classifier._fitted = saved.fitted
        return classifier

    def describe(
        self, images: Iterable[Source], views: int = 1, *, whole_stacks: bool = True
    ) -> Iterator[Described | UnreadableError]:
        """Descriptors, from the cache where they are in it."""
        store, region = self.store or SHARED_STORE, self.region or Region()
        return describe(images, self.encoder, store, views, region, self.read_options, whole_stacks)

    def described(self, images: Iterable[Source], views: int = 1) -> list[Described]:
        """Like `describe`, but an unreadable file raises its error."""
        return [_raising(item) for item in self.describe(images, views)]

    def labelled(self, described: Sequence[Described], labels: Sequence[Hashable]) -> LabelledSet:
        return LabelledSet.of(self.encoder, self.feature, described, labels)

    def learner(self, parts: Parts) -> Learner:
        head = make_head(self.head or self.encoder.head, words=self.words, knowledge=self.knowledge)
        base = self.encoder.base if head.takes_base else None
        return Learner(head, base and replace(base, descriptors=parts(base.descriptors)))

    def _shown(
        self, item: Described, target: Hashable | None = None, frame: int | None = None
    ) -> tuple[Described, Hashable | None, int]:
        return to_explain(item, target, frame, self.fitted, self.described)

    def _grouped(
        self, images: list[Source], groups: Iterable[Hashable] | None, views: int = 1
    ) -> list[Described]:
        """A caller's group joins the ids in the file's header, and never replaces them."""
        patients = [None] * len(images) if groups is None else value_list(groups)
        check_lengths(images, groups=patients)
        grouped = []
        for item, patient in zip(self.described(images, views), patients, strict=True):
            sample, ids = item.sample, case_ids(patient)
            ids = sample.case_ids | (salted(ids, sample.salt) if sample.salt else ids)
            grouped.append(replace(item, sample=replace(sample, case_ids=ids)))
        return grouped

    def __getstate__(self) -> dict[str, Any]:
        """Neither the network nor the examples' pixels are pickled."""
        return vars(self) | {"store": None, "_loaded": None, "_examples": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if torch.is_inference_mode_enabled():  # tensors made in it could never give a heatmap
            with torch.inference_mode(False):
                state = deepcopy(state)
        vars(self).update(state)

    def __deepcopy__(self, memo: object) -> Self:
        """All that it holds is frozen, or is a cache, so a copy can share it."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


def views_for(examples: int) -> int:
    """How many views of each example to encode. Large projects need, and get, fewer."""
    return max(1, _MOST_VIEWS // max(examples, 1))


def _raising(result: Any) -> Any:
    if isinstance(result, UnreadableError):
        raise result
    return result
