"""The default head: class-balanced ridge regression, in closed form."""

import math

import torch
from torch import Tensor

from core.heads.base import Head, class_means
from core.heads.orientation import trusted
from core.heads.scaling import Scaling

_PENALTY = 0.5
_PENALTY_WITHOUT_VIEWS = 0.2
_VIEW_GAIN = 4.0  # exaggerates what the views change, so that the head learns to ignore it


class RidgeHead(Head):
    @property
    def temperature(self) -> float:
        """Scores shrink as classes are added."""
        return 0.7 + 7 * math.log(len(self.examples.names))

    def _fit(self) -> None:
        examples = trusted(self.examples)
        count, views, _ = examples.descriptors.shape
        labels, classes = examples.labels, len(examples.names)
        self.scaling = Scaling.of(examples, whiten=True)
        rows = self.scaling(examples.descriptors)
        centre = class_means(rows.mean(1), labels, classes).mean(0)  # normalising moved it
        means = rows.sub_(centre).mean(1)
        rows = rows.lerp_(means[:, None], 1 - _VIEW_GAIN).flatten(0, 1)
        penalty = _PENALTY * views if views > 1 else _PENALTY_WITHOUT_VIEWS
        importance = count / classes / examples.counts / penalty
        aims = torch.eye(classes) - 1 / classes
        self.weights = _solve(rows, labels.repeat_interleave(views), aims, importance)

        # Each example scores high for its own class partly by matching its own noise, which no
        # query shares. In a small class that part is larger, so it is taken out of the bias.
        middles = class_means(means, labels, classes)
        dual = views * importance[:, None] * (aims - middles @ self.weights)
        scatter = (means - middles[labels]).square().sum(1)
        pooled = scatter.sum() / max(count - classes, 1)
        noise = (labels.bincount(scatter) + pooled) / examples.counts  # its own, shrunk to pooled
        share = 0.5 + 0.45 / views  # views teach the head to ignore some of that noise
        inflation = share * noise[:, None] * dual
        self.bias = inflation.mean(0) - centre @ self.weights

    def scores(self, descriptors: Tensor) -> Tensor:
        return self.scaling(descriptors) @ self.weights + self.bias


def _solve(rows: Tensor, labels: Tensor, aims: Tensor, importance: Tensor) -> Tensor:
    """Minimises weighted squared error plus squared weights, in the smaller of two forms.

    `aims` and `importance` hold each class's targets and weight.
    """
    root = importance.sqrt()[labels, None]
    if len(rows) <= rows.shape[1]:
        dual = root * _solve_damped(root * (rows @ rows.T) * root.T, root * aims[labels])
        return (dual.T @ rows).T  # the quicker way round
    totals = (importance * labels.bincount())[:, None] * class_means(rows, labels, len(aims))
    rows = root * rows
    return _solve_damped(rows.T @ rows, totals.T @ aims)


def _solve_damped(gram: Tensor, right: Tensor) -> Tensor:
    gram.diagonal().add_(1)
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))
