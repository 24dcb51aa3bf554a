"""Putting a descriptor's parts on an equal footing."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from core.heads.base import Examples, class_means


@dataclass(frozen=True)
class Scaling:
    """Centres on the mean of the class means, divides each part by its spread, and normalises."""

    centre: Tensor
    scale: Tensor

    @classmethod
    def of(cls, examples: Examples) -> "Scaling":
        rows = examples.descriptors
        centre = class_means(rows.mean(1), examples.labels, len(examples.names)).mean(0)
        variance = (rows - centre).square_().flatten(0, 1).mean(0)
        spread, offset = (
            torch.stack([part.sum() for part in squares.split(examples.widths)])
            for squares in (variance, centre.square())
        )
        # A part's length is its weight: 1, unless the encoder chose otherwise.
        scale = (spread + offset).sqrt() / spread.sqrt().clamp_min(1e-3)
        return cls(
            centre, torch.cat([s.expand(w) for s, w in zip(scale, examples.widths, strict=True)])
        )

    def __call__(self, descriptors: Tensor) -> Tensor:
        """Columns past those fitted, which the head chose to leave out, are dropped."""
        scaled = (descriptors[..., : len(self.centre)] - self.centre).mul_(self.scale)
        return normalize(scaled, dim=-1)
