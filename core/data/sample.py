"""The unit that flows through the code: a still or a clip, with its region and patient."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from core.errors import InputError

CLIP_FRAMES = 8
WORKING_SIDE = 1024  # models see 224 px at most; this leaves room for regions and for display


@dataclass(frozen=True)
class Region:
    """What matters in an image: a box, or a saliency threshold.

    The box is (left, top, right, bottom) as shares of the width and height, and is all that the
    model then sees. The threshold, from 0 to 1, decides what counts as foreground.
    """

    box: tuple[float, float, float, float] | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.box is not None:
            left, top, right, bottom = self.box
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise InputError("A box needs left < right and top < bottom, all from 0 to 1.")
            object.__setattr__(self, "box", tuple(map(float, self.box)))
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError("The foreground threshold runs from 0 to 1.")

    def over(self, general: Region) -> Region:
        """This region, with whatever it leaves unsaid taken from a general one."""
        threshold = general.threshold if self.threshold is None else self.threshold
        return Region(self.box or general.box, threshold)

    def holds(self, x: float, y: float) -> bool:
        left, top, right, bottom = self.box or (0, 0, 1, 1)
        return left <= x <= right and top <= y <= bottom

    def window(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns inside the box: at least one of each."""
        left, top, right, bottom = self.box or (0, 0, 1, 1)
        row, column = int(top * height), int(left * width)
        rows = slice(row, max(row + 1, round(bottom * height)))
        return rows, slice(column, max(column + 1, round(right * width)))


@dataclass(frozen=True)
class Decoded:
    """What a reader found in a file."""

    frames: list[np.ndarray]  # each uint8 (height, width, 3); at most CLIP_FRAMES
    frame_count: int = 1  # in the file
    patient: str | None = None
    size: tuple[int, int] | None = None  # (height, width) in the file, if decoded smaller


@dataclass(frozen=True)
class Sample:
    """Frames are fetched on demand, so that thousands of samples cost no memory."""

    content_id: str
    size: tuple[int, int]  # (height, width) of the original
    load: Callable[[], np.ndarray] = field(repr=False, compare=False)
    frame_count: int = 1
    region: Region = Region()
    group: str | None = None

    @property
    def frames(self) -> np.ndarray:
        """uint8 (frames, height, width, 3), at most WORKING_SIDE along either side."""
        return self.load()

    @property
    def visible_frames(self) -> np.ndarray:
        """The frames, cut to the region's box."""
        frames = self.frames
        rows, columns = self.region.window(*frames.shape[1:3])
        return frames[:, rows, columns]

    @classmethod
    def of(cls, decoded: Decoded) -> Sample:
        height, width = decoded.frames[0].shape[:2]
        working = fitted_size(height, width, WORKING_SIDE)
        frames = np.stack([resize(frame, *working) for frame in decoded.frames])
        return cls(
            content_id=content_id_of(frames),
            size=decoded.size or (height, width),
            load=lambda: frames,
            frame_count=decoded.frame_count,
            group=patient_group(decoded.patient),
        )


def content_id_of(frames: np.ndarray) -> str:
    digest = hashlib.sha256(repr(frames.shape).encode())
    digest.update(np.ascontiguousarray(frames).data)
    return digest.hexdigest()[:32]


def patient_group(patient: str | None) -> str | None:
    """A stand-in for a patient's identifier, which itself goes no further."""
    key = (patient or "").strip().casefold()
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32] if key else None


def spaced_frames(count: int) -> list[int]:
    """Which of a clip's frames to keep: evenly spaced, from the first to the last."""
    return np.linspace(0, count - 1, min(count, CLIP_FRAMES)).round().astype(int).tolist()


def stretch(frames: np.ndarray, count: int) -> np.ndarray:
    """Exactly `count` frames, evenly spaced, repeating them if there are too few."""
    return frames[np.linspace(0, len(frames) - 1, count).round().astype(int)]


def fitted_size(height: int, width: int, longest: int) -> tuple[int, int]:
    scale = min(1.0, longest / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def resize(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    """Averages when shrinking, so that fine texture doesn't alias."""
    if picture.shape[:2] == (height, width):
        return picture
    shrinking = height * width < picture.shape[0] * picture.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    return cv2.resize(picture, (width, height), interpolation=method)


def shrink(picture: np.ndarray, longest: int) -> np.ndarray:
    return resize(picture, *fitted_size(picture.shape[0], picture.shape[1], longest))


def squares(frames: np.ndarray, side: int) -> np.ndarray:
    """(frames, side, side, 3): whole frames, squashed rather than cropped."""
    return np.stack([resize(frame, side, side) for frame in frames])
