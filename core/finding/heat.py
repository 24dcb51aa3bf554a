"""The heat map, with a bump on each object: what patches learn to draw, and its peaks.

Each patch draws the map over itself and its eight neighbours, at twice the patches' resolution.
Averaging those drawings places objects between patches, and gives each point nine opinions.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree
from torch.nn.functional import fold

from core.finding.boxes import boxes_around, centres, clipped, edge_distances, sides, survivors
from core.finding.tiles import GRID, MARGIN, PATCH, SIDE, Tile, scale_of

_CELL, _CELLS = PATCH / 2, 2 * GRID  # a cell of the map in the tile's pixels, and how many across
_DRAWN, _BEYOND = 6, 2  # cells across a patch's drawing, and how many of them are past its edge
OUTPUTS = _DRAWN**2

# These are in diameters of the object.
_SPREAD = 0.2
_APART = 0.35  # the closest that two objects' centres are told apart
WHOLE = 0.45  # from the edge, beyond which an object is all in view

_LEAST_IN_VIEW = 0.25  # of an object that a view's own edge cuts


@dataclass(frozen=True)
class Peaks:
    """The highest first."""

    points: np.ndarray  # (x, y) in the field's pixels
    heights: np.ndarray
    depths: np.ndarray  # from the field's edge, in diameters

    def __getitem__(self, chosen: np.ndarray) -> Peaks:
        return Peaks(self.points[chosen], self.heights[chosen], self.depths[chosen])


def drawings_of(tile: Tile, points: np.ndarray, diameter: float) -> np.ndarray:
    """(patches, OUTPUTS): what each patch should draw, for objects at these points of the field."""
    if tile.is_trimmed:
        boxes = clipped(boxes_around(points, diameter), tile.window)
        points = centres(boxes[sides(boxes).prod(1) > _LEAST_IN_VIEW * diameter**2])
    spread = _SPREAD * diameter * np.sqrt(abs(np.linalg.det(tile.transform[0])))
    points = tile.from_field(points)
    points = points[(abs(points - SIDE / 2) < SIDE / 2 + 4 * spread).all(1)]
    cells = _CELL * (np.arange(-_BEYOND, _CELLS + _BEYOND) + 0.5)
    across, down = np.exp(-0.5 * ((cells - points.T[..., None]) / spread) ** 2).astype(np.float32)
    heat = (down[:, :, None] * across[:, None]).max(0, initial=0)
    return sliding_window_view(heat, (_DRAWN, _DRAWN))[::2, ::2].reshape(-1, OUTPUTS)


def merged(drawings: np.ndarray) -> np.ndarray:
    """A tile's heat map, from its patches' drawings."""
    drawn = torch.from_numpy(drawings).T
    both = torch.cat([drawn, torch.ones_like(drawn)])
    total, count = fold(both, _CELLS, _DRAWN, padding=_BEYOND, stride=2)
    return (total / count).numpy()


def stitched(tiles: Sequence[Tile], maps: Iterable[np.ndarray], per_patch: int) -> np.ndarray:
    """One map from those of a field's plain tiles, with zeros where a tile is left out."""
    margin, core = per_patch * MARGIN, per_patch * (GRID - 2 * MARGIN)
    rows, columns = (np.max([(tile.row, tile.column) for tile in tiles], 0) + 1).tolist()
    whole = None
    for tile, own in zip(tiles, maps, strict=True):
        if whole is None:
            whole = np.zeros((rows * core, columns * core, *own.shape[2:]), np.float32)
        top, left = tile.row * core, tile.column * core
        whole[top : top + core, left : left + core] = own[margin:-margin, margin:-margin]
    assert whole is not None
    return whole


def peaks_of(
    tiles: Sequence[Tile], maps: Iterable[np.ndarray], diameter: float, lowest: float, gain: float
) -> Peaks:
    """From the heat maps of one field's plain tiles.

    A cut object draws a lower bump, so heights are raised by up to `gain` towards the edge.
    """
    extent, cell = tiles[0].field.extent, _CELL / scale_of(tiles[0].step)
    columns, rows = (extent / cell).round().clip(1).astype(int)
    heat = stitched(tiles, maps, 2)[:rows, :columns]
    heat = cv2.resize(heat, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    tops = (heat == cv2.dilate(heat, np.ones((3, 3)))) & (heat > lowest / (1 + gain))
    points = (np.argwhere(tops)[:, ::-1] + 0.5) * cell / 2
    depths = edge_distances(points, extent) / diameter
    heights = heat[tops] * (1 + gain * (1 - depths / WHOLE).clip(0, 1))
    peaks = Peaks(points, heights, depths)[np.argsort(-heights, kind="stable")]
    peaks = peaks[(peaks.heights > lowest) & (peaks.depths > 0)]
    crowded = KDTree(peaks.points).query_pairs(_APART * diameter, output_type="ndarray")
    return peaks[survivors(crowded, len(peaks.points))]
