"""Does blurring a heatmap's hottest part cost more confidence than blurring elsewhere?"""

from collections.abc import Hashable
from dataclasses import dataclass

import cv2
import numpy as np

from core.data.sample import Sample, resize, shrink
from core.fitted import Fitted

HOTTEST = 0.15
_CONTROLS = 4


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
        return cost > 0.02 and cost >= 2 * (self.untouched - self.elsewhere_blurred)


def blur_test(fitted: Fitted, sample: Sample, heatmap: np.ndarray, target: Hashable) -> BlurTest:
    """The same shape is moved, wrapping round the edges, to random places."""
    frames = np.stack([shrink(frame, 448) for frame in sample.visible_frames])
    heat = resize(heatmap[sample.region.window(*heatmap.shape)], *frames.shape[1:3])
    hottest = np.zeros(heat.size, bool)
    hottest[np.argsort(-heat, axis=None, kind="stable")[: round(HOTTEST * heat.size)]] = True
    shifts = np.random.default_rng(0).uniform(0.2, 0.8, (_CONTROLS, 2)) * heat.shape
    masks = [np.roll(hottest.reshape(heat.shape), s, (0, 1)) for s in [(0, 0), *shifts.astype(int)]]
    blurred = np.stack([cv2.GaussianBlur(frame, (0, 0), max(heat.shape) / 16) for frame in frames])
    versions = [frames, *(np.where(mask[..., None], blurred, frames) for mask in masks)]
    clips = [fitted.encoder.prepare(version, sample.region.threshold) for version in versions]
    shares = fitted.logits(fitted.encoder.describe(clips)).softmax(1)[:, fitted.column(target)]
    return BlurTest(
        float(shares[0]), float(shares[1]), float(shares[2:].mean()), versions[1][0], versions[2][0]
    )
