"""Both papers' ideas on a frozen backbone: mid-level layers, whole and over the foreground."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from core.data.sample import squares
from core.encoders.backbones import DINOV2, Backbone, Tokens, load_backbone
from core.encoders.base import Clip, Encoder, Layer, Trace, fingerprint_of, mean_per_clip
from core.encoders.descriptors import LAYOUT, join_parts
from core.encoders.pooling import (
    border_contrast,
    foreground_weights,
    layout_pool,
    texture_pool,
    unit_range,
)
from core.encoders.views import VIEWS


@dataclass(frozen=True)
class Recipe:
    """Which layers to pool, and how. Layers count from 1."""

    size: int
    whole: tuple[int, ...]
    foreground: tuple[int, ...]
    saliency: int

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(sorted({*self.whole, *self.foreground, self.saliency}))

    @classmethod
    def for_any(cls, backbone: Backbone) -> "Recipe":
        last, late = backbone.depth, max(1, round(backbone.depth * 5 / 6))
        return cls(backbone.size, tuple(sorted({last // 2 + 1, last})), (late,), late)


DEFAULT = (Recipe(size=154, whole=(6, 10), foreground=(10,), saliency=10),)
THOROUGH = (*DEFAULT, Recipe(size=224, whole=(6, 12), foreground=(8, 12), saliency=10))


class FusedEncoder(Encoder):
    """One forward pass per recipe, the largest last. Names from the others carry their size."""

    head = "ridge"
    views = VIEWS

    def __init__(self, backbone: Backbone, recipes: tuple[Recipe, ...]) -> None:
        self.backbone, self.recipes = backbone, recipes
        self.device, self.size = backbone.device, recipes[-1].size
        self.fingerprint = fingerprint_of(backbone.fingerprint, recipes)
        self.precision = backbone.precision
        passes = [self._layer_names(recipe) for recipe in recipes]
        self.layers = tuple(name for names in reversed(passes) for name in names)
        self.streams = {"original": tuple(n for ns in passes for n in backbone.telling(ns))}
        blank = [Clip(np.zeros((1, self.size, self.size, 3), np.uint8))]
        parts = self._parts(self._tokens(blank), blank)
        self.widths = {name: part.shape[1] for name, part in parts.items()}
        self.appearance = tuple(self.widths)[: len(recipes[0].whole)]

    def describe(self, clips: list[Clip]) -> Tensor:
        return self._pool(self._tokens(clips), clips)

    def trace_clip(self, clip: Clip) -> Trace:
        layers, passes = {}, []
        for recipe in self.recipes:
            pixels = self.backbone.pixels(squares(clip.frames, recipe.size))
            pixels.requires_grad_(torch.is_grad_enabled())
            activations = self.backbone.activations(pixels, max(recipe.layers))
            tokens = [self.backbone.read(activation) for activation in activations]
            for name, raw, read in zip(self._layer_names(recipe), activations, tokens, strict=True):
                layers[name] = Layer(raw, self.backbone.grid, read.summary.detach())
            passes.append([tokens[n - 1] for n in recipe.layers])
        return Trace(self._pool(passes, [clip])[0], layers)

    def _layer_names(self, recipe: Recipe) -> list[str]:
        prefix = "" if recipe.size == self.size else f"{recipe.size}px-"
        return [f"{prefix}{self.backbone.layer_word}{n + 1}" for n in range(max(recipe.layers))]

    def _tokens(self, clips: list[Clip]) -> list[list[Tokens]]:
        frames = np.concatenate([clip.frames for clip in clips])
        return [self.backbone.tokens(squares(frames, r.size), r.layers) for r in self.recipes]

    def _pool(self, passes: list[list[Tokens]], clips: list[Clip]) -> Tensor:
        rows = join_parts(self._parts(passes, clips))
        return mean_per_clip(rows, [len(clip.frames) for clip in clips]).cpu()

    def _parts(self, passes: list[list[Tokens]], clips: list[Clip]) -> dict[str, Tensor]:
        parts: dict[str, Tensor] = {}
        for recipe, tokens in zip(self.recipes, passes, strict=True):
            layer, names = dict(zip(recipe.layers, tokens, strict=True)), self._layer_names(recipe)
            weights = _patch_weights(layer[recipe.saliency].patches.detach(), clips)
            parts |= {names[n - 1]: layer[n].summary for n in recipe.whole}
            for n in recipe.foreground:
                parts[f"{names[n - 1]}-foreground"] = texture_pool(layer[n].patches, weights)
        return parts | {LAYOUT: layout_pool(passes[-1][0].patches)}


def default(device: torch.device) -> FusedEncoder:
    return FusedEncoder(load_backbone(DINOV2, device), DEFAULT)


def thorough(device: torch.device) -> FusedEncoder:
    return FusedEncoder(load_backbone(DINOV2, device), THOROUGH)


def on_any_backbone(name: str, device: torch.device) -> FusedEncoder:
    backbone = load_backbone(name, device)
    return FusedEncoder(backbone, (Recipe.for_any(backbone),))


def _patch_weights(patches: Tensor, clips: list[Clip]) -> Tensor:
    """Graded by saliency; or, where the user set a threshold, by the mask that they saw."""
    saliency = unit_range(border_contrast(patches)).split([len(clip.frames) for clip in clips])
    return torch.cat(
        [
            foreground_weights(own) if clip.masks is None else clip.weights(own)
            for clip, own in zip(clips, saliency, strict=True)
        ]
    )
