"""Proxy-A-Distance: how far the user's images are from those that a network was trained on."""

from dataclasses import dataclass

import torch
from torch import Tensor

from core.encoders.base import Encoder
from core.encoders.convnets import BLOCKS
from core.encoders.descriptors import select_parts

DISTANT_FROM = 1.7


@dataclass(frozen=True)
class DomainDistance:
    value: float  # 0: can't be told from the base domain; 2: always can

    @property
    def distant(self) -> bool:
        return self.value >= DISTANT_FROM


def domain_distance(encoder: Encoder, descriptors: Tensor) -> DomainDistance:
    """For an encoder that keeps a sample of its base domain.

    It goes by the first block, which sees style rather than subject.
    """
    assert encoder.base is not None
    own, base = (
        select_parts(rows, encoder.widths, BLOCKS[:1])
        for rows in (descriptors, encoder.base.descriptors)
    )
    return DomainDistance(proxy_a_distance(own, base, encoder.style_directions))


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
    own, hands = own[own[:, 0].argsort()], max(1, round(len(own) / 10))
    error = torch.stack([_error(own[start::hands], base) for start in range(hands)]).mean()
    return max(0.0, 2 * (1 - 2 * float(error)))


def _error(own: Tensor, base: Tensor) -> Tensor:
    distances = torch.cdist(own, own).fill_diagonal_(torch.inf)
    means = own[distances.topk(min(3, len(own) - 1), largest=False).indices].mean(1)
    midway = means.square().sum(1) / 2
    missed = ((own * means).sum(1) <= midway).float().mean()
    return (missed + (base @ means.T > midway).any(1).float().mean()) / 2
