"""Both papers' ideas on a frozen backbone: mid-level layers, pooled whole and over the foreground."""

import hashlib
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from core.encoders.backbones import Backbone, Tokens
from core.encoders.base import Clip, Encoder, Layer, Trace, mean_per_clip
from core.encoders.descriptors import LAYOUT, join_parts
from core.encoders.pooling import (
    border_contrast,
    foreground_weights,
    layout_pool,
    texture_pool,
    unit_range,
)
from core.encoders.views import VIEWS

_POOLING_VERSION = 1  # raise it whenever a change here, in pooling or in views alters descriptors


@dataclass(frozen=True)
class Recipe:
    """Layers count from 1. Saliency comes from the last of `foreground`."""

    size: int
    whole: tuple[int, ...]
    foreground: tuple[int, ...]

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(sorted({*self.whole, *self.foreground}))

    @classmethod
    def for_any(cls, backbone: Backbone) -> "Recipe":
        last = backbone.depth
        return cls(backbone.size, (last // 2 + 1, last), (max(1, round(last * 5 / 6)),))


DEFAULT = Recipe(size=154, whole=(6, 10), foreground=(10,))
THOROUGH = Recipe(size=224, whole=(6, 10, 12), foreground=(8, 10))


class FusedEncoder(Encoder):
    head = "ridge"
    views = VIEWS

    def __init__(self, backbone: Backbone, recipe: Recipe) -> None:
        self.backbone, self.recipe = backbone, recipe
        self.device, self.size = backbone.device, recipe.size
        identity = f"{backbone.fingerprint} {recipe} {_POOLING_VERSION}"
        self.fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:16]
        depth = max(recipe.layers)
        self.layers = tuple(f"{backbone.layer_word}{n}" for n in range(1, depth + 1))
        # A transformer's last patches don't reach its class token, so heatmaps stop one short.
        last = depth - (backbone.layer_word == "block")
        self.streams = {"original": self.layers[depth // 4 : last]}
        blank = np.zeros((1, self.size, self.size, 3), np.uint8)
        parts = self._parts(backbone.tokens(blank, recipe.layers), [Clip(blank)])
        self.widths = {name: part.shape[1] for name, part in parts.items()}
        self.feature = tuple(self.widths)
        self.appearance = self.feature[: len(recipe.whole)]

    def describe(self, clips: list[Clip]) -> Tensor:
        frames = np.concatenate([clip.frames for clip in clips])
        return self._pool(self.backbone.tokens(frames, self.recipe.layers), clips)

    def trace_clip(self, clip: Clip) -> Trace:
        pixels = self.backbone.pixels(clip.frames).requires_grad_(torch.is_grad_enabled())
        activations = self.backbone.activations(pixels, len(self.layers))
        tokens = [self.backbone.read(activation) for activation in activations]
        layers = {
            name: Layer(activation, self.backbone.grid, read.summary.detach())
            for name, activation, read in zip(self.layers, activations, tokens, strict=True)
        }
        return Trace(self._pool([tokens[n - 1] for n in self.recipe.layers], [clip])[0], layers)

    def _pool(self, tokens: list[Tokens], clips: list[Clip]) -> Tensor:
        rows = join_parts(self._parts(tokens, clips))
        return mean_per_clip(rows, [len(clip.frames) for clip in clips]).cpu()

    def _parts(self, tokens: list[Tokens], clips: list[Clip]) -> dict[str, Tensor]:
        layer = dict(zip(self.recipe.layers, tokens, strict=True))
        weights = _patch_weights(layer[self.recipe.foreground[-1]].patches.detach(), clips)
        parts = {self.layers[n - 1]: layer[n].summary for n in self.recipe.whole}
        for n in self.recipe.foreground:
            parts[f"{self.layers[n - 1]}-foreground"] = texture_pool(layer[n].patches, weights)
        return parts | {LAYOUT: layout_pool(tokens[0].patches)}


def _patch_weights(patches: Tensor, clips: list[Clip]) -> Tensor:
    """Graded by saliency; or, where the user set a threshold, by the mask that they saw."""
    saliency = unit_range(border_contrast(patches)).split([len(clip.frames) for clip in clips])
    return torch.cat(
        [
            foreground_weights(own) if clip.masks is None else clip.weights(own)
            for clip, own in zip(clips, saliency, strict=True)
        ]
    )
