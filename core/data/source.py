"""What every reader offers: the cost of a file, from its header, and then its frames."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from core.data.bands import band_bytes
from core.data.decoded import CLIP_FRAMES, Decoded, spaced_frames
from core.interruption import check_interruption

FrameReader = Callable[[int], np.ndarray]

_CACHE_BYTES = 64 * 10**6


@dataclass(frozen=True)
class Frames:
    """A file whose scale is settled, so that a frame looks the same whichever others are read."""

    about: Decoded  # without its frames
    show: FrameReader  # uint8 (height, width, 3); asked in rising order

    def decoded(self) -> Decoded:
        frames = []
        for index in spaced_frames(self.about.frame_count):
            check_interruption()
            frames.append(self.show(index))
        return replace(self.about, frames=frames)


@dataclass(frozen=True)
class Source:
    memory: int  # bytes at the peak of `prepare` and `Frames.decoded`
    prepare: Callable[[], Frames]


class InterruptibleFile(io.BufferedReader):
    """Lets Stop reach into a library's own loop over a file."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))

    def read(self, size: int | None = -1) -> bytes:
        check_interruption()
        return super().read(size)


def cached(read: FrameReader, frame_bytes: int) -> FrameReader:
    """Frames are read once for their range and again to be shown, unless they are small or one."""
    return lru_cache(max(1, _CACHE_BYTES // max(1, frame_bytes)))(read)


def peak_bytes(frame_bytes: int, count: int, decoding: int, showing: int) -> int:
    """For `cached` frames, given what decoding one adds and what showing them adds."""
    if count == 1:  # one step is over before the other starts
        return frame_bytes + max(decoding, showing)
    held = min(count * frame_bytes, max(_CACHE_BYTES, frame_bytes) + frame_bytes)
    return held + decoding + showing


def shown_bytes(width: int, height: int, count: int) -> int:
    """The frames that are kept, and the room to make them in."""
    return 3 * width * height * min(count, CLIP_FRAMES) + band_bytes(width, height, count)
