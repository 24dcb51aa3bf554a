"""A fitted classifier: tensors and settings. It needs no examples, pixels or project to answer."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from core.assess.neighbours import Neighbourhood
from core.assess.novelty import Familiarity
from core.assess.safety_net import SafetyNet
from core.assess.self_check import SelfCheck, summarise
from core.cautions import Cautions
from core.data.sample import Sample
from core.encoders.descriptors import select_parts
from core.encoders.pipeline import Described
from core.errors import InputError
from core.identity.cases import Identities
from core.labelled import identities_of
from core.prediction import UNSURE_BELOW, Neighbour, Origin, Prediction, Reason
from core.stages.learner import Scorer
from core.stages.parts import Parts

_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Fitted:
    fingerprint: str  # of the encoder whose descriptors it takes
    classes: tuple[Hashable, ...]
    parts: Parts
    scorer: Scorer
    scorer_with_base: Scorer | None  # also knows a checkpoint's base classes
    scorer_without_cue: Scorer | None  # sees only the shortcut's box, and gives logits
    temperature: float
    appearance: tuple[str, ...]  # the parts that `familiarity` goes by
    familiarity: Familiarity
    neighbourhood: Neighbourhood
    identities: Identities  # of the examples
    check: SelfCheck  # on the examples, each held out in turn
    judges_slices: bool  # no example was a clip or a stack, so volumes go slice by slice
    cautions: Cautions

    def under(self, cautions: Cautions) -> Fitted:
        if cautions == self.cautions:
            return self
        if (label := cautions.must_not_miss) is not None:  # as its own, plain, value
            cautions = replace(cautions, must_not_miss=self.classes[self.column(label)])
        check = replace(self.check, shortcut_accepted=cautions.accept_shortcut)
        return replace(self, cautions=cautions, check=check)

    @cached_property
    def safety_net(self) -> SafetyNet | None:
        if (label := self.cautions.must_not_miss) is None or len(self.classes) == 1:
            return None
        return SafetyNet.of(self.check, self.column(label), self.cautions.sensitivity)

    def is_volume(self, sample: Sample) -> bool:
        """Whether it is to be judged slice by slice."""
        return self.judges_slices and sample.load_slices is not None

    def logits(self, descriptors: Tensor) -> Tensor:
        """(queries, classes), from the encoder's whole descriptors."""
        return self.temperature * self.scorer(self.parts(descriptors))

    def probabilities(self, descriptors: Tensor) -> Tensor:
        """With one class, how like its examples each image is."""
        # Row by row, since a matrix product's last digits depend on how many rows it has.
        logits = self.temperature * torch.cat(
            list(map(self.scorer, self.parts(descriptors).split(1)))
        )
        return logits.softmax(1) if len(self.classes) > 1 else logits.sigmoid()

    def probabilities_without_cue(self, descriptors: Tensor) -> Tensor:
        assert self.scorer_without_cue is not None
        return self.scorer_without_cue(self.parts(descriptors)).softmax(1)

    def strangeness(self, descriptors: Tensor) -> Tensor:
        appearance = select_parts(descriptors, self.parts.available, self.appearance)
        return self.familiarity.strangeness(appearance)

    def place(self, described: Sequence[Described]) -> Tensor:
        return self.neighbourhood.place(self.parts(originals(described)))

    def column(self, label: Hashable) -> int:
        if label not in self.classes:
            raise InputError(f"There is no class called {label!r}.")
        return self.classes.index(label)

    def predictions(self, described: Sequence[Described]) -> list[Prediction]:
        """From the descriptors alone. `core.answering` adds the doubts that need more."""
        descriptors = originals(described)
        probabilities = self.probabilities(descriptors)
        unlike = self.strangeness(descriptors) > 1
        if len(self.classes) == 1:
            unlike |= probabilities[:, 0] < 1 - UNSURE_BELOW
        similarities, nearest = self.neighbourhood.nearest(self.parts(descriptors), _NEIGHBOURS)
        rows = zip(
            described,
            probabilities.tolist(),
            probabilities.argmax(1).tolist(),
            nearest.tolist(),
            similarities.tolist(),
            unlike.tolist(),
            strict=True,
        )
        return [
            Prediction(
                label=self.classes[best],
                confidence=shares[best],
                probabilities=dict(zip(self.classes, shares, strict=True)),
                neighbours=tuple(
                    Neighbour(index, self.classes[self.check.labels[index]], round(value, 3))
                    for index, value in zip(indices, values, strict=True)
                ),
                unsure=False,
                unfamiliar=unfamiliar,
                is_example=self.identities.holds(item.sample, item.signature),
                frames=item.sample.frame_count,
            ).doubted(self.doubt(best, shares[best], shares))
            for item, shares, best, indices, values, unfamiliar in rows
        ]

    def doubt(self, best: int, confidence: float, shares: Sequence[float]) -> Reason:
        """`shares` are the probabilities to hold against a class that must not be missed."""
        if (net := self.safety_net) and best != net.column and shares[net.column] >= net.threshold:
            return "must not miss"
        if self.classes[best] in self.check.unclear_sides:
            return "side unclear"
        return "low confidence" if confidence < UNSURE_BELOW else ""

    def test(
        self, described: Sequence[Described], answers: Sequence[Prediction], truth: np.ndarray
    ) -> SelfCheck:
        """On images held back as a test. Those of an example's case are not counted."""
        tests = identities_of(described, self.identities.salt)
        cases, taught = self.identities.cases_beside(tests)
        probabilities = np.array([list(a.probabilities.values()) for a in answers], np.float32)
        probabilities[taught] = np.nan
        origins: list[Origin] = ["test"]
        check = summarise(
            probabilities, truth, cases, self.classes, tests.duplicates, origins * len(truth)
        )
        # Tests from the examples' own source may well carry the same mark.
        own = self.check
        return replace(check, shortcut=own.shortcut, shortcut_accepted=own.shortcut_accepted)


def originals(described: Sequence[Described]) -> Tensor:
    """(images, dimensions): each image's descriptor as it was given."""
    return torch.stack([item.descriptors[0] for item in described])
