"""The unit that flows through the code: a window on a still, a clip or a stack, and its case."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np

from core.data.decoded import Decoded
from core.errors import InputError

WORKING_SIDE = 1024  # of the copy that models and thumbnails start from
_MODEL_SIDE = 224  # the most that our own models see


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

    def narrowed(self, box: tuple[float, float, float, float]) -> Region:
        """To a box that is given as shares of this one."""
        left, top, right, bottom = self.box or (0, 0, 1, 1)
        x0, x1 = (round(left + share * (right - left), 6) for share in box[::2])
        y0, y1 = (round(top + share * (bottom - top), 6) for share in box[1::2])
        return Region((x0, y0, x1, y1), self.threshold)

    def widened(self, limit: Region, share: float) -> Region:
        """With each edge that lies within `limit` moved this share of the way to it."""
        own, outer = np.array([self.box or (0, 0, 1, 1), limit.box or (0, 0, 1, 1)], float)
        outer = np.r_[np.minimum(own, outer)[:2], np.maximum(own, outer)[2:]]
        return Region(tuple((own + share * (outer - own)).round(6)), self.threshold)

    def holds(self, x: float, y: float) -> bool:
        left, top, right, bottom = self.box or (0, 0, 1, 1)
        return left <= x <= right and top <= y <= bottom

    def matches(self, other: Region) -> bool:
        """Whether the two boxes are one window: they share over half of what they cover."""
        boxes = np.array([self.box or (0, 0, 1, 1), other.box or (0, 0, 1, 1)])
        shared = (boxes[:, 2:].min(0) - boxes[:, :2].max(0)).clip(0).prod()
        return bool(3 * shared > (boxes[:, 2:] - boxes[:, :2]).prod(1).sum())

    def window(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns inside the box: at least one of each."""
        left, top, right, bottom = self.box or (0, 0, 1, 1)
        row, column = int(top * height), int(left * width)
        rows = slice(row, max(row + 1, round(bottom * height)))
        return rows, slice(column, max(column + 1, round(right * width)))


@dataclass(frozen=True)
class Sample:
    """Pixels are fetched on demand, so that thousands of samples cost no memory."""

    content_id: str
    size: tuple[int, int]  # (height, width) of the original
    load: Callable[[], np.ndarray] = field(repr=False, compare=False)
    frame_count: int = 1
    region: Region = Region()
    case_ids: frozenset[str] = field(default=frozenset(), repr=False)
    salt: str = field(default="", repr=False)  # that a project hashed `case_ids` with
    # For a still that is larger than its working copy: uint8 (height, width, 3).
    load_full: Callable[[], np.ndarray] | None = field(default=None, repr=False, compare=False)
    # For a stack: every slice in order, where `frames` has only a few.
    load_slices: Callable[[], Iterable[Sample]] | None = field(
        default=None, repr=False, compare=False
    )
    volume_count: int = 1  # a stack may be several volumes of one depth, one after another
    pages_unexplained: bool = False  # by its file
    is_object: bool = False  # cut from a field
    drawn_at: tuple[int, int] | None = None  # the size of its maps, if not its own
    widest: tuple[float, float, float, float] | None = None  # the box that all images are given

    @property
    def canvas(self) -> tuple[int, int]:
        return self.drawn_at or self.size

    def on_canvas(self, frame: int) -> np.ndarray:
        full = self.load_full if max(self.canvas) > WORKING_SIDE else None
        return resize(full() if full else self.frames[frame], *self.canvas)

    def slices(self) -> Iterator[Sample]:
        """A stack's, each a still with the stack's region. Anything else has none."""
        for own in self.load_slices() if self.load_slices else ():
            yield replace(own, region=self.region, drawn_at=self.drawn_at)

    @property
    def frames(self) -> np.ndarray:
        """uint8 (frames, height, width, 3), at most WORKING_SIDE along either side."""
        return self.load()

    @property
    def needs_full_size(self) -> bool:
        """Whether the box is so small that the working copy would give the model too little."""
        if self.load_full is None or self.region.box is None:
            return False
        window = self.region.window(*fitted_size(*self.size, WORKING_SIDE))
        return min(side.stop - side.start for side in window) < _MODEL_SIDE

    @property
    def visible_frames(self) -> np.ndarray:
        """The frames, cut to the region's box."""
        frames = self.load_full()[None] if self.load_full and self.needs_full_size else self.frames
        rows, columns = self.region.window(*frames.shape[1:3])
        return frames[:, rows, columns]

    @classmethod
    def of(
        cls,
        decoded: Decoded,
        load_full: Callable[[], np.ndarray] | None = None,
        read_slices: Callable[[], Iterable[np.ndarray]] | None = None,
    ) -> Sample:
        is_stack = decoded.kind == "stack"
        height, width = decoded.frames[0].shape[:2]
        working, size = fitted_size(height, width, WORKING_SIDE), decoded.size or (height, width)
        frames = np.stack([resize(frame, *working) for frame in decoded.frames])
        return cls(
            content_id=content_id_of(frames),
            size=size,
            load=partial(np.asarray, frames),
            frame_count=decoded.frame_count,
            case_ids=decoded.case_ids,
            load_full=load_full if has_full_size(size, decoded.frame_count) else None,
            load_slices=partial(_stills, read_slices) if read_slices and is_stack else None,
            volume_count=decoded.volume_count,
            pages_unexplained=decoded.pages_unexplained,
        )


def _stills(read_slices: Callable[[], Iterable[np.ndarray]]) -> Iterator[Sample]:
    return (Sample.of(Decoded([pixels])) for pixels in read_slices())


def has_full_size(size: tuple[int, int], frame_count: int) -> bool:
    """Whether there is more to an image than its working copy. Clips are kept small."""
    return frame_count == 1 and max(size) > WORKING_SIDE


def content_id_of(frames: np.ndarray) -> str:
    digest = hashlib.sha256(repr(frames.shape).encode())
    digest.update(np.ascontiguousarray(frames).data)
    return digest.hexdigest()[:32]


def stretch(frames: np.ndarray, count: int) -> np.ndarray:
    """Exactly `count` frames, evenly spaced, repeating them if there are too few."""
    return frames[np.linspace(0, len(frames) - 1, count).round().astype(int)]


def restretched(frame: int, count: int, new_count: int) -> int:
    """Where a frame of `count` lies once they are stretched, or thinned, to `new_count`."""
    return round(frame * (new_count - 1) / max(count - 1, 1))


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
