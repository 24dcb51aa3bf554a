"""Pictures for the page and the report. They are embedded, so no address can leak one."""

import base64
import threading
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np
from cachetools import LRUCache, cached

from core.data.sample import Sample, resize, shrink

if TYPE_CHECKING:
    from core.explain.matches import Spot

_SCREEN_SIDE, _THUMBNAIL_SIDE = 384, 128
_MARK = (0, 229, 255)


def for_screen(sample: Sample) -> Sample:
    scale = _SCREEN_SIDE / max(sample.size)
    height, width = (max(1, round(side * scale)) for side in sample.size)
    return replace(sample, size=(height, width))


def embedded(picture: np.ndarray, kind: str = "png") -> str:
    encoded = cv2.imencode(
        f".{kind}",
        cv2.cvtColor(picture, cv2.COLOR_RGB2BGR),
        [cv2.IMWRITE_JPEG_QUALITY, 85] * (kind == "jpeg"),
    )[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"


@cached(LRUCache(24 * 2**20, len), lambda sample: sample.content_id, threading.Lock())
def thumbnail(sample: Sample) -> str:
    return embedded(shrink(sample.frames[0], _THUMBNAIL_SIDE), "jpeg")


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


def spot_picture(sample: Sample, spot: "Spot", zoom: bool = False) -> str:
    """The example with the spot ringed; or just the third of it round the spot."""
    frames = sample.frames
    frame = resize(frames[min(spot.frame, len(frames) - 1)], *for_screen(sample).size)
    if not zoom:
        return embedded(marked(shrink(frame, 192), None, (spot.x, spot.y)), "jpeg")
    height, width = frame.shape[:2]
    return embedded(cv2.getRectSubPix(frame, (128, 128), (spot.x * width, spot.y * height)), "jpeg")
