"""The space in which images count as near or far."""

from dataclasses import dataclass

from torch import Tensor

from core.stages.orientation import Orientation, without_layout
from core.stages.scaling import Scaling
from core.stages.support import SupportSet


@dataclass(frozen=True)
class Neighbourhood:
    orientation: Orientation
    scaling: Scaling
    examples: Tensor  # their places

    @classmethod
    def of(cls, support: SupportSet) -> Neighbourhood:
        plain = without_layout(support.first_views(1))
        scaling = Scaling.of(plain)
        return cls(Orientation(sum(plain.widths)), scaling, scaling(plain.originals))

    def place(self, features: Tensor) -> Tensor:
        """Unit vectors, centred on the examples."""
        return self.scaling(self.orientation(features))

    def nearest(self, features: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Similarities and rows of the examples, each (queries, count), nearest first."""
        similarities = self.place(features) @ self.examples.T
        return similarities.topk(min(count, len(self.examples)))
