"""Drawing pictures: heatmaps, rings and boxes over images."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from core.data.sample import Region, Sample, resize, shrink

if TYPE_CHECKING:
    from core.explain.matches import Spot

_SCREEN_SIDE = 512
_MARK, _ALARM = (0, 229, 255), (255, 40, 60)


def sized(sample: Sample, side: int = _SCREEN_SIDE) -> Sample:
    """The sample, such that its maps are drawn at this size. What the model sees is unchanged."""
    scale = side / max(sample.size)
    height, width = (max(1, round(length * scale)) for length in sample.size)
    return replace(sample, drawn_at=(height, width))


def encoded(picture: np.ndarray, kind: str = "png") -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 88] * (kind == "jpeg")
    return cv2.imencode(f".{kind}", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def embedded(picture: np.ndarray, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(encoded(picture, kind)).decode()}"


def coloured(values: np.ndarray) -> np.ndarray:
    """Values from 0 to 1 in inferno, whose lightness rises evenly."""
    return cv2.applyColorMap((255 * values).astype(np.uint8), cv2.COLORMAP_INFERNO)[
        ..., ::-1
    ].copy()


def overlay(image: np.ndarray, heat: np.ndarray, opacity: float = 0.75) -> np.ndarray:
    """Over a grey copy, so that a stain's colours can't be taken for heat."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
    cover = opacity * (0.6 + 0.4 * heat[..., None])
    return (grey * (1 - cover) + coloured(heat) * cover).astype(np.uint8)


def marked(
    image: np.ndarray, box: tuple[float, ...] | None, spot: tuple[float, float] | None
) -> np.ndarray:
    image, (height, width) = image.copy(), image.shape[:2]

    def point(x: float, y: float) -> tuple[int, int]:
        return round(x * (width - 1)), round(y * (height - 1))

    if box:
        cv2.rectangle(image, point(*box[:2]), point(*box[2:]), _MARK, 2)
    if spot:
        cv2.circle(image, point(*spot), max(height, width) // 13, _MARK, 2, cv2.LINE_AA)
    return image


def cue_picture(
    image: np.ndarray, spots: Sequence[tuple[float, float, float, float]], box: tuple[float, ...]
) -> np.ndarray:
    """The spots under one outline, and the box that leaves them out."""
    scale = 320 / max(image.shape[:2])
    height, width = (max(8, round(scale * side)) for side in image.shape[:2])
    picture = marked(resize(image, height, width), box, None)
    covered = np.zeros((height, width), np.uint8)
    for spot in spots:
        covered[Region(spot).window(height, width)] = 1
    outlines = cv2.findContours(covered, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(picture, outlines, -1, _ALARM, 3)


def spot_picture(sample: Sample, spot: "Spot", zoom: bool = False) -> np.ndarray:
    """The example with the spot ringed; or just the third of it round the spot."""
    frames = sample.frames
    frame = resize(frames[min(spot.frame, len(frames) - 1)], *sized(sample, 384).canvas)
    if not zoom:
        return marked(shrink(frame, 192), None, (spot.x, spot.y))
    height, width = frame.shape[:2]
    return cv2.getRectSubPix(frame, (128, 128), (spot.x * width, spot.y * height))
