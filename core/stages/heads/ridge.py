"""The default head: class-balanced ridge regression, in closed form."""

import math

import torch
from torch import Tensor

from core.encoders.checkpoints import BaseSet
from core.stages.heads.base import Head, LinearScores
from core.stages.scaling import Scaling
from core.stages.support import SupportSet, class_means

_PENALTY = 0.15
_PENALTY_WITHOUT_VIEWS = 0.2
_VIEW_GAIN = 4.0  # exaggerates what the views change, so that the head learns to ignore it


class RidgeHead(Head):
    """docs/methods.md derives the bias."""

    def scaling(self, support: SupportSet) -> Scaling:
        return Scaling.of(support, whiten=True).emphasising(support)

    def fit(self, support: SupportSet, base: BaseSet | None) -> LinearScores:
        rows, labels, classes = support.descriptors, support.labels, len(support.names)
        count, views, _ = rows.shape
        centre = class_means(rows.mean(1), labels, classes).mean(0)  # normalising moved it
        rows = rows - centre
        means = rows.mean(1)
        rows = rows.lerp_(means[:, None], 1 - _VIEW_GAIN).flatten(0, 1)
        penalty = _PENALTY * views if views > 1 else _PENALTY_WITHOUT_VIEWS
        importance = count / classes / support.counts / penalty
        targets = torch.eye(classes) - 1 / classes
        weights = _solve(rows, labels.repeat_interleave(views), targets, importance)

        # Each example scores high for its own class partly by matching its own noise, which no
        # query shares. In a small class that part is larger, so it is taken out of the bias.
        middles = class_means(means, labels, classes)
        dual = views * importance[:, None] * (targets - middles @ weights)
        scatter = (means - middles[labels]).square().sum(1)
        pooled = scatter.sum() / max(count - classes, 1)
        noise = (labels.bincount(scatter) + pooled) / support.counts  # its own, shrunk to pooled
        share = 0.5 + 0.45 / views  # views teach the head to ignore some of that noise
        inflation = share * noise[:, None] * dual
        temperature = 0.6 + 6 * math.log(classes)  # scores shrink as classes are added
        return LinearScores(weights, inflation.mean(0) - centre @ weights, temperature)


def _solve(rows: Tensor, labels: Tensor, targets: Tensor, importance: Tensor) -> Tensor:
    """Minimises weighted squared error plus squared weights, in the smaller of two forms.

    `targets` and `importance` hold each class's targets and weight.
    """
    root = importance.sqrt()[labels, None]
    if len(rows) <= rows.shape[1]:
        dual = root * _solve_damped(root * (rows @ rows.T) * root.T, root * targets[labels])
        return (dual.T @ rows).T  # the quicker way round
    totals = (importance * labels.bincount())[:, None] * class_means(rows, labels, len(targets))
    rows = root * rows
    return _solve_damped(rows.T @ rows, totals.T @ targets)


def _solve_damped(gram: Tensor, right: Tensor) -> Tensor:
    gram.diagonal().add_(1)
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))
