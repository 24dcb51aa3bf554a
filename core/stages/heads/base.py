"""The contract that every head keeps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor

from core.encoders.checkpoints import BaseSet
from core.stages.scaling import Scaling
from core.stages.support import SupportSet


@dataclass(frozen=True)
class LinearScores:
    """What a head learns."""

    weights: Tensor  # (dimensions, classes and then base classes)
    bias: Tensor
    temperature: float  # a first guess at what turns scores into logits; calibration refines it
    base_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # A product's last digits depend on the memory layout, and a saved file has this one.
        object.__setattr__(self, "weights", self.weights.contiguous())

    def __call__(self, rows: Tensor) -> Tensor:
        return rows @ self.weights + self.bias


@dataclass(frozen=True)
class NameLinks:
    """The classes whose names are closest to one class's. Empty if its name means nothing."""

    similarities: dict[str, float]
    used_above: float


class Head(ABC):
    """Settings only, so that one head can be fitted many times."""

    most_folds = 20
    takes_base = False  # whether it can learn a checkpoint's base classes beside the user's
    reads_names = False  # whether its scores depend on what the classes are called

    @abstractmethod
    def scaling(self, support: SupportSet) -> Scaling:
        """The scaling that suits this head, fitted to the support set."""

    @abstractmethod
    def fit(self, support: SupportSet, base: BaseSet | None) -> LinearScores:
        """Both arrive oriented and scaled."""

    def needs_base(self, support: SupportSet) -> bool:
        return False

    def name_links(self, name: str, support: SupportSet, base: BaseSet | None) -> NameLinks | None:
        """None for a head that makes nothing of names."""
        return None

    def meaningless(self, names: tuple[str, ...]) -> list[str]:
        """Those that a head which reads names can make nothing of."""
        return []
