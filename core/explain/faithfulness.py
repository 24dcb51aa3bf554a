"""Does blurring a heatmap's hottest part cost more confidence than blurring elsewhere?"""

from collections.abc import Hashable
from dataclasses import dataclass

import cv2
import numpy as np

from core.data.sample import Sample, resize, shrink
from core.encoders.base import Encoder
from core.fitted import Fitted

HOTTEST = 0.15
_CONTROLS = 4
_LEAST_COST = 0.1  # less than this shows nothing either way


@dataclass(frozen=True)
class BlurTest:
    """The target's probability, and the pictures behind the last two figures."""

    untouched: float
    hottest_blurred: float
    elsewhere_blurred: float  # the mean over several places
    hottest_picture: np.ndarray
    elsewhere_picture: np.ndarray

    @property
    def passed(self) -> bool:
        cost = self.untouched - self.hottest_blurred
        return cost > _LEAST_COST and cost >= 2 * (self.untouched - self.elsewhere_blurred)


def blur_test(
    encoder: Encoder, fitted: Fitted, sample: Sample, heatmap: np.ndarray, target: Hashable
) -> BlurTest:
    """The same shape is moved, wrapping round, to the random places that overlap it least."""
    frames = np.stack([shrink(frame, 448) for frame in sample.visible_frames])
    heat = resize(heatmap[sample.region.window(*heatmap.shape)], *frames.shape[1:3])
    hottest = np.zeros(heat.size, bool)
    hottest[np.argsort(-heat, axis=None, kind="stable")[: round(HOTTEST * heat.size)]] = True
    shape = hottest.reshape(heat.shape)
    shifts = np.random.default_rng(0).integers(0, heat.shape, (4 * _CONTROLS, 2))
    moved = sorted((np.roll(shape, s, (0, 1)) for s in shifts), key=lambda m: (m & shape).sum())
    versions = [frames, *(_blurred(frames, mask) for mask in (shape, *moved[:_CONTROLS]))]
    clips = [encoder.prepare(version, sample.region.threshold) for version in versions]
    shares = fitted.probabilities(encoder.describe(clips))[:, fitted.column(target)]
    return BlurTest(
        float(shares[0]), float(shares[1]), float(shares[2:].mean()), versions[1][0], versions[2][0]
    )


def _blurred(frames: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The patch fades in, since a hard rim would itself be something new to see."""
    side = max(mask.shape)
    cover = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), side / 64)[..., None]
    soft = np.stack([cv2.GaussianBlur(frame, (0, 0), side / 16) for frame in frames])
    return (frames * (1 - cover) + soft * cover).round().astype(np.uint8)
