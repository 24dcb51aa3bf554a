"""Two classical ways to find objects from the same boxes. Each gives boxes with scores."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from benchmarks.field_sets import scores
from core.finding.boxes import boxes_around, sides

Scored = tuple[np.ndarray, np.ndarray]

_ACROSS = 24  # pixels of an object, once scaled


def template_matching(pixels: np.ndarray, crops: list[np.ndarray], diameter: float) -> Scored:
    """Peaks of the mean normalised correlation with the marked crops."""
    field, half = _scaled(pixels, diameter), _ACROSS // 2
    field = cv2.copyMakeBorder(field, half, half - 1, half, half - 1, cv2.BORDER_REPLICATE)
    templates = [cv2.resize(c, (_ACROSS, _ACROSS), interpolation=cv2.INTER_AREA) for c in crops]
    fit = np.mean([cv2.matchTemplate(field, t, cv2.TM_CCOEFF_NORMED) for t in templates], 0)
    peaks = (fit == ndimage.maximum_filter(fit, half + 1)) & (fit > 0.05)
    points = np.argwhere(peaks)[:, ::-1] * diameter / _ACROSS
    return boxes_around(points, diameter), fit[peaks]


def watershed(pixels: np.ndarray, crops: list[np.ndarray], diameter: float) -> Scored:
    """Otsu's threshold along the marks' colour, split at the distance transform's peaks.

    A region scores by how near its size is to the marks'.
    """
    field = _scaled(pixels, diameter)
    middles = [crop[len(crop) // 4 :, crop.shape[1] // 4 :] for crop in crops]
    colour = np.mean([m[: 2 * len(m) // 3, : 2 * m.shape[1] // 3].mean((0, 1)) for m in middles], 0)
    grey = cv2.GaussianBlur(field @ (colour - field.mean((0, 1))), (0, 0), 1)
    grey = (255 * (grey - grey.min()) / (np.ptp(grey) + 1e-9)).astype(np.uint8)
    mask = ndimage.binary_fill_holes(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1])
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    seeds, count = ndimage.label(mask & (depth == ndimage.maximum_filter(depth, _ACROSS // 2)))
    # OpenCV floods the smallest steps first, so this fills the mask before it leaves it.
    relief = np.dstack([np.where(mask, 255, 0).astype(np.uint8)] * 3)
    regions = cv2.watershed(relief, seeds.astype(np.int32)).clip(0) * mask
    spans = filter(None, ndimage.find_objects(regions, count))
    boxes = np.array([(x.start - 1, y.start - 1, x.stop + 1, y.stop + 1) for y, x in spans], float)
    boxes = boxes.reshape(-1, 4) * diameter / _ACROSS
    ratios = sides(boxes).prod(1) ** 0.5 / diameter
    return boxes, np.minimum(ratios, 1 / ratios)


def at_its_best(found: Sequence[Scored], truth: Sequence[np.ndarray]) -> tuple[float, float, float]:
    """Its scores at the threshold that suits the test fields best, which flatters it."""
    return max(
        scores([boxes[own > threshold] for boxes, own in found], truth)
        for threshold in np.arange(0.05, 0.95, 0.05)
    )


def _scaled(pixels: np.ndarray, diameter: float) -> np.ndarray:
    scale = _ACROSS / diameter
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=method)
