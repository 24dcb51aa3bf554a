"""The spots in the examples that look, to the model, like a spot in a query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from core.data.decoded import CLIP_FRAMES
from core.data.sample import Sample
from core.encoders.base import Encoder
from core.errors import InputError, UnreadableError


@dataclass(frozen=True)
class Spot:
    example: int
    frame: int
    x: float  # shares of the whole image's width and height
    y: float
    strength: float

    @classmethod
    def at(cls, example: int, sample: Sample, place: Sequence[float], strength: float) -> "Spot":
        """`place` is (frame, down, across), as shares of the clip and of what the model saw."""
        left, top, right, bottom = sample.region.box or (0, 0, 1, 1)
        frame = int(place[0] * min(sample.frame_count, CLIP_FRAMES))
        return cls(
            example,
            frame,
            left + place[2] * (right - left),
            top + place[1] * (bottom - top),
            strength,
        )


def place_of(flat_index: np.ndarray | int, shape: Sequence[int]) -> np.ndarray:
    """The middle of a cell of a (frames, rows, columns) grid, as shares: (3, ...)."""
    cells = np.unravel_index(flat_index, shape)
    return np.stack([(cell + 0.5) / side for cell, side in zip(cells, shape, strict=True)])


@torch.no_grad()
def matching_spots(
    encoder: Encoder,
    sample: Sample,
    x: float,
    y: float,
    examples: Mapping[int, Sample],
    frame: int = 0,
) -> list[Spot]:
    """The best spot in each of `examples`, best first. `x` and `y` are shares of the image."""
    left, top, right, bottom = sample.region.box or (0, 0, 1, 1)
    if not sample.region.holds(x, y):
        raise InputError("That spot is outside the box, so the model does not see it.")
    layer = encoder.streams["original"][-2:][0]
    grid = encoder.trace(sample).layers[layer].grid
    shares = (
        frame / min(sample.frame_count, CLIP_FRAMES),
        (y - top) / (bottom - top),
        (x - left) / (right - left),
    )
    wanted = grid[tuple(min(int(s * n), n - 1) for s, n in zip(shares, grid.shape, strict=False))]
    centre, spots = grid.mean((0, 1, 2)), []
    for index, example in examples.items():
        try:
            other = encoder.trace(example).layers[layer].grid
        except UnreadableError:  # it teaches from its descriptors, but can't be shown
            continue
        similarity = cosine_similarity(other - centre, wanted - centre, dim=-1)
        place = place_of(int(similarity.argmax()), similarity.shape).tolist()
        spots.append(Spot.at(index, example, place, float(similarity.max())))
    return sorted(spots, key=lambda spot: -spot.strength)
