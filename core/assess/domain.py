"""Proxy-A-Distance: how far the user's images are from those that a network was trained on."""

from dataclasses import dataclass

import torch
from torch import Tensor

from core.encoders.base import Encoder
from core.encoders.convnets import BLOCKS
from core.encoders.descriptors import select_parts

DISTANT_FROM = 1.3
_DIRECTIONS = 4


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
    return DomainDistance(proxy_a_distance(own, base))


def proxy_a_distance(own: Tensor, base: Tensor) -> float:
    """2(1 - 2e), where e is the balanced leave-one-out error of telling the two sets apart.

    With all its freedom, a linear classifier tells any ten pictures of two birds from the base
    set, as it would any two base classes. So it sees only the few directions in which the base
    domain varies most, and is a linear discriminant with the base domain's covariance.
    """
    centre = base.mean(0)
    variances, directions = torch.linalg.eigh(torch.cov(base.T))
    whiten = directions[:, -_DIRECTIONS:] / variances[-_DIRECTIONS:].clamp_min(1e-10).sqrt()
    own, base = (own - centre) @ whiten, (base - centre) @ whiten
    means = (own.sum(0) - own) / max(len(own) - 1, 1)
    midway = means.square().sum(1) / 2
    missed = ((own * means).sum(1) <= midway).float().mean()
    false_alarms = (base @ means.T > midway).float().mean()
    return max(0.0, 2 * (1 - float(missed + false_alarms)))
