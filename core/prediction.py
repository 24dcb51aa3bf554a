"""What the classifier says about one image."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Neighbour:
    index: int  # among the images given to `fit`
    label: Hashable
    similarity: float  # -1 to 1


@dataclass(frozen=True)
class Prediction:
    label: Hashable
    confidence: float
    probabilities: dict[Hashable, float]
    neighbours: tuple[Neighbour, ...]  # nearest first
    unsure: bool
    unfamiliar: bool
    is_example: bool  # so its answer proves nothing
    frames: int = 1  # more than one for a clip

    @property
    def outcome(self) -> str:
        """What to show a person: the label, unless it should not be believed."""
        if self.unfamiliar:
            return "Unlike your examples"
        return "Unsure" if self.unsure else str(self.label)
