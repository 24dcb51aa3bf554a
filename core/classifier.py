"""The classifier: it checks what it is given, and joins an encoder to the stages."""

from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from core.answering import Judged
from core.arguments import (
    check_count,
    check_lengths,
    image_list,
    labels_by_index,
    name_of,
    ordered_classes,
    value_list,
)
from core.assess.self_check import SelfCheck
from core.assess.shortcut import find_shortcut
from core.classifier_file import SavedClassifier, read_classifier, write_classifier
from core.configured import Configured
from core.data.reading import ImageLike, PathLike
from core.data.sample import Region, Sample
from core.encoders.domain import DomainDistance
from core.encoders.imagenet_names import short_name
from core.encoders.pipeline import Described, Source
from core.errors import InputError, ModelError, UnreadableError, raising
from core.explain.explanation import Explanation, Heatmaps, heatmaps, with_foreground
from core.fitted import Fitted, originals
from core.fitting import fit_examples, with_shortcut
from core.identity.cases import case_names, first_spellings
from core.labelled import LabelledSet
from core.prediction import Origin, Prediction
from core.progress import Step
from core.surveying.next_labels import next_labels
from core.surveying.suggestions import candidates
from core.surveying.survey import Member, Survey, survey_of
from core.volumes.judging import judge_each, judge_volume, to_explain

_MOST_VIEWS = 600  # over all examples


class Classifier(Configured):
    """`FewShotClassifier` without scikit-learn, whose import the page and the shell can spare."""

    _fitted: Fitted | None = None
    _examples: LabelledSet | None = None  # absent once saved or pickled
    _unfitted_error: type[InputError] = InputError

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
        self._fitted = self._fitted.under(self.cautions)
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
        described = list(self._grouped(images, groups, views_for(len(images))))
        examples = self.labelled(described, labels)
        given: list[Origin] = ["given"]
        learner, origins = self.learner(examples.parts), origins or given * len(images)
        fitted = fit_examples(self.encoder, examples, learner, origins).under(self.cautions)
        # The rim of an object's box holds the object itself, and never a letter or a ruler.
        has_rim = self.encoder.patches and not all(s.is_object for s in examples.samples)
        if has_rim and (shortcut := find_shortcut(examples, self._patches)):
            boxed = (replace(s, region=s.region.narrowed(shortcut.box)) for s in examples.samples)
            found = zip(self.describe(boxed, views_for(len(images))), described, strict=True)
            # One whose picture has been damaged since it was encoded teaches as it is.
            rows = torch.stack(
                [(a if isinstance(a, Described) else b).descriptors for a, b in found]
            )
            support = replace(examples.support, descriptors=examples.parts(rows))
            fitted = with_shortcut(fitted, shortcut, support, learner)
        return self.holding(fitted, examples)

    def holding(self, fitted: Fitted, examples: LabelledSet | None = None) -> Self:
        self._fitted, self._examples = fitted, examples
        return self

    def predict(self, images: Iterable[Source]) -> list[Hashable]:
        """The best label for each image, however doubtful."""
        return [prediction.label for prediction in self._each(images)]

    def predict_proba(self, images: Iterable[Source]) -> np.ndarray:
        """(images, classes), with the classes sorted."""
        rows = [list(prediction.probabilities.values()) for prediction in self._each(images)]
        return np.array(rows).reshape(-1, len(self.fitted.classes))

    def classify(self, images: Iterable[Source]) -> list[Prediction]:
        """Each image's label, and whether to believe it, given the whole batch."""
        return self.survey(images).predictions

    def survey(
        self,
        images: Iterable[Source],
        groups: Iterable[Hashable] | None = None,
        checked: Mapping[int, Hashable] | None = None,
    ) -> Survey:
        """What the batch shows: its classes' shares, another source, an untaught or rare class.

        `checked` has a person's labels, by index, for images that `to_check` gave.
        """
        fitted, images = self.fitted, image_list(images)
        groups = None if groups is None else value_list(groups)
        labels = labels_by_index({} if checked is None else checked, len(images), fitted.classes)
        described = self._grouped(images, groups, whole_stacks=not fitted.judges_slices)
        judged, names = list(map(raising, self.judge(described))), list(map(name_of, images))
        cases = first_spellings(groups or ()) or case_names([j.case_ids for j in judged], names)
        return survey_of(fitted, list(map(Member, judged, names, repeat(None), cases, labels)))

    def suggest(self, images: Iterable[Source], count: int) -> list[int]:
        """The indices of the images to label next, the most useful first. It needs no `fit`."""
        check_count(count, "suggest")
        images, fitted = image_list(images), self._fitted and self.fitted
        rows = candidates(len(images), count)
        described = self.described(images[row] for row in rows)
        return [rows[n] for n in next_labels(self, fitted, self._examples, described, count)]

    def stream(self, images: Iterable[Source]) -> Iterator[Prediction | UnreadableError]:
        """One by one in flat memory, so without the doubts that only a batch can raise.

        An unreadable file yields its error, and the rest carry on.
        """
        return (
            one.prediction if isinstance(one, Judged) else one for one in self.judge_images(images)
        )

    def judge(
        self, described: Iterable[Described | UnreadableError]
    ) -> Iterator[Judged | UnreadableError]:
        return judge_each(described, self.fitted, self.describe)

    def judge_volume(self, volume: Sample) -> Generator[Step, None, Judged]:
        """For one that `fitted.is_volume`, with steps to watch."""
        return judge_volume(volume, self.fitted, self.describe)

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
        return with_foreground(maps, frame, self.encoder.device)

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
        tests = list(self._grouped(images, groups))
        return fitted.test(
            tests, [raising(one).prediction for one in self.judge(tests)], np.array(truth)
        )

    def domain_distance(self) -> DomainDistance:
        """From the model's base classes; or from everyday photos, if the model keeps none."""
        judge = self if self.encoder.base else Classifier("residual", self.device)
        results = list(judge.describe(self.examples.samples[:200]))
        readable = [item for item in results if isinstance(item, Described)]
        distance = judge.encoder.domain_distance(
            originals(readable if len(readable) > 1 else list(map(raising, results)))
        )
        assert distance is not None
        return distance

    def save(self, path: PathLike) -> None:
        """One file, with no pixels, file names or patients, for `load_classifier`."""
        write_classifier(Path(path), self.saved())

    def saved(self) -> SavedClassifier:
        head, region = self.head or self.encoder.head, self.region or Region()
        return SavedClassifier(str(self.model), head, region, self.fitted, self.read_options)

    @classmethod
    def load(cls, path: PathLike, model: str | Path | None = None, **options: Any) -> Self:
        """`model` says where the checkpoint that it was fitted with is now."""
        return cls.of(read_classifier(Path(path)), model, **options)

    @classmethod
    def of(cls, saved: SavedClassifier, model: str | Path | None = None, **options: Any) -> Self:
        feature = "+".join(saved.fitted.parts.names)
        own: dict[str, Any] = {"head": saved.head, "feature": feature, "region": saved.region}
        own |= asdict(saved.options) | vars(saved.fitted.cautions)
        return cls(model or saved.model, **(own | options)).holding(saved.fitted)

    def _each(self, images: Iterable[Source]) -> list[Prediction]:
        """For labels and probabilities, which need no second look without a shortcut's mark."""
        fitted = self.fitted.under(replace(self.cautions, accept_shortcut=True))
        described = self.describe(image_list(images), whole_stacks=not fitted.judges_slices)
        return [raising(one).prediction for one in judge_each(described, fitted, self.describe)]

    def judge_images(self, images: Iterable[Source]) -> Iterator[Judged | UnreadableError]:
        return self.judge(self.describe(images, whole_stacks=not self.fitted.judges_slices))

    def _shown(
        self, item: Described, target: Hashable | None = None, frame: int | None = None
    ) -> tuple[Described, Hashable | None, int]:
        return to_explain(item, target, frame, self.fitted, self.describe)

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
