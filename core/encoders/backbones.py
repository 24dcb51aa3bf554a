"""Frozen timm networks behind one small interface: pixels in, every layer's patches out."""

import hashlib
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from safetensors import SafetensorError
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor

from core.devices import mixed_precision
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

    @torch.no_grad()
    def tokens(self, frames: np.ndarray, layers: tuple[int, ...]) -> list[Tokens]:
        """The quickest way to these layers, counted from 1, with no gradients."""
        with mixed_precision(self.device):
            activations = self.activations(self.pixels(frames), max(layers))
        return [self.read(activations[layer - 1].float()) for layer in layers]


class TransformerBackbone(Backbone):
    layer_word = "block"

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model, fingerprint, device)
        self.depth = len(model.blocks)
        if model.dynamic_img_size:
            patch = model.patch_embed.patch_size[0]
            self.size = 224 // patch * patch

    def embed(self, pixels: Tensor) -> Tensor:
        return self.model.norm_pre(self.model._pos_embed(self.model.patch_embed(pixels)))

    def activations(self, pixels: Tensor, depth: int) -> list[Tensor]:
        outputs = [self.embed(pixels)]
        for block in self.model.blocks[:depth]:
            outputs.append(block(outputs[-1]))
        return outputs[1:]

    def grid(self, activation: Tensor) -> Tensor:
        patches = activation[:, self.model.num_prefix_tokens :]
        return patches.unflatten(1, (math.isqrt(patches.shape[1]), -1))

    def read(self, activation: Tensor) -> Tokens:
        normed = self.model.norm(activation)
        return Tokens(
            normed[:, 0] if self.model.has_class_token else normed.mean(1), self.grid(normed)
        )


class QuantisedBackbone(TransformerBackbone):
    """DINOv2 on a CPU: int8 for descriptors, and float32 where gradients are needed."""

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model, fingerprint, device)
        self._blocks = cache(lambda layers: Int8Blocks(model, layers))

    @torch.no_grad()
    def tokens(self, frames: np.ndarray, layers: tuple[int, ...]) -> list[Tokens]:
        return [
            self.read(output) for output in self._blocks(layers)(self.embed(self.pixels(frames)))
        ]


class StagedBackbone(Backbone):
    """Convolutional and hierarchical networks, through timm's `features_only`."""

    layer_word = "stage"

    def __init__(self, model: Any, fingerprint: str, device: torch.device) -> None:
        super().__init__(model, fingerprint, device)
        self.depth = len(model.feature_info.channels())
        self._channels_last = getattr(model, "output_fmt", "NCHW") == "NHWC"

    def activations(self, pixels: Tensor, depth: int) -> list[Tensor]:
        return list(self.model(pixels))[:depth]

    def grid(self, activation: Tensor) -> Tensor:
        return activation if self._channels_last else activation.permute(0, 2, 3, 1)

    def read(self, activation: Tensor) -> Tokens:
        patches = self.grid(activation)
        return Tokens(patches.mean((1, 2)), patches)


def is_timm_name(name: str) -> bool:
    return name.startswith(("hf-hub:", "local-dir:")) or timm.is_model(name)


@cache
def load_backbone(name: str, device: torch.device) -> Backbone:
    weights, source, options = _locate(name)
    try:
        with torch.random.fork_rng(
            devices=[]
        ):  # building a network must not use up the caller's seed
            if name == DINOV2:
                options |= {"dynamic_img_size": True, "weight_init": "skip"}
            model: Any = timm.create_model(source, pretrained=True, num_classes=0, **options)
            kind: type[Backbone] = TransformerBackbone
            if not isinstance(model, VisionTransformer):
                model = timm.create_model(source, pretrained=True, features_only=True, **options)
                kind = StagedBackbone
            elif model.patch_embed.img_size[0] > 224 and not model.dynamic_img_size:
                model = timm.create_model(source, pretrained=True, dynamic_img_size=True, **options)
    except (RuntimeError, TypeError, ValueError, OSError, SafetensorError) as error:
        raise ModelError(f"{name} can't be loaded from {weights}: {str(error)[:200]}") from error
    with weights.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    if name == DINOV2 and device.type == "cpu":
        kind = QuantisedBackbone
    return kind(model, fingerprint, device)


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
