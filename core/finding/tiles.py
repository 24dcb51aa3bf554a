"""Squares of a scaled field as the backbone sees them, plain or varied for training."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from core.finding.field import Field

PATCH, GRID = 14, 16  # a patch's side in pixels, and a tile's in patches
SIDE = PATCH * GRID
MARGIN = 2  # patches that only give context: the neighbouring tile answers for them
STRIDE = PATCH * (GRID - 2 * MARGIN)
PATCH_CENTRES = PATCH * (np.indices((GRID, GRID))[::-1].reshape(2, -1).T + 0.5)  # (x, y)

_ZOOM, _STRETCH = 0.25, 0.1  # the most that a view varies, as natural logarithms
_CONTRAST, _STAIN, _LIGHT = 0.6, 0.3, 0.15
_TRIM = 0.3  # of the tile, from each side


def scale_of(step: int) -> float:
    """Scales are half an octave apart, so that cached features outlast a new mark."""
    return 2 ** (step / 2)


@dataclass(frozen=True)
class Tile:
    """View 0 is plain. The others are turned, zoomed, shifted and stained anew, at random."""

    field: Field
    step: int
    row: int
    column: int
    view: int = 0

    @property
    def key(self) -> str:
        return f"{self.field.key} tile {self.step} {self.row} {self.column} {self.view}"

    @property
    def core(self) -> np.ndarray:
        """The box of the field that it answers for."""
        corner = np.array([self.column, self.row])
        box = np.r_[corner, corner + 1] * STRIDE / scale_of(self.step)
        return np.minimum(box, np.tile(self.field.extent, 2))

    @property
    def is_trimmed(self) -> bool:
        """Every other view has edges of its own, which make cut objects out of whole ones."""
        return self.view > 0 and self.view % 2 == 0

    @cached_property
    def window(self) -> np.ndarray:
        """The box of the field that it may show."""
        if not self.is_trimmed:
            return np.r_[0, 0, self.field.extent]
        core, trims = self.core, self._random("window").uniform(0, _TRIM, 4)
        return core + trims * np.r_[core[2:] - core[:2], core[:2] - core[2:]]

    @cached_property
    def transform(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset from the field's pixels to the tile's."""
        scale = scale_of(self.step)
        matrix, shift = scale * np.eye(2), np.zeros(2)
        if self.view:
            random = self._random("geometry")
            zooms = np.exp(random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
            turn = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), self.view)
            matrix = np.diag(zooms) @ turn @ np.diag([1, (-1) ** (self.view // 4)]) @ matrix
            shift = random.uniform(-PATCH / 2, PATCH / 2, 2)
        centre = (np.array([self.column, self.row]) + 0.5) * STRIDE / scale
        return matrix, SIDE / 2 + shift - matrix @ centre

    def from_field(self, points: np.ndarray) -> np.ndarray:
        matrix, offset = self.transform
        return points @ matrix.T + offset

    def to_field(self, points: np.ndarray) -> np.ndarray:
        matrix, offset = self.transform
        return (points - offset) @ np.linalg.inv(matrix).T

    def pixels(self) -> np.ndarray:
        """uint8 (SIDE, SIDE, 3), with the field's outermost pixels repeated beyond its edges."""
        source, (matrix, offset) = self.field.pixels(scale_of(self.step)), self.transform
        matrix = matrix * self.field.extent / source.shape[1::-1]
        offset = offset + matrix.sum(1) / 2 - 0.5  # OpenCV counts from a pixel's centre
        return cv2.warpAffine(
            source,
            np.c_[matrix, offset],
            (SIDE, SIDE),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def framed(self, pixels: np.ndarray) -> np.ndarray:
        """Its `pixels` as the backbone sees them: in a plain frame, and with the view's stain."""
        corners = self.from_field(self.window.reshape(2, 2)).round().clip(0, SIDE).astype(int)
        columns, rows = (slice(*ends) for ends in np.sort(corners, 0).T)
        picture = np.full_like(pixels, self.field.fill)
        picture[rows, columns] = pixels[rows, columns]
        return self._restained(picture) if self.view else picture

    def _restained(self, picture: np.ndarray) -> np.ndarray:
        random, fill = self._random("stain"), np.array(self.field.fill)
        gains = np.exp(random.uniform(-_CONTRAST, _CONTRAST) + random.uniform(-_STAIN, _STAIN, 3))
        light = np.exp(random.uniform(-_LIGHT, _LIGHT, 3))
        curves = (fill + (np.arange(256)[:, None, None] - fill) * gains) * light
        picture = cv2.LUT(picture, curves.clip(0, 255).astype(np.uint8))
        if self.view % 3:
            return picture
        return cv2.GaussianBlur(picture, (0, 0), random.uniform(0.5, 1.5))

    def _random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.row, self.column, self.view, *purpose.encode()])


def tiles_over(field: Field, step: int) -> list[Tile]:
    columns, rows = np.ceil(field.extent * scale_of(step) / STRIDE).astype(int).tolist()
    return [Tile(field, step, row, column) for row in range(rows) for column in range(columns)]
