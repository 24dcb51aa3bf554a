"""Extra views of the examples. They show the head which changes mean nothing."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class View:
    name: str
    apply: Callable[[np.ndarray], np.ndarray]  # on uint8 (frames, height, width, 3)
    turned: bool = False  # wrong for classes that differ by side or orientation


def _toned(
    frames: np.ndarray, gamma: float = 1, gains: tuple[float, ...] = (1, 1, 1)
) -> np.ndarray:
    curve = 255 * (np.arange(256) / 255)[:, None, None] ** gamma * np.array(gains)
    table = curve.clip(0, 255).astype(np.uint8)
    return np.stack([cv2.LUT(np.ascontiguousarray(frame), table) for frame in frames])


def _trimmed(frames: np.ndarray, before: float, after: float) -> np.ndarray:
    rows, columns = (slice(int(n * before), n - int(n * after)) for n in frames.shape[1:3])
    return frames[:, rows, columns]


def _blurred(frames: np.ndarray) -> np.ndarray:
    spread = max(frames.shape[1:3]) / 90
    return np.stack([cv2.GaussianBlur(np.ascontiguousarray(f), (0, 0), spread) for f in frames])


def _faded(frames: np.ndarray) -> np.ndarray:
    """As a weaker stain of another hue, or a flatter scan."""
    rows = np.ascontiguousarray(frames).reshape(-1, *frames.shape[2:])
    hsv = cv2.cvtColor(rows.astype(np.float32), cv2.COLOR_RGB2HSV)
    hsv[..., 0], hsv[..., 1] = (hsv[..., 0] + 24) % 360, 0.65 * hsv[..., 1]
    stained = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).reshape(frames.shape)
    return (0.7 * stained + 0.3 * stained.mean()).astype(np.uint8)


ORIGINAL = View("original", lambda frames: frames)

# Large projects use only the first few, so each kind of change comes early.
VIEWS = (
    ORIGINAL,
    View("mirrored", lambda frames: frames[:, :, ::-1], turned=True),
    View("warm", lambda frames: _toned(frames, gains=(1.1, 0.95, 0.85))),
    View("flipped", lambda frames: frames[:, ::-1], turned=True),
    View("bright crop", lambda frames: _toned(_trimmed(frames, 0, 0.15), gamma=0.8)),
    View("cool", lambda frames: _toned(frames, gains=(0.85, 1, 1.1))),
    View("turned left", lambda frames: np.rot90(frames, 1, (1, 2)), turned=True),
    View("dark crop", lambda frames: _toned(_trimmed(frames, 0.15, 0), gamma=1.25)),
    View("turned right", lambda frames: np.rot90(frames, 3, (1, 2)), turned=True),
    View("zoomed in", lambda frames: _trimmed(frames, 0.2, 0.2)),
    View("faded", _faded),
    View("softened", _blurred),
)
