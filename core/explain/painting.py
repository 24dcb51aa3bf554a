"""What would the answer be without the part that a person has painted over?"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from core.data.sample import resize, shrink
from core.devices import device_work
from core.encoders.base import Encoder
from core.encoders.pipeline import Described
from core.explain.faithfulness import covered
from core.fitted import Fitted
from core.prediction import Prediction

Stroke = Sequence[tuple[float, float]]  # points, as shares of the whole image's width and height

_FILL_SIDE, _MASK_SIDE = 96, 512


@device_work()
def answer_without(
    encoder: Encoder,
    fitted: Fitted,
    item: Described,
    strokes: Sequence[Stroke],
    brush: float,
    frame: int = 0,
) -> tuple[Prediction, np.ndarray]:
    """And the frame as the model then sees it. `brush` is a share of the image's longer side.

    Paint takes the colours round it, in every frame: a flat patch would be a new thing to see.
    """
    sample, frames = item.sample, item.sample.visible_frames
    height, width = (max(1, round(side * _MASK_SIDE / max(sample.size))) for side in sample.size)
    paint = np.zeros((height, width), np.uint8)
    lines = [
        (np.array([*stroke, stroke[-1]]) * (width, height)).astype(np.int32) for stroke in strokes
    ]
    cv2.polylines(paint, lines, False, 255, max(1, round(brush * _MASK_SIDE)))
    paint = paint[sample.region.window(height, width)]
    erased = np.stack([_erased(picture, paint) for picture in frames])
    descriptors = encoder.describe([encoder.prepare(erased, sample.region.threshold)])
    return fitted.predictions([replace(item, descriptors=descriptors)])[0], erased[frame]


def _erased(picture: np.ndarray, paint: np.ndarray) -> np.ndarray:
    small = np.ascontiguousarray(shrink(picture, _FILL_SIDE))
    # A little wider, so that nothing under the paint shows through its fading rim.
    hole = cv2.dilate(resize(paint, *small.shape[:2]), np.ones((3, 3), np.uint8)) > 64
    if hole.all():
        return np.full_like(picture, 128)
    return covered(picture, cv2.inpaint(small, hole.astype(np.uint8), 3, cv2.INPAINT_NS), hole)
