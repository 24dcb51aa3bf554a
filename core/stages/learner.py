"""The stages that learn from labels, in order: orientation, scaling and the head."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from core.encoders.checkpoints import BaseSet
from core.stages.heads.base import Head, LinearScores
from core.stages.orientation import Orientation, orient
from core.stages.scaling import Scaling
from core.stages.support import SupportSet


@dataclass(frozen=True)
class Scorer:
    """The fitted stages."""

    orientation: Orientation
    scaling: Scaling
    head: LinearScores

    def __call__(self, features: Tensor) -> Tensor:
        """(queries, dimensions) to (queries, classes); differentiable, and row by row."""
        scores = self.with_base(features)
        return scores[:, : scores.shape[1] - len(self.head.base_names)]

    def with_base(self, features: Tensor) -> Tensor:
        """With a further column for each of the head's `base_names`."""
        return self.head(self.scaling(self.orientation(features)))


@dataclass(frozen=True)
class Learner:
    head: Head
    base: BaseSet | None = None  # a checkpoint's classes, for a head that can learn beside them

    def fit(self, support: SupportSet, with_base: bool = False) -> Scorer:
        orientation, support = orient(support)
        scaling, base = self.head.scaling(support), None
        if self.base is not None and (with_base or self.head.needs_base(support)):
            base = replace(self.base, descriptors=scaling(orientation(self.base.descriptors)))
        scaled = replace(support, descriptors=scaling(support.descriptors))
        return Scorer(orientation, scaling, self.head.fit(scaled, base))

    def held_out(self, support: SupportSet) -> Tensor:
        """(examples, classes): each example's scores from stages that never saw its case.

        A row is NaN if its class has no example outside its case.
        """
        fewest = 5 if len(support.labels) <= 3000 else 3
        folds = max(fewest, 2000 // support.descriptors[..., 0].numel())  # a refit each
        scores = torch.full((len(support.labels), len(support.names)), torch.nan)
        for held in _folds(support, min(folds, self.head.most_folds)):
            present = support.labels[~held].unique()
            rows = (held & torch.isin(support.labels, present)).nonzero()[:, 0]
            if len(present) > 1 and len(rows):
                found = self.fit(support.take(~held).among(present))(support.originals[rows])
                scores[rows] = found.min(1, keepdim=True).values
                scores[rows[:, None], present] = found
        return scores


def _folds(support: SupportSet, most: int) -> list[Tensor]:
    """Masks of whole cases. Dealing them out class by class keeps the rest balanced."""
    order = (support.labels * (support.cases.max() + 1) + support.cases).argsort()
    cases = list(dict.fromkeys(support.cases[order].tolist()))
    count = min(most, len(cases))
    return [torch.isin(support.cases, torch.tensor(cases[i::count])) for i in range(count)]
