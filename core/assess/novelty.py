"""Noticing images that are unlike every example."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Familiarity:
    examples: Tensor  # (examples, dimensions), not centred: centring hides how far off an image is
    reach: float

    @classmethod
    def of(cls, examples: Tensor, cases: Tensor) -> Familiarity:
        """The reach is a multiple of the usual gap from an example to the nearest unrelated one."""
        distances = torch.cdist(examples, examples)
        if len(cases.unique()) > 1:
            distances[cases[:, None] == cases] = torch.inf
        gaps = distances.fill_diagonal_(torch.inf).amin(1)
        # Few examples give a noisy estimate, which needs more room.
        return cls(examples, float(gaps.mean()) * (1.35 + 1.5 / len(gaps)))

    def strangeness(self, queries: Tensor) -> Tensor:
        """Above 1 for those that are unlike every example."""
        return torch.cdist(queries, self.examples).amin(1) / (self.reach + 1e-3)
