"""The contract that every encoder keeps."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from core.data.sample import Sample, resize, squares
from core.encoders.backbones import Tokens
from core.encoders.checkpoints import BaseSet
from core.encoders.domain import DomainDistance
from core.encoders.saliency import SaliencyDetector, shared_detector
from core.encoders.views import ORIGINAL, View

# Raise it whenever a change to resizing, views, pooling or a head alters results. Saved projects
# are then encoded again, and their users are told. A golden test fails if it is forgotten.
RECIPE_VERSION = 3

Idea = Literal["last layer", "middle layers", "foreground"]


@dataclass(frozen=True)
class Clip:
    """A sample at the encoder's size."""

    frames: np.ndarray  # uint8 (frames, side, side, 3)
    masks: np.ndarray | None = None  # uint8 (frames, side, side), 255 on the foreground

    def weights(self, like: Tensor) -> Tensor:
        """The masks, above zero everywhere, on the grid of (frames, rows, columns)."""
        if self.masks is None:
            return torch.ones_like(like)
        masks = np.stack([resize(mask, like.shape[1], like.shape[2]) for mask in self.masks])
        return torch.from_numpy(masks).to(like.device) / 255 + 1e-3


@dataclass(frozen=True)
class Layer:
    activation: Tensor  # as it stands in the autograd graph
    to_grid: Callable[[Tensor], Tensor]  # the activation or its gradient, laid out as `grid`
    summary: Tensor  # (frames, channels)

    @property
    def grid(self) -> Tensor:
        """(frames, rows, columns, channels)."""
        return self.to_grid(self.activation).detach()


@dataclass(frozen=True)
class Trace:
    """One sample's forward pass, in float32, differentiable if gradients are enabled."""

    descriptor: Tensor
    layers: dict[str, Layer]


@dataclass(frozen=True)
class Reconstruction:
    """How an image is rebuilt from base classes, and what is left."""

    base_classes: dict[str, float]  # each one's share of the reconstruction, largest first
    residual_length: float  # beside a reconstruction of length 1
    predicted_length: float
    mid_maps: dict[str, np.ndarray]  # where each mid-layer points along the predicted residual

    @property
    def shares_left_over(self) -> tuple[float, float]:
        """Of the feature's squared length: as it is, and as it was predicted."""
        real, predicted = self.residual_length**2, self.predicted_length**2
        return real / (1 + real), predicted / (1 + predicted)


class Describer(ABC):
    """Turns clips into rows of numbers, which the pipeline batches and caches."""

    fingerprint: str  # of the weights and the recipe
    precision: str  # of `describe`, which differs between devices
    device: torch.device
    size: int
    widths: dict[str, int]  # the descriptor's parts
    views: tuple[View, ...] = (ORIGINAL,)
    batch_frames = 32  # shrinks if the device runs out of memory

    def prepare(self, frames: np.ndarray, threshold: float | None = None) -> Clip:
        """The work on one sample that needs no batch. It runs in several threads at once."""
        if threshold is None:
            return Clip(squares(frames, self.size))
        masks = shared_detector(self.device).masks(frames, self.size, threshold)
        return Clip(squares(frames, self.size), masks)

    @abstractmethod
    def describe(self, clips: list[Clip]) -> Tensor:
        """(clips, dimensions), on the CPU."""


class Encoder(Describer):
    """What only some models can do is a method that gives None for the others."""

    appearance: tuple[str, ...]  # those that tell one kind of image from another
    layers: tuple[str, ...]  # early to late
    streams: Mapping[str, tuple[str, ...]]  # each network's layers that heatmaps draw on
    sharp_layers: tuple[str, ...]  # those that the sharp heatmap sums
    shown_layers: tuple[str, ...]  # those that `look` gives
    knows_position = False  # whether a patch's features say where it lies
    ideas: Mapping[Idea, tuple[str, ...]]  # the parts that each adds to those before
    head: str  # the one that suits it
    base: BaseSet | None = None  # a sample of what it was trained on
    patches: Describer | None = None  # gives each patch of an image, for finding shortcuts

    @property
    @abstractmethod
    def fine_size(self) -> int:
        """At which its layers are drawn."""

    def default_parts(self, descriptors: Tensor) -> tuple[str, ...]:
        """Those for the head to see of these examples, unless the user chooses others."""
        return tuple(self.widths)

    def part_weight(self, part: str) -> float:
        return 1.0

    def domain_distance(self, descriptors: Tensor) -> DomainDistance | None:
        return None

    def layer_sizes(self, features: Tensor, parts: tuple[str, ...]) -> dict[str, float] | None:
        """How much the network itself makes of each layer, in these parts."""
        return None

    def reconstruction(self, sample: Sample, frame: int) -> Reconstruction | None:
        return None

    @abstractmethod
    def look(self, frames: np.ndarray, side: int, threshold: float | None) -> dict[str, Tokens]:
        """Every shown layer, for each frame alone: quickly, on the CPU, and with no gradients."""

    @abstractmethod
    def trace_clip(self, clip: Clip) -> Trace: ...

    def trace(self, sample: Sample) -> Trace:
        return self.trace_clip(self.prepare(sample.visible_frames, sample.region.threshold))


def fingerprint_of(weights: str, recipe: object = None) -> str:
    identity = f"{weights} {recipe} {RECIPE_VERSION} {SaliencyDetector.version}"
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def mean_per_clip(rows: Tensor, lengths: list[int]) -> Tensor:
    """How a model for stills describes a clip."""
    return torch.stack([frames.mean(0) for frames in rows.split(lengths)])
