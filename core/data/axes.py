"""What the axes of an array of pictures come to: a still, a clip or a stack, and its channels.

Axes are named as tifffile names them: Y and X, S for a pixel's colours, C for channels, Z for
depth and T for time. Any other letter is an axis that the file doesn't explain.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from core.data.composite import ChannelDisplay, composite
from core.data.decoded import Decoded, Kind, Pages
from core.data.intensity import on_one_scale
from core.data.limits import MAX_CHANNELS, check_limit, check_picture
from core.data.source import Frames, shown_bytes

# Given a place on each axis but Y, X and S, in their order: (height, width[, colours]).
PlaneReader = Callable[[tuple[int, ...]], np.ndarray]


class Axes:
    def __init__(self, names: str, shape: tuple[int, ...], pages: Pages | None) -> None:
        self.height, self.width = shape[names.index("Y")], shape[names.index("X")]
        outer = [(name, size) for name, size in zip(names, shape, strict=True) if name not in "YXS"]
        self._sizes = [size for _, size in outer]
        roles = {axis: name for axis, (name, size) in enumerate(outer) if size > 1}
        unknown = [axis for axis, name in roles.items() if name not in "CZT"]
        self._unexplained = bool(unknown)
        roles |= dict.fromkeys(unknown, "T" if pages == "frames" else "Z")
        if unknown and pages == "channels" and "C" not in roles.values():
            roles[min(unknown, key=self._sizes.__getitem__)] = "C"
        self._channel_axes = [axis for axis in roles if roles[axis] == "C"]
        # Depth runs fastest, so that neighbouring slices stay neighbours.
        self._frame_axes = [axis for role in "TZ" for axis in roles if roles[axis] == role]
        self.channel_count = math.prod(self._sizes[axis] for axis in self._channel_axes)
        self.frame_count = math.prod(self._sizes[axis] for axis in self._frame_axes)
        self.kind: Kind = (
            "stack" if "Z" in roles.values() else "clip" if self._frame_axes else "still"
        )
        depth = self._sizes[self._frame_axes[-1]] if self.kind == "stack" else self.frame_count
        self._volume_count = self.frame_count // depth

    def check_limits(self) -> None:
        check_limit(self.channel_count, MAX_CHANNELS, "channels")
        check_picture(self.width, self.height, self.frame_count)

    @property
    def shown_bytes(self) -> int:
        # The channels of the first frame, the last one and the one being read.
        greys = self.channel_count * min(self.frame_count, 3) if self.channel_count > 1 else 0
        kept = shown_bytes(self.width, self.height, self.frame_count)
        return kept + greys * self.width * self.height

    def describe(self, about: Decoded) -> Decoded:
        return replace(
            about,
            frame_count=self.frame_count,
            kind=self.kind,
            pages_unexplained=self._unexplained,
            volume_count=self._volume_count,
        )

    def frames(
        self,
        read: PlaneReader,
        about: Decoded,
        display: ChannelDisplay | None = None,
        *,
        invert: bool = False,
    ) -> Frames:
        def frame(index: int) -> np.ndarray:
            return read(self._place(index, 0))

        def channel(number: int, index: int) -> np.ndarray:
            plane = read(self._place(index, number))
            if plane.ndim == 2:
                return plane
            return plane[..., :3].max(2) if plane.shape[2] > 2 else plane[..., 0]

        about = self.describe(about)
        if self.channel_count > 1:
            channels = [partial(channel, number) for number in range(self.channel_count)]
            return composite(about, channels, display or ChannelDisplay())
        stack = self.kind == "stack"
        return Frames(about, on_one_scale(frame, self.frame_count, stack=stack, invert=invert))

    def _place(self, frame: int, channel: int) -> tuple[int, ...]:
        place = [0] * len(self._sizes)
        for axes, index in ((self._frame_axes, frame), (self._channel_axes, channel)):
            for axis in reversed(axes):
                index, place[axis] = divmod(index, self._sizes[axis])
        return tuple(place)
