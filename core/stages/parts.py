"""The first stage: which of a descriptor's parts count, and how much."""

from dataclasses import dataclass

import torch
from torch import Tensor

from core.encoders.base import Encoder
from core.encoders.descriptors import LAYOUT, select_parts
from core.errors import InputError


@dataclass(frozen=True)
class Parts:
    available: dict[str, int]  # the width of each of the descriptor's parts
    weights: dict[str, float]  # of those chosen, in the descriptor's order

    @classmethod
    def choose(cls, encoder: Encoder, feature: str | None, descriptors: Tensor) -> Parts:
        """Those that `feature` joins with +; or the encoder's choice for these descriptors."""
        if feature in (None, "auto"):
            names = encoder.default_parts(descriptors)
        else:
            chosen = str(feature).split("+")
            if not set(chosen) <= set(encoder.widths):
                offered = ", ".join(encoder.widths)
                raise InputError(f"This model's features are {offered}; join some with +.")
            names = tuple(part for part in encoder.widths if part in chosen)
        return cls(encoder.widths, {name: encoder.part_weight(name) for name in names})

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.weights)

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(self.available[name] for name in self.weights)

    @property
    def has_layout(self) -> bool:
        return len(self.weights) > 1 and self.names[-1] == LAYOUT

    def __call__(self, descriptors: Tensor) -> Tensor:
        chosen = select_parts(descriptors, self.available, self.names)
        if set(self.weights.values()) == {1}:
            return chosen
        weights = torch.tensor(list(self.weights.values()))
        return chosen * weights.repeat_interleave(torch.tensor(self.widths))
