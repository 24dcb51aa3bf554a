"""The spots in the examples that look, to the model, like a spot in a query."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import cosine_similarity, grid_sample, interpolate

from core.data.parallel import in_threads
from core.data.sample import Sample
from core.encoders.base import Encoder
from core.encoders.pipeline import Described
from core.errors import InputError, UnreadableError
from core.explain.activations import recent_activations, telling_layer
from core.fitted import Fitted


@dataclass(frozen=True)
class Spot:
    example: int
    frame: int
    x: float  # shares of the whole image's width and height
    y: float
    strength: float

    @classmethod
    def at(cls, example: int, sample: Sample, place: Sequence[float], strength: float) -> Spot:
        """`place` is as `place_of` gives it."""
        left, top, right, bottom = sample.region.box or (0, 0, 1, 1)
        x, y = left + place[2] * (right - left), top + place[1] * (bottom - top)
        return cls(example, int(place[0]), x, y, strength)


def place_of(flat_index: np.ndarray | int, shape: Sequence[int]) -> np.ndarray:
    """Of a cell of a (frames, rows, columns) grid: its frame, and its middle as shares."""
    frame, row, column = np.unravel_index(flat_index, shape)
    return np.stack([frame, (row + 0.5) / shape[1], (column + 0.5) / shape[2]])


def examples_to_match(
    fitted: Fitted,
    examples: Sequence[Sample],
    item: Described,
    target: Hashable,
    rival: Hashable | None,
) -> list[int]:
    """The two nearest examples of the target, and for contrast the nearest of its rival."""
    features, labels = fitted.parts(item.descriptors[:1]), fitted.check.labels
    nearest = fitted.neighbourhood.nearest(features, len(labels))[1][0].tolist()
    nearest = [row for row in nearest if examples[row].content_id != item.sample.content_id]
    own = [row for row in nearest if labels[row] == fitted.column(target)]
    others = [row for row in nearest if labels[row] != fitted.column(target)]
    others = [row for row in others if rival is None or labels[row] == fitted.column(rival)][:1]
    return [*own[: 3 - len(others)], *others]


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
    layer = telling_layer(encoder)
    grid = recent_activations(encoder, sample, encoder.size, frame).grids[layer]
    point = 2 * torch.tensor([[[[(x - left) / (right - left), (y - top) / (bottom - top)]]]]) - 1
    wanted = grid_sample(grid.permute(0, 3, 1, 2), point, "bilinear", "border", False).flatten()
    centre = grid.mean((0, 1, 2))

    def best_in(index: int) -> Spot | None:
        try:
            other = recent_activations(encoder, examples[index], encoder.size, None).grids[layer]
        except UnreadableError:  # it teaches from its descriptors, but can't be shown
            return None
        similarity = cosine_similarity(other - centre, wanted - centre, dim=-1)
        between = interpolate(similarity[None], scale_factor=4, mode="bicubic")[0]
        place = place_of(int(between.argmax()), between.shape).tolist()
        return Spot.at(index, examples[index], place, float(similarity.max()))

    return sorted(filter(None, in_threads(best_in, examples)), key=lambda spot: -spot.strength)
