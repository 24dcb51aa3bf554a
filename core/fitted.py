"""A fitted classifier: tensors and settings. It needs no examples, pixels or project to answer."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from core.assess.calibration import fit_temperature
from core.assess.neighbours import Neighbourhood
from core.assess.novelty import Familiarity
from core.assess.self_check import SelfCheck, summarise
from core.data.sample import Sample
from core.encoders.base import Encoder
from core.encoders.descriptors import select_parts
from core.encoders.pipeline import Described
from core.errors import InputError
from core.identity.cases import Identities
from core.labelled import LabelledSet, identities_of
from core.prediction import UNSURE_BELOW, Neighbour, Origin, Prediction
from core.stages.learner import Learner, Scorer
from core.stages.parts import Parts

_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Fitted:
    fingerprint: str  # of the encoder whose descriptors it takes
    classes: tuple[Hashable, ...]
    parts: Parts
    scorer: Scorer
    scorer_with_base: Scorer | None  # also knows a checkpoint's base classes
    temperature: float
    appearance: tuple[str, ...]  # the parts that `familiarity` goes by
    familiarity: Familiarity
    neighbourhood: Neighbourhood
    identities: Identities  # of the examples
    check: SelfCheck  # on the examples, each held out in turn
    judges_slices: bool  # no example was a clip or a stack, so volumes go slice by slice

    @classmethod
    def of(
        cls, encoder: Encoder, examples: LabelledSet, learner: Learner, origins: Sequence[Origin]
    ) -> "Fitted":
        support, identities = examples.support, examples.identities
        scorer, held_out, with_base = learner.fit(support), learner.held_out(support), None
        if learner.base is not None:
            with_base = scorer if scorer.head.base_names else learner.fit(support, with_base=True)
        # Reviewed images were picked for being doubtful, so they are no fair sample.
        held_out[torch.tensor([origin == "reviewed" for origin in origins])] = torch.nan
        temperature = fit_temperature(held_out, support.labels, scorer.head.temperature)
        check = summarise(
            (temperature * held_out).softmax(1).numpy(),
            support.labels.numpy(),
            identities.cases,
            examples.classes,
            identities.duplicates,
            origins,
        )
        return cls(
            encoder.fingerprint,
            examples.classes,
            examples.parts,
            scorer,
            with_base,
            temperature,
            encoder.appearance,
            Familiarity.of(examples.appearance, support.cases),
            Neighbourhood.of(support),
            identities,
            check,
            all(sample.frame_count == 1 for sample in examples.samples),
        )

    def is_volume(self, sample: Sample) -> bool:
        """Whether it is to be judged slice by slice."""
        return self.judges_slices and sample.load_slices is not None

    def logits(self, descriptors: Tensor) -> Tensor:
        """(queries, classes), from the encoder's whole descriptors."""
        return self.temperature * self.scorer(self.parts(descriptors))

    def place(self, described: Sequence[Described]) -> Tensor:
        return self.neighbourhood.place(self.parts(originals(described)))

    def column(self, label: Hashable) -> int:
        if label not in self.classes:
            raise InputError(f"There is no class called {label!r}.")
        return self.classes.index(label)

    def predictions(self, described: Sequence[Described]) -> list[Prediction]:
        descriptors = originals(described)
        appearance = select_parts(descriptors, self.parts.available, self.appearance)
        probabilities = self._probabilities(descriptors)
        similarities, nearest = self.neighbourhood.nearest(self.parts(descriptors), _NEIGHBOURS)
        rows = zip(
            described,
            probabilities.tolist(),
            probabilities.argmax(1).tolist(),
            nearest.tolist(),
            similarities.tolist(),
            self.familiarity.unfamiliar(appearance).tolist(),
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
                unsure=shares[best] < UNSURE_BELOW,
                unfamiliar=unfamiliar,
                is_example=self.identities.holds(item.sample, item.signature),
                frames=item.sample.frame_count,
            )
            for item, shares, best, indices, values, unfamiliar in rows
        ]

    def test(
        self, described: Sequence[Described], answers: Sequence[Prediction], truth: np.ndarray
    ) -> SelfCheck:
        """On images held back as a test. Those of an example's case are not counted."""
        tests = identities_of(described, self.identities.salt)
        cases, taught = self.identities.cases_beside(tests)
        probabilities = np.array([list(a.probabilities.values()) for a in answers], np.float32)
        probabilities[taught] = np.nan
        origins: list[Origin] = ["test"]
        return summarise(
            probabilities, truth, cases, self.classes, tests.duplicates, origins * len(truth)
        )

    def _probabilities(self, descriptors: Tensor) -> Tensor:
        # Row by row, since a matrix product's last digits depend on how many rows it has.
        return torch.cat([self.logits(row) for row in descriptors.split(1)]).softmax(1)


def originals(described: Sequence[Described]) -> Tensor:
    """(images, dimensions): each image's descriptor as it was given."""
    return torch.stack([item.descriptors[0] for item in described])
