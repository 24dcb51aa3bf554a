"""A field at its full resolution, decoded once however many windows are cut from it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core.data.cutting import Box, cut, full_pixels, in_shares, kept_pixels
from core.data.decoded import ReadOptions
from core.data.sample import Region, Sample, resize
from core.encoders.pipeline import Source, read_source
from core.errors import InputError


@dataclass(frozen=True)
class Field:
    """Its pixels are fetched only when a feature is missing from the cache."""

    sample: Sample

    @classmethod
    def read(cls, image: Source, options: ReadOptions | None = None) -> Field:
        sample, _ = read_source(image, options or ReadOptions())
        if sample.frame_count > 1:
            raise InputError(
                f"Objects are found in still images, and this one has {sample.frame_count} frames. "
                "Give one slice or frame at a time."
            )
        return cls(replace(sample, region=Region()))

    @property
    def key(self) -> str:
        return f"{self.sample.content_id} {self.sample.size}"

    @property
    def extent(self) -> np.ndarray:
        """(width, height)."""
        return np.array(self.sample.size[::-1], float)

    @cached_property
    def fill(self) -> tuple[float, ...]:
        """The colour of what lies beyond its edges: its median."""
        pixels = self.pixels()
        stride = max(1, min(pixels.shape[:2]) // 200)
        return tuple(np.median(pixels[::stride, ::stride].reshape(-1, 3), 0).tolist())

    def pixels(self, scale: float = 1) -> np.ndarray:
        """uint8 (height, width, 3): shrunk by a scale below 1, and otherwise at full size."""
        if scale >= 1:
            return full_pixels(self.sample)
        height, width = (max(1, round(side * scale)) for side in self.sample.size)
        return kept_pixels((self.key, scale), lambda: resize(self.pixels(), height, width))

    def window(self, box: Box) -> Sample:
        """The object in this box, as the classifier takes it. A field's are all of one case."""
        own = cut(self.sample, in_shares(box, self.sample.size))
        return replace(own, case_ids=own.case_ids | {self.sample.content_id})
