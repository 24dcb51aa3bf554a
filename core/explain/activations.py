"""What each layer makes of an image's patches, with their position taken out."""

import threading
from dataclasses import dataclass

import numpy as np
import torch
from cachetools import LRUCache, cached
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from core.data.sample import Sample, squares
from core.encoders.base import Encoder
from core.encoders.pipeline import descriptor_key

_POSITION_DIRECTIONS = 16
_MOST_PATCHES = 64  # along a side


@dataclass(frozen=True)
class Activations:
    summaries: dict[str, Tensor]  # by layer: (frames, channels)
    grids: dict[str, Tensor]  # (frames, rows, columns, channels)

    @classmethod
    def of(cls, encoder: Encoder, sample: Sample, side: int, frame: int | None) -> Activations:
        """Of one frame, or of them all."""
        frames = sample.visible_frames if frame is None else sample.visible_frames[frame, None]
        layers = encoder.look(frames, side, sample.region.threshold)
        grids = {name: _thinned(layer.patches) for name, layer in layers.items()}
        if encoder.knows_position:
            for name, position in _positions(encoder, side).items():
                grids[name] = grids[name] - grids[name] @ position @ position.T
        return cls({name: layer.summary for name, layer in layers.items()}, grids)


def telling_layer(encoder: Encoder) -> str:
    """Late enough to know a thing's parts, and not yet blind to where they are."""
    return [n for n in encoder.streams["original"] if n in encoder.shown_layers][-2:][0]


def _key(encoder: Encoder, sample: Sample, side: int, frame: int | None) -> str:
    return descriptor_key(sample, encoder, f"{side} {frame}")


def _bytes(seen: Activations) -> int:
    return sum(grid.nbytes for grid in seen.grids.values())


# For the few images on show, which the user comes back to with each layer and each spot.
recent_activations = cached(LRUCache(160 * 2**20, _bytes), _key, threading.Lock())(Activations.of)


@cached(LRUCache(8), condition=threading.Condition())
def _positions(encoder: Encoder, side: int) -> dict[str, Tensor]:
    """Per layer, (channels, directions) in which patches vary where a picture has no subject."""
    grain = np.random.RandomState(0).randint(0, 256, (1, side // 4, side // 4, 3), np.uint8)
    blanks = np.concatenate([np.full((1, side, side, 3), 128, np.uint8), squares(grain, side)])
    return {
        name: principal_directions(
            (layer.patches - layer.patches.mean((1, 2), keepdim=True)).flatten(0, 2),
            _POSITION_DIRECTIONS,
        )
        for name, layer in encoder.look(blanks, side, None).items()
    }


def _thinned(patches: Tensor) -> Tensor:
    if patches.shape[1] <= _MOST_PATCHES:
        return patches
    return adaptive_avg_pool2d(patches.permute(0, 3, 1, 2), _MOST_PATCHES).permute(0, 2, 3, 1)


def principal_directions(centred: Tensor, count: int) -> Tensor:
    """(columns, up to `count`), the same on every call."""
    basis = torch.randn(centred.shape[1], count + 6, generator=torch.Generator().manual_seed(0))
    for _ in range(6):
        basis = torch.linalg.qr(centred.T @ (centred @ basis)).Q
    return basis[:, :count]
