"""Frozen networks behind one small interface: pixels in, every layer's patches out."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from cachetools import cached
from torch import Tensor

from core.devices import device_work, half_precision, mixed_precision
from core.encoders import dinov2
from core.encoders.backbone_name import USUAL_SIZE
from core.encoders.int8 import Int8Blocks
from core.errors import ModelError

DINOV2 = dinov2.NAME

_FEW_WEIGHTS = 40e6


@dataclass(frozen=True)
class Tokens:
    summary: Tensor  # (images, channels): the class token, or the mean
    patches: Tensor  # (images, rows, columns, channels)


class Backbone(ABC):
    depth: int
    layer_word: str
    is_small: bool  # enough for a pass at a finer scale to take under a second
    _coarsest: int  # the first layer with the coarsest grid

    def __init__(self, config: Mapping[str, Any], fingerprint: str, device: torch.device) -> None:
        self.fingerprint, self.device = fingerprint, device
        self.precision = str(half_precision(device) or torch.float32).removeprefix("torch.")
        self.size: int = config["input_size"][-1]
        self._mean, self._std = (
            255 * torch.tensor(config[key], device=device).view(3, 1, 1) for key in ("mean", "std")
        )

    @cached_property
    def patch(self) -> int:
        """The pixels across one cell of the coarsest grid. Other sizes are multiples of it."""
        return self.size // self._cells(self.size)

    @cached_property
    def any_size(self) -> bool:
        """Whether it takes inputs larger than its own. Two are tried, as windows may fit one."""
        return all(self.takes((self.size // self.patch + more) * self.patch) for more in (1, 2))

    def takes(self, side: int) -> bool:
        try:
            return side % self.patch == 0 and self._cells(side) > 0
        except AssertionError, RuntimeError, ValueError:  # each family refuses in its own way
            return False

    @torch.no_grad()
    def _cells(self, side: int) -> int:
        blank = torch.zeros(1, 3, side, side, device=self.device)
        return self.grid(self.activations(blank, self._coarsest)[-1]).shape[1]

    def pixels(self, frames: np.ndarray) -> Tensor:
        """uint8 (images, side, side, 3) to the network's input."""
        batch = torch.from_numpy(frames).to(self.device).permute(0, 3, 1, 2)
        return (batch - self._mean) / self._std

    def activations(self, pixels: Tensor, depth: int) -> list[Tensor]:
        """The outputs of layers 1 to `depth`, as they stand in the autograd graph."""
        return self._outputs(pixels, range(1, depth + 1))

    @abstractmethod
    def _outputs(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
        """Of these layers alone, since all of a large network's would take gigabytes."""

    @abstractmethod
    def grid(self, activation: Tensor) -> Tensor:
        """An activation, or its gradient, as (images, rows, columns, channels)."""

    @abstractmethod
    def read(self, activation: Tensor) -> Tokens:
        """An activation, made ready for pooling."""

    def telling(self, layers: list[str]) -> list[str]:
        """Of a pass's layers, those that Grad-CAM draws on.

        A transformer's last patches don't reach its class token.
        """
        return layers[len(layers) // 4 : -1 if self.layer_word == "block" else None]

    @torch.no_grad()
    def tokens(self, frames: np.ndarray, layers: tuple[int, ...]) -> list[Tokens]:
        """The quickest way to these layers, counted from 1, with no gradients."""
        with mixed_precision(self.device):
            outputs = self._outputs(self.pixels(frames), layers)
        return [self.read(output.float()) for output in outputs]


class TimmBackbone(Backbone):
    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model.pretrained_cfg, fingerprint, device)
        self.model = model.eval().requires_grad_(False).to(device)
        self.is_small = sum(tensor.numel() for tensor in model.parameters()) <= _FEW_WEIGHTS


class TransformerBackbone(TimmBackbone):
    """ViT, DeiT, DINOv2, DINOv3, EVA, BEiT and their like: one grid of tokens throughout."""

    layer_word = "block"
    _coarsest = 1

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model, fingerprint, device)
        self.depth = len(model.blocks)
        if getattr(model, "dynamic_img_size", False):
            patch = model.patch_embed.patch_size[0]
            self.size = USUAL_SIZE // patch * patch

    def _outputs(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
        ordered = sorted(set(layers))
        outputs = self.model.forward_intermediates(
            pixels,
            [layer - 1 for layer in ordered],
            return_prefix_tokens=True,
            stop_early=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        outputs = [outputs[ordered.index(layer)] for layer in layers]
        if not self.model.num_prefix_tokens:
            return outputs
        # timm gives two slices of each block's output, and gradients from later blocks pass
        # through neither. They reach the tensor that both are views of.
        return [
            patches._base if patches.requires_grad else torch.cat([prefix, patches], 1)
            for patches, prefix in outputs
        ]

    def grid(self, activation: Tensor) -> Tensor:
        return _square(activation[:, self.model.num_prefix_tokens :])

    def read(self, activation: Tensor) -> Tokens:
        normed = self.model.norm(activation)
        summary = normed.mean(1) if self.model.cls_token is None else normed[:, 0]
        return Tokens(summary, self.grid(normed))


class QuantisedBackbone(Backbone):
    """DINOv2 on a CPU: int8 for descriptors, and float32 where gradients are needed."""

    layer_word, depth, patch, any_size, is_small = "block", dinov2.DEPTH, dinov2.PATCH, True, True
    _coarsest = 1

    def __init__(self, device: torch.device) -> None:
        network = self._network = dinov2.Dinov2()
        super().__init__(dinov2.INPUT, network.fingerprint, device)
        self.precision = "int8"
        once = cached({}, condition=threading.Condition())
        self._blocks = once(lambda layers: Int8Blocks(network, layers))

    @torch.no_grad()
    def tokens(self, frames: np.ndarray, layers: tuple[int, ...]) -> list[Tokens]:
        return [self.read(output) for output in self._blocks(layers)(self.pixels(frames))]

    def _outputs(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
        blocks, first = range(max(layers)), self._network.embed(pixels)
        stream = list(accumulate(blocks, self._network.block, initial=first))
        return [stream[layer] for layer in layers]

    def grid(self, activation: Tensor) -> Tensor:
        return _square(activation[:, dinov2.PREFIX :])

    def read(self, activation: Tensor) -> Tokens:
        normed = self._network.normed(activation)
        return Tokens(normed[:, 0], self.grid(normed))


class StagedBackbone(TimmBackbone):
    """Convolutional and hierarchical networks: a map from each stage."""

    layer_word = "stage"

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model, fingerprint, device)
        with torch.no_grad():
            self.depth = len(self._stages(torch.zeros(1, 3, self.size, self.size, device=device)))
        self._coarsest = self.depth

    @cached_property
    def patch(self) -> int:
        """Stages halve the map, but padding leaves it a little larger or smaller than that."""
        return 2 ** round(math.log2(self.size / self._cells(self.size)))

    def _outputs(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
        stages = self._stages(pixels)
        return [stages[layer - 1] for layer in layers]

    def grid(self, activation: Tensor) -> Tensor:
        return activation.permute(0, 2, 3, 1)

    def read(self, activation: Tensor) -> Tokens:
        patches = self.grid(activation)
        return Tokens(patches.mean((1, 2)), patches)

    def _stages(self, pixels: Tensor) -> list[Tensor]:
        if hasattr(self.model, "forward_intermediates"):
            return list(self.model.forward_intermediates(pixels, intermediates_only=True))
        return list(self.model(pixels))


def _square(patches: Tensor) -> Tensor:
    return patches.unflatten(1, (math.isqrt(patches.shape[1]), -1))


@device_work()
@cached({}, condition=threading.Condition())
@torch.inference_mode(False)
def load_backbone(name: str, device: torch.device) -> Backbone:
    if name == DINOV2 and device.type == "cpu":
        return QuantisedBackbone(device)
    return load_with_timm(name, device)


def load_with_timm(name: str, device: torch.device) -> TimmBackbone:
    from core.encoders.pretrained import has_one_grid, load_pretrained

    quick = {"dynamic_img_size": True, "weight_init": "skip"} if name == DINOV2 else {}
    loaded = load_pretrained(name, **quick)
    kind = TransformerBackbone if has_one_grid(loaded.model) else StagedBackbone
    backbone = kind(loaded.model, loaded.fingerprint, device)
    if loaded.size and loaded.size != backbone.size:
        if not backbone.takes(loaded.size):
            multiples = f", or a multiple of {backbone.patch}" if backbone.any_size else ""
            raise ModelError(
                f"{name} can't take {loaded.size} pixels. Its size is {backbone.size}{multiples}."
            )
        backbone.size = loaded.size
    return backbone
