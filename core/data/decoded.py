"""What a reader is told, and what it finds in a file."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from core.errors import InputError

CLIP_FRAMES = 8

Pages = Literal["channels", "slices", "frames"]
Kind = Literal["still", "clip", "stack"]

# (centre, width) in Hounsfield units.
CT_WINDOWS: dict[str, tuple[float, float]] = {
    "brain": (40, 80),
    "subdural": (75, 215),
    "soft tissue": (40, 400),
    "liver": (60, 160),
    "lung": (-600, 1500),
    "bone": (400, 1800),
}


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about files that don't say it themselves."""

    pages: Pages | None = None
    window: str | None = None  # a key of CT_WINDOWS, for data in Hounsfield units alone

    def __post_init__(self) -> None:
        for name, choices in (("pages", get_args(Pages)), ("window", tuple(CT_WINDOWS))):
            if (value := getattr(self, name)) not in (None, *choices):
                listed = ", ".join(map(repr, choices))
                raise InputError(f"`{name}` can't be {value!r}. Choose one of {listed}.")

    def over(self, general: ReadOptions) -> ReadOptions:
        """These, with whatever they leave unsaid taken from general ones."""
        return ReadOptions(self.pages or general.pages, self.window or general.window)


@dataclass(frozen=True)
class Decoded:
    frames: list[np.ndarray]  # each uint8 (height, width, 3); at most CLIP_FRAMES
    frame_count: int = 1  # in the file
    case_ids: frozenset[str] = frozenset()
    size: tuple[int, int] | None = None  # (height, width) in the file, if decoded smaller
    format: str = ""  # such as JPEG, TIFF or DICOM
    kind: Kind = "still"
    pages_unexplained: bool = False  # by the file, whatever the options say
    volume_count: int = 1  # a stack may be several volumes of one depth, one after another
    is_ct: bool = False  # in Hounsfield units, so that a window applies
    device_id: str = ""  # a digest of maker and model
    series_id: str = ""  # a digest, for one slice of a cross-sectional DICOM series
    position: float | None = None  # of that slice, in millimetres along its normal
    channels: list[np.ndarray] = field(default_factory=list)  # uint8 grey; of the first frame


def spaced_frames(count: int) -> list[int]:
    """Which of a clip's frames to keep: evenly spaced, from the first to the last."""
    if count <= CLIP_FRAMES:
        return list(range(count))
    return np.linspace(0, count - 1, CLIP_FRAMES).round().astype(int).tolist()


def digest_of(*values: object) -> str:
    """A stand-in for header values, or "" if there are none."""
    texts = [str(value or "").strip("\0 ").casefold() for value in values]
    joined = "\n".join(texts).encode(errors="replace")
    return hashlib.sha256(joined).hexdigest() if any(texts) else ""
