"""Frozen timm networks behind one small interface: pixels in, every layer's patches out."""

import hashlib
import inspect
import math
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from cachetools import cached
from safetensors import SafetensorError
from torch import Tensor

from core.devices import half_precision, mixed_precision
from core.encoders.int8 import Int8Blocks
from core.encoders.weights import find_file
from core.errors import ModelError

DINOV2 = "vit_small_patch14_reg4_dinov2.lvd142m"


@dataclass(frozen=True)
class Tokens:
    summary: Tensor  # (images, channels): the class token, or the mean
    patches: Tensor  # (images, rows, columns, channels)


class Backbone(ABC):
    depth: int
    layer_word: str

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        self.model = model.eval().requires_grad_(False).to(device)
        self.fingerprint, self.device = fingerprint, device
        self.precision = str(half_precision(device) or torch.float32).removeprefix("torch.")
        config = model.pretrained_cfg
        self.size: int = config["input_size"][-1]
        self._mean, self._std = (
            255 * torch.tensor(config[key], device=device).view(3, 1, 1) for key in ("mean", "std")
        )

    def pixels(self, frames: np.ndarray) -> Tensor:
        """uint8 (images, side, side, 3) to the network's input."""
        batch = torch.from_numpy(frames).to(self.device).permute(0, 3, 1, 2)
        return (batch - self._mean) / self._std

    @abstractmethod
    def activations(self, pixels: Tensor, depth: int) -> list[Tensor]:
        """The outputs of layers 1 to `depth`, as they stand in the autograd graph."""

    @abstractmethod
    def grid(self, activation: Tensor) -> Tensor:
        """An activation, or its gradient, as (images, rows, columns, channels)."""

    @abstractmethod
    def read(self, activation: Tensor) -> Tokens:
        """An activation, made ready for pooling."""

    def telling(self, layers: list[str]) -> list[str]:
        """Of a pass's layers, those that heatmaps draw on."""
        return layers[len(layers) // 4 :]

    @torch.no_grad()
    def tokens(self, frames: np.ndarray, layers: tuple[int, ...]) -> list[Tokens]:
        """The quickest way to these layers, counted from 1, with no gradients."""
        with mixed_precision(self.device):
            activations = self.activations(self.pixels(frames), max(layers))
        return [self.read(activations[layer - 1].float()) for layer in layers]


class TransformerBackbone(Backbone):
    """ViT, DeiT, DINOv2, DINOv3, EVA, BEiT and their like: one grid of tokens throughout."""

    layer_word = "block"

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model, fingerprint, device)
        self.depth = len(model.blocks)
        if getattr(model, "dynamic_img_size", False):
            patch = model.patch_embed.patch_size[0]
            self.size = 224 // patch * patch

    def activations(self, pixels: Tensor, depth: int) -> list[Tensor]:
        outputs = self.model.forward_intermediates(
            pixels,
            list(range(depth)),
            return_prefix_tokens=True,
            stop_early=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        if not self.model.num_prefix_tokens:
            return list(outputs)
        # timm gives two slices of each block's output, and gradients from later blocks pass
        # through neither. They reach the tensor that both are views of.
        return [
            patches._base if patches.requires_grad else torch.cat([prefix, patches], 1)
            for patches, prefix in outputs
        ]

    def grid(self, activation: Tensor) -> Tensor:
        patches = activation[:, self.model.num_prefix_tokens :]
        return patches.unflatten(1, (math.isqrt(patches.shape[1]), -1))

    def read(self, activation: Tensor) -> Tokens:
        normed = self.model.norm(activation)
        summary = normed.mean(1) if self.model.cls_token is None else normed[:, 0]
        return Tokens(summary, self.grid(normed))

    def telling(self, layers: list[str]) -> list[str]:
        """The last block's patches don't reach its class token."""
        return super().telling(layers)[:-1]


class QuantisedBackbone(TransformerBackbone):
    """DINOv2 on a CPU: int8 for descriptors, and float32 where gradients are needed."""

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model, fingerprint, device)
        self.precision = "int8"
        once = cached({}, condition=threading.Condition())
        self._blocks = once(lambda layers: Int8Blocks(model, layers))

    @torch.no_grad()
    def tokens(self, frames: np.ndarray, layers: tuple[int, ...]) -> list[Tokens]:
        return [self.read(output) for output in self._blocks(layers)(self.pixels(frames))]


class StagedBackbone(Backbone):
    """Convolutional and hierarchical networks: a map from each stage."""

    layer_word = "stage"

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model, fingerprint, device)
        with torch.no_grad():
            self.depth = len(self._stages(torch.zeros(1, 3, self.size, self.size, device=device)))

    def activations(self, pixels: Tensor, depth: int) -> list[Tensor]:
        return self._stages(pixels)[:depth]

    def grid(self, activation: Tensor) -> Tensor:
        return activation.permute(0, 2, 3, 1)

    def read(self, activation: Tensor) -> Tokens:
        patches = self.grid(activation)
        return Tokens(patches.mean((1, 2)), patches)

    def _stages(self, pixels: Tensor) -> list[Tensor]:
        if hasattr(self.model, "forward_intermediates"):
            return list(self.model.forward_intermediates(pixels, intermediates_only=True))
        return list(self.model(pixels))


def is_timm_name(name: str) -> bool:
    return name.startswith(("hf-hub:", "local-dir:")) or timm.is_model(name)


@cached({}, condition=threading.Condition())
@torch.inference_mode(False)
def load_backbone(name: str, device: torch.device) -> Backbone:
    weights, source, options = _locate(name)
    if name == DINOV2:
        options |= {"dynamic_img_size": True, "weight_init": "skip"}
    try:
        with torch.random.fork_rng(devices=[]):  # building must not use up the caller's seed
            model, kind = _build(source, options)
    except (RuntimeError, TypeError, ValueError, OSError, SafetensorError) as error:
        raise ModelError(f"{name} can't be loaded from {weights}: {str(error)[:200]}") from error
    with weights.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    if name == DINOV2 and device.type == "cpu":
        kind = QuantisedBackbone
    return kind(model, fingerprint, device)


def _build(source: str, options: dict[str, Any]) -> tuple[Any, type[Backbone]]:
    def create(**more: Any) -> Any:
        return timm.create_model(source, pretrained=True, **options | more)

    model = create(num_classes=0)
    if not hasattr(model, "forward_intermediates"):  # DenseNet and VGG, in earlier releases
        return create(num_classes=0, features_only=True), StagedBackbone
    takes = inspect.signature(model.forward_intermediates).parameters
    if "return_prefix_tokens" not in takes or not hasattr(model, "cls_token"):
        return model, StagedBackbone
    if not getattr(model, "dynamic_img_size", True) and model.patch_embed.img_size[0] > 224:
        model = create(num_classes=0, dynamic_img_size=True)
    return model, TransformerBackbone


def _locate(name: str) -> tuple[Path, str, dict[str, Any]]:
    """The safetensors file, and the name and options by which timm will load that very file."""
    scheme, _, place = name.partition(":")
    if scheme == "hf-hub":
        find_file(place, "config.json")
        weights = find_file(place)
        return weights, f"local-dir:{weights.parent}", {}
    if scheme == "local-dir":
        weights = Path(place, "model.safetensors")
        if not weights.is_file():
            raise ModelError(f"{weights} is missing.")
        return weights, name, {}
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise ModelError(f"timm has no pretrained weights called {name}.") from error
    if config is None or not config.hf_hub_id:
        raise ModelError(f"timm has no pretrained weights for {name} on Hugging Face.")
    weights = find_file(config.hf_hub_id)
    return weights, name, {"pretrained_cfg_overlay": {"file": str(weights), "custom_load": False}}
