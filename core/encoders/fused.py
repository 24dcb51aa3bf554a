"""Both papers' ideas on a frozen backbone: mid-level layers, whole and over the foreground."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from core.data.sample import squares
from core.devices import device_work
from core.encoders.backbones import DINOV2, Backbone, Tokens, load_backbone
from core.encoders.base import Clip, Encoder, Layer, Trace, fingerprint_of, mean_per_clip
from core.encoders.descriptors import LAYOUT, join_parts
from core.encoders.patches import PatchDescriber
from core.encoders.pooling import (
    border_contrast,
    foreground_weights,
    layout_pool,
    mean_pool,
    rarity,
    texture_pool,
    unit_range,
)
from core.encoders.views import VIEWS
from core.encoders.whitening import whitened

_FINE_SIDE = 448


@dataclass(frozen=True)
class Pool:
    """One part of the descriptor. Layers count from 1."""

    layer: int
    name: str = ""  # after the layer's
    kind: Literal["summary", "mean", "texture"] = "summary"
    over: Literal["foreground", "details"] = "foreground"
    whiten: bool = False
    weight: float = 1


@dataclass(frozen=True)
class Recipe:
    """One pass through the backbone, and what to pool from it."""

    size: int
    pools: tuple[Pool, ...]
    foreground: int  # the layer that says what stands out from the border
    details: int  # and the one that says what is rare within the image

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(sorted({*(pool.layer for pool in self.pools), self.foreground, self.details}))

    @classmethod
    def for_any(cls, backbone: Backbone) -> Recipe:
        last, late = backbone.depth, max(1, round(backbone.depth * 5 / 6))
        summaries = map(Pool, sorted({last // 2 + 1, last}))
        return cls(backbone.size, (*summaries, Pool(late, "foreground", "texture")), late, late)


def _means(name: str, over: Literal["foreground", "details"], *layers: int) -> list[Pool]:
    return [Pool(layer, name, "mean", over, whiten=True) for layer in layers]


_QUICK = (
    Pool(6),
    Pool(10, weight=1.3),
    *_means("mean", "foreground", 6, 10),
    Pool(10, "foreground", "texture"),
    Pool(6, "details", "texture", "details", whiten=True),
    *_means("details", "details", 10),
)
_FINE = (
    Pool(6),
    Pool(10),
    Pool(12, weight=1.4),
    *_means("mean", "foreground", 6, 10, 12),
    *_means("details", "details", 6, 10),
)
DEFAULT = (Recipe(154, _QUICK, foreground=10, details=6),)
THOROUGH = (*DEFAULT, Recipe(224, _FINE, foreground=10, details=6))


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
        self.sharp_layers = tuple(
            name
            for recipe, names in zip(recipes, passes, strict=True)
            for name in names[max(0, recipe.foreground - 2) :]
        )
        self.shown_layers, self.knows_position = tuple(passes[-1]), backbone.layer_word == "block"
        self._weights = {
            self._part_name(recipe, pool): pool.weight
            for recipe in recipes
            for pool in recipe.pools
        }
        blank = [Clip(np.zeros((1, self.size, self.size, 3), np.uint8))]
        parts = self._parts(self._tokens(blank), blank)
        self.widths = {name: part.shape[1] for name, part in parts.items()}
        self.appearance = tuple(
            self._part_name(recipes[0], pool) for pool in recipes[0].pools if pool.kind == "summary"
        )
        summaries = [
            self._part_name(r, pool) for r in recipes for pool in r.pools if pool.kind == "summary"
        ]
        self.ideas = {
            "last layer": (summaries[-1],),
            "middle layers": tuple(summaries[:-1]),
            "foreground": tuple(name for name in self.widths if name not in summaries),
        }
        if any(pool.whiten for pool in recipes[0].pools):
            self.patches = PatchDescriber(backbone, self.fingerprint)

    @cached_property
    @device_work()
    def fine_size(self) -> int:
        backbone = self.backbone
        finer = backbone.is_small and backbone.any_size
        return max(self.size, _FINE_SIDE // backbone.patch * backbone.patch if finer else 0)

    def part_weight(self, part: str) -> float:
        return self._weights.get(part, 1)

    def describe(self, clips: list[Clip]) -> Tensor:
        return self._pool(self._tokens(clips), clips)

    @device_work()
    def look(self, frames: np.ndarray, side: int, threshold: float | None) -> dict[str, Tokens]:
        numbers = tuple(range(1, len(self.shown_layers) + 1))
        layers = zip(
            self.shown_layers, self.backbone.tokens(squares(frames, side), numbers), strict=True
        )
        return {name: Tokens(own.summary.cpu(), own.patches.cpu()) for name, own in layers}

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

    def _part_name(self, recipe: Recipe, pool: Pool) -> str:
        return f"{self._layer_names(recipe)[pool.layer - 1]}-{pool.name}".removesuffix("-")

    def _tokens(self, clips: list[Clip]) -> list[list[Tokens]]:
        frames = np.concatenate([clip.frames for clip in clips])
        return [self.backbone.tokens(squares(frames, r.size), r.layers) for r in self.recipes]

    def _pool(self, passes: list[list[Tokens]], clips: list[Clip]) -> Tensor:
        rows = join_parts(self._parts(passes, clips))
        return mean_per_clip(rows, [len(clip.frames) for clip in clips]).cpu()

    def _parts(self, passes: list[list[Tokens]], clips: list[Clip]) -> dict[str, Tensor]:
        parts: dict[str, Tensor] = {}
        for recipe, tokens in zip(self.recipes, passes, strict=True):
            layer = dict(zip(recipe.layers, tokens, strict=True))
            foreground = border_contrast(layer[recipe.foreground].patches.detach())
            weights = {"foreground": _patch_weights(foreground, clips, graded_in_mask=False)}
            if any(pool.over == "details" for pool in recipe.pools):
                rare = rarity(layer[recipe.details].patches.detach())
                weights["details"] = _patch_weights(rare, clips, graded_in_mask=True)
            for pool in recipe.pools:
                pooled = _pooled(pool, layer[pool.layer], weights[pool.over])
                parts[self._part_name(recipe, pool)] = pooled
        return parts | {LAYOUT: layout_pool(passes[-1][0].patches)}


def default(device: torch.device) -> FusedEncoder:
    return FusedEncoder(load_backbone(DINOV2, device), DEFAULT)


def thorough(device: torch.device) -> FusedEncoder:
    return FusedEncoder(load_backbone(DINOV2, device), THOROUGH)


def on_any_backbone(name: str, device: torch.device) -> FusedEncoder:
    backbone = load_backbone(name, device)
    return FusedEncoder(backbone, (Recipe.for_any(backbone),))


def _pooled(pool: Pool, tokens: Tokens, weights: Tensor) -> Tensor:
    def prepared(rows: Tensor) -> Tensor:
        return whitened(rows, pool.layer) if pool.whiten else rows

    if pool.kind == "summary":
        return tokens.summary
    if pool.kind == "mean":
        return prepared(mean_pool(tokens.patches, weights))
    return texture_pool(prepared(tokens.patches), weights)


def _patch_weights(saliency: Tensor, clips: list[Clip], graded_in_mask: bool) -> Tensor:
    """Graded by saliency. Where the user set a threshold, the mask that they saw governs."""
    graded = foreground_weights(unit_range(saliency)).split([len(clip.frames) for clip in clips])
    return torch.cat(
        [
            own * clip.weights(own) if graded_in_mask or clip.masks is None else clip.weights(own)
            for clip, own in zip(clips, graded, strict=True)
        ]
    )
