"""The stages that learn from labels, in order: orientation, scaling and the head."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from core.encoders.checkpoints import BaseSet
from core.stages.heads.base import Head, LinearScores
from core.stages.heads.likeness import likeness
from core.stages.orientation import Orientation, orient, without_layout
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
    side_matters: bool | None = None  # None leaves it to the evidence

    def fit(self, support: SupportSet, with_base: bool = False) -> Scorer:
        if len(support.names) == 1:
            support = without_layout(support)
            scaling = Scaling.to_unit_length(support)
            head = likeness(replace(support, descriptors=scaling(support.descriptors)))
            return Scorer(Orientation(sum(support.widths)), scaling, head)
        orientation, support = orient(support, self.side_matters)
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
    """Masks of whole cases. Dealing them out class by class keeps the rest balanced.

    More folds than a class has cases would leave some classes whole, to the others' cost.
    """
    ranks = support.class_ranks[support.labels]
    order = (ranks * (support.cases.max() + 1) + support.cases).argsort()
    cases = list(dict.fromkeys(support.cases[order].tolist()))
    cases_per_class = torch.stack([support.labels, support.cases]).unique(dim=1)[0].bincount()
    count = min(most, len(cases), max(2, int(cases_per_class.max())))
    return [torch.isin(support.cases, torch.tensor(cases[i::count])) for i in range(count)]
