"""Does blurring a heatmap's hottest part cost more evidence than blurring elsewhere?"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from core.data.sample import resize, shrink
from core.devices import device_work
from core.encoders.base import Encoder
from core.explain.explanation import Heatmaps, log_odds
from core.fitted import Fitted

HOTTEST = 0.15
_CONTROLS = 4
_SIDE = 224  # at which shapes and blurs are worked out


@dataclass(frozen=True)
class BlurTest:
    """The log-odds that the map explains, and the pictures behind the last two figures."""

    untouched: float
    hottest_blurred: float
    elsewhere_blurred: float  # the mean over several places
    pictures: tuple[np.ndarray, np.ndarray]

    @property
    def probabilities(self) -> tuple[float, float, float]:
        return tuple(expit([self.untouched, self.hottest_blurred, self.elsewhere_blurred]).tolist())

    @property
    def costs(self) -> tuple[float, float]:
        """Of blurring the hottest part, and elsewhere."""
        return self.untouched - self.hottest_blurred, self.untouched - self.elsewhere_blurred

    @property
    def passed(self) -> bool:
        hottest, elsewhere = self.costs
        return hottest > 0 and hottest >= 2 * elsewhere


@device_work()
def blur_test(
    encoder: Encoder, fitted: Fitted, maps: Heatmaps, heatmap: np.ndarray, frame: int = 0
) -> BlurTest:
    """The same shape is moved, wrapping round, to the random places that overlap it least.

    Of a clip, only the frame that the map is of is blurred.
    """
    region, frames = maps.seen.region, maps.seen.visible_frames
    small = shrink(frames[frame], _SIDE)
    heat = resize(heatmap[region.window(*heatmap.shape)], *small.shape[:2])
    hottest = np.zeros(heat.size, bool)
    hottest[np.argsort(-heat, axis=None, kind="stable")[: round(HOTTEST * heat.size)]] = True
    shape = hottest.reshape(heat.shape)
    shifts = np.random.default_rng(0).integers(0, heat.shape, (4 * _CONTROLS, 2)).tolist()
    moved = sorted((np.roll(shape, s, (0, 1)) for s in shifts), key=lambda m: (m & shape).sum())
    soft = cv2.GaussianBlur(small, (0, 0), max(heat.shape) / 16)
    pictures = [covered(frames[frame], soft, mask) for mask in (shape, *moved[:_CONTROLS])]
    versions = [frames, *(np.stack([*frames[:frame], p, *frames[frame + 1 :]]) for p in pictures)]
    descriptors = encoder.describe([encoder.prepare(v, region.threshold) for v in versions])
    odds = log_odds(fitted, descriptors, maps.target, maps.rival)
    return BlurTest(
        float(odds[0]), float(odds[1]), float(odds[2:].mean()), (pictures[0], pictures[1])
    )


def covered(picture: np.ndarray, cover: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The cover fades in, since a hard rim would itself be something new to see."""
    share = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), max(mask.shape) / 64)
    share = resize(share, *picture.shape[:2]).clip(0, 1)[..., None]
    mixed = picture * (1 - share) + resize(cover, *picture.shape[:2]) * share
    return mixed.round().astype(np.uint8)
