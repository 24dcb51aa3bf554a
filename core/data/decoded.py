"""What a reader is told, and what it finds in a file."""

from dataclasses import dataclass

import numpy as np

CLIP_FRAMES = 8


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about files that don't say it themselves."""


@dataclass(frozen=True)
class Decoded:
    frames: list[np.ndarray]  # each uint8 (height, width, 3); at most CLIP_FRAMES
    frame_count: int = 1  # in the file
    case_ids: frozenset[str] = frozenset()
    size: tuple[int, int] | None = None  # (height, width) in the file, if decoded smaller
    format: str = ""  # such as JPEG, TIFF or DICOM


def spaced_frames(count: int) -> list[int]:
    """Which of a clip's frames to keep: evenly spaced, from the first to the last."""
    return np.linspace(0, count - 1, min(count, CLIP_FRAMES)).round().astype(int).tolist()
