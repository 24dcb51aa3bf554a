"""The third stage: putting a descriptor's parts on an equal footing."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from core.stages.support import SupportSet, class_means

_NOISE_FLOOR = 0.3  # as a share of the part's mean
_EMPHASIS, _MOST_EMPHASIS = 1.5, 3.0


@dataclass(frozen=True)
class Scaling:
    """Centres on the mean of the class means, divides each part by its spread, and normalises."""

    centre: Tensor
    scale: Tensor

    @classmethod
    def of(cls, support: SupportSet, whiten: bool = False) -> Scaling:
        """To `whiten` is to play down, within each part, the columns that views change most."""
        rows, widths = support.descriptors, support.widths
        means = rows.mean(1)
        centre = class_means(means, support.labels, len(support.names)).mean(0)
        noise = (rows - means[:, None]).square_().flatten(0, 1).mean(0)
        variance = noise + (means - centre).square_().mean(0)
        gain = torch.ones_like(noise)
        if whiten:
            gain /= 1 + noise / (_NOISE_FLOOR * _part_means(noise, widths) + 1e-12)
        # A part's length is its weight: 1, unless the encoder chose otherwise.
        length = _part_means(variance + centre.square(), widths)
        spread = _part_means(gain * variance, widths).clamp_min(1e-9)
        return cls(centre, (gain * length / spread).sqrt())

    @classmethod
    def to_unit_length(cls, support: SupportSet) -> Scaling:
        """Normalises, and nothing more."""
        columns = support.descriptors.shape[2]
        return cls(torch.zeros(columns), torch.ones(columns))

    def emphasising(self, support: SupportSet) -> Scaling:
        """Weighs each part by how far apart it puts the classes, beside their own scatter."""
        if len(support.labels) == len(support.names):
            return self
        rows = (support.descriptors.mean(1) - self.centre) * self.scale
        means = class_means(rows, support.labels, len(support.names))
        between = _part_means(means.square().mean(0), support.widths)
        within = _part_means((rows - means[support.labels]).square().mean(0), support.widths)
        # The floor keeps copies, which have no scatter, from deciding it.
        merit = ((between + 1e-12) / (within + 0.02 * between + 1e-12)).log()
        gain = (_EMPHASIS * (merit - merit.mean())).exp()
        return Scaling(self.centre, self.scale * gain.clamp(1 / _MOST_EMPHASIS, _MOST_EMPHASIS))

    def __call__(self, features: Tensor) -> Tensor:
        return normalize((features - self.centre).mul_(self.scale), dim=-1)


def _part_means(columns: Tensor, widths: tuple[int, ...]) -> Tensor:
    """For each column, the mean over its part."""
    return torch.cat([part.mean().expand(len(part)) for part in columns.split(widths)])
