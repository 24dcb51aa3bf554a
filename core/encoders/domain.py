"""Proxy-A-Distance: how far the user's images are from those that a network was trained on."""

from dataclasses import dataclass

import torch
from torch import Tensor

DISTANT_FROM = 1.7


@dataclass(frozen=True)
class DomainDistance:
    value: float  # 0: can't be told from the base domain; 2: always can

    @property
    def told_apart(self) -> float:
        """The share of images that the test puts in the right set. Guessing gets a half."""
        return 0.5 + self.value / 4

    @property
    def distant(self) -> bool:
        return self.value >= DISTANT_FROM


def proxy_a_distance(own: Tensor, base: Tensor, count: int) -> float:
    """2(1 - 2e), where e is the balanced leave-one-out error of telling the two sets apart.

    With all its freedom, a linear classifier tells any ten pictures of two birds from the base
    set, as it would any two base classes; yet one plane can't enclose two unlike tissues. So we
    look only along the base domain's `count` main directions, and use a linear discriminant for
    each example's neighbourhood. Examples are taken ten at a time, so their number doesn't matter.
    """
    centre = base.mean(0)
    variances, directions = torch.linalg.eigh(torch.cov(base.T))
    whiten = directions[:, -count:] / variances[-count:].clamp_min(1e-10).sqrt()
    own, base = (own - centre) @ whiten, (base - centre) @ whiten
    own, batches = own[own[:, 0].argsort()], max(1, round(len(own) / 10))
    error = torch.stack([_error(own[start::batches], base) for start in range(batches)]).mean()
    return max(0.0, 2 * (1 - 2 * float(error)))


def _error(own: Tensor, base: Tensor) -> Tensor:
    distances = torch.cdist(own, own).fill_diagonal_(torch.inf)
    means = own[distances.topk(min(3, len(own) - 1), largest=False).indices].mean(1)
    midway = means.square().sum(1) / 2
    missed = ((own * means).sum(1) <= midway).float().mean()
    return (missed + (base @ means.T > midway).any(1).float().mean()) / 2
