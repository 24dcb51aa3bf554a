"""Drawing pictures: heatmaps, outlines and boxes over images. A film is RGBA, to lie over one."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from core.data.sample import Region, Sample, resize

if TYPE_CHECKING:
    from core.explain.matches import Spot

_SCREEN_SIDE, _SPOT_SIDE = 640, 256
_MARK, _ALARM = (0, 229, 255), (255, 40, 60)
# By heat: red, green, blue and opacity. `.legend` in inside.css draws the same.
_HEAT = {
    0.0: (255, 110, 0, 0),
    0.1: (255, 110, 0, 0),
    0.5: (255, 160, 0, 65),
    1.0: (255, 240, 40, 85),
}
BLANK_BELOW = 0.25
_CONTOURS = {BLANK_BELOW: (255, 120, 0), 0.6: (255, 240, 40)}
_HEAT_COLOURS = np.stack(
    [np.interp(np.arange(256) / 255, list(_HEAT), own) for own in np.array([*_HEAT.values()]).T], 1
).astype(np.uint8)


def sized(sample: Sample, side: int = _SCREEN_SIDE) -> Sample:
    """The sample, such that its maps are drawn at this size. What the model sees is unchanged."""
    scale = side / max(sample.size)
    height, width = (max(1, round(length * scale)) for length in sample.size)
    return replace(sample, drawn_at=(height, width))


def encoded(picture: np.ndarray, kind: str = "png") -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 88] * (kind == "jpeg")
    order = cv2.COLOR_RGBA2BGRA if picture.shape[2] == 4 else cv2.COLOR_RGB2BGR
    return cv2.imencode(f".{kind}", cv2.cvtColor(picture, order), options)[1].tobytes()


def embedded(picture: np.ndarray, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(encoded(picture, kind)).decode()}"


def heat_film(heat: np.ndarray) -> np.ndarray:
    """Clear where there is no evidence. Contours keep it apart from a stain of the same hue."""
    film = _HEAT_COLOURS[(255 * heat).astype(np.uint8)]
    for level, colour in _CONTOURS.items():
        _trace(film, heat >= level, colour)
    return film


def outline_film(mask: np.ndarray) -> np.ndarray:
    film = np.zeros((*mask.shape, 4), np.uint8)
    _trace(film, mask, (255, 255, 255))
    return film


def _trace(film: np.ndarray, mask: np.ndarray, colour: tuple[int, ...]) -> None:
    """With a dark edge, so that it shows on any image."""
    lines = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    width = max(1, round(max(mask.shape) / 400))
    cv2.drawContours(film, lines, -1, (0, 0, 0, 130), 2 * width, cv2.LINE_AA)
    cv2.drawContours(film, lines, -1, (*colour, 255), width, cv2.LINE_AA)


def laid_over(image: np.ndarray, film: np.ndarray) -> np.ndarray:
    return np.asarray(
        Image.alpha_composite(Image.fromarray(image).convert("RGBA"), Image.fromarray(film))
    )[..., :3]


def overlay(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    return laid_over(image, heat_film(heat))


def cut_out(image: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """On a chequer, which can't be taken for a dark part of the image."""
    rows, columns = (np.arange(side) // max(1, max(kept.shape) // 32) for side in kept.shape)
    chequer = np.array([255, 205], np.uint8)[(rows[:, None] + columns) % 2]
    return np.where(kept[..., None], image, chequer[..., None])


def tinted(image: np.ndarray, colours: np.ndarray, region: Region) -> np.ndarray:
    """The image's own light and shade, in a map's colours, within the region's box."""
    picture = image.copy()
    window = picture[region.window(*image.shape[:2])]
    grey = cv2.cvtColor(window, cv2.COLOR_RGB2GRAY)
    shade = cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX)
    hues = cv2.cvtColor(resize(colours, *grey.shape), cv2.COLOR_RGB2YCrCb)
    hues[..., 0] = cv2.addWeighted(hues[..., 0], 0.4, shade, 0.6, 0)
    window[:] = cv2.cvtColor(hues, cv2.COLOR_YCrCb2RGB)
    return picture


def cue_picture(
    image: np.ndarray, spots: Sequence[tuple[float, float, float, float]], box: tuple[float, ...]
) -> np.ndarray:
    """The spots under one outline, and the box that leaves them out."""
    scale = 320 / max(image.shape[:2])
    height, width = (max(8, round(scale * side)) for side in image.shape[:2])
    picture = resize(image, height, width).copy()
    left, top, right, bottom = (np.array(box) * (2 * (width - 1, height - 1))).astype(int).tolist()
    cv2.rectangle(picture, (left, top), (right, bottom), _MARK, 2)
    covered = np.zeros((height, width), np.uint8)
    for spot in spots:
        covered[Region(spot).window(height, width)] = 1
    outlines = cv2.findContours(covered, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(picture, outlines, -1, _ALARM, 3)


def spot_picture(sample: Sample, spot: Spot, share: float = 0.45) -> np.ndarray:
    """A square round the ringed spot. Near an edge it moves inwards, and is never padded."""
    frame = sample.frames[spot.frame]
    side = max(1, min(round(share * max(frame.shape[:2])), *frame.shape[:2]))
    sides, middle = np.array(frame.shape[1::-1]), np.array([spot.x, spot.y]) * frame.shape[1::-1]
    left, top = corner = np.clip(middle - side / 2, 0, sides - side).round().astype(int)
    picture = resize(frame[top : top + side, left : left + side], _SPOT_SIDE, _SPOT_SIDE).copy()
    centre = ((middle - corner) * _SPOT_SIDE / side).round().astype(int).tolist()
    return cv2.circle(picture, centre, _SPOT_SIDE // 5, _MARK, 2, cv2.LINE_AA)
