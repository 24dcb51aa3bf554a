"""One kind's detector: arrays and settings, which need no marks or pixels of the taught fields."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from core.finding.boxes import boxes_around, clipped
from core.finding.features import TileEncoder
from core.finding.field import Field
from core.finding.heat import OUTPUTS, Peaks, merged, peaks_of, stitched
from core.finding.kinds import step_for
from core.finding.ridge import predicted
from core.finding.tiles import GRID, PATCH, Tile, scale_of, tiles_over

_SIZE_RANGE = 0.6  # of a box's side about the kind's diameter, as a natural logarithm
_FLAT = 0.2  # grey levels of contrast, below which there is nothing to see
_SLIVER = 0.3  # a peak that is nearer to the edge, in diameters, shows only the visible part


@dataclass(frozen=True)
class Cutoffs:
    """What a peak must reach to be an object."""

    height: float
    depth: float  # from the edge, in diameters: 0 counts slivers, and 0.2 those about half in view

    def passed(self, peaks: Peaks) -> np.ndarray:
        return (peaks.heights > self.height) & (peaks.depths > self.depth)


@dataclass(frozen=True, eq=False)
class Detector:
    diameter: float  # at the reference magnification
    # (features + 1, OUTPUTS + 2): a patch's drawing, and the logarithms of its object's width and
    # height in the tile. A typical object that was not taught draws a peak of height 1.
    coefficients: np.ndarray
    cutoffs: Cutoffs
    edge_gain: float  # see `peaks_of`
    least_contrast: float  # the backbone sees shapes even in the noise of an empty field
    cover: float  # the share of the taught fields that its objects take up

    def tiles(self, field: Field, zoom: float) -> list[Tile]:
        return tiles_over(field, step_for(self.diameter * zoom))

    def detect(
        self, tiles: Sequence[Tile], zoom: float, encoder: TileEncoder
    ) -> tuple[np.ndarray, np.ndarray]:
        """Boxes and scores, the best first, in these tiles of one field."""
        heat, measures = [], []
        for features in encoder(tiles):
            outputs = predicted(features[:, :-1], self.coefficients)
            heat.append(merged(outputs[:, :OUTPUTS]))
            measures.append(np.c_[outputs[:, OUTPUTS:], features[:, -1]].reshape(GRID, GRID, -1))
        diameter, scale = self.diameter * zoom, scale_of(tiles[0].step)
        peaks = peaks_of(tiles, heat, diameter, self.cutoffs.height, self.edge_gain)
        peaks = peaks[self.cutoffs.passed(peaks)]
        places = (peaks.points * scale / PATCH - 0.5).T[::-1]
        *log_sides, contrast = (
            map_coordinates(grid, places, order=1, mode="nearest")
            for grid in np.moveaxis(stitched(tiles, measures, 1), -1, 0)
        )
        ratios = np.stack(log_sides, 1) - np.log(diameter * scale)
        lengths = diameter * np.exp(ratios.clip(-_SIZE_RANGE, _SIZE_RANGE))
        # The peak of a cut object is in the middle of what is in view.
        extent = tiles[0].field.extent
        room = 2 * np.minimum(peaks.points, extent - peaks.points)
        lengths = np.minimum(lengths, np.maximum(room, _SLIVER * diameter))
        boxes = clipped(boxes_around(peaks.points, lengths), np.r_[0, 0, extent])
        visible = contrast > max(self.least_contrast, _FLAT)
        return boxes[visible], peaks.heights[visible]
