"""A field at its full resolution, decoded once however many windows are cut from it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from cachetools import LRUCache, cached

from core.data.decoded import ReadOptions
from core.data.entry import Entry
from core.data.reading import read_sample
from core.data.sample import Region, Sample, resize
from core.encoders.pipeline import Source
from core.errors import InputError
from core.finding.boxes import Box

_PIXEL_BYTES = 128 * 2**20
# A larger picture than fits is still kept, at the cost of most of the others.
_PIXELS: LRUCache[tuple[object, ...], np.ndarray] = LRUCache(
    _PIXEL_BYTES, lambda pixels: min(pixels.nbytes, _PIXEL_BYTES * 2 // 5)
)


@cached(_PIXELS, key=lambda key, load: key, condition=threading.Condition())
def _kept(key: tuple[object, ...], load: Callable[[], np.ndarray]) -> np.ndarray:
    return load()


@dataclass(frozen=True)
class Field:
    """Its pixels are fetched only when a feature is missing from the cache."""

    sample: Sample

    @classmethod
    def read(cls, image: Source, options: ReadOptions | None = None) -> "Field":
        options = options or ReadOptions()
        if isinstance(image, Entry):
            sample = replace(image, options=image.options.over(options)).read()
        else:
            sample = read_sample(image, pages=options.pages, window=options.window)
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
        pixels = self._frames()[0, ::4, ::4]
        return tuple(np.median(pixels.reshape(-1, 3), 0).tolist())

    def pixels(self, scale: float = 1) -> np.ndarray:
        """uint8 (height, width, 3): shrunk by a scale below 1, and otherwise at full size."""
        if scale < 1:
            height, width = (max(1, round(side * scale)) for side in self.sample.size)
            return _kept((self.key, scale), lambda: resize(self.pixels(), height, width))
        load_full = self.sample.load_full
        return _kept((self.key, 1), load_full) if load_full else self._frames()[0]

    def window(self, box: Box) -> Sample:
        """The object in this box, as the classifier takes it."""
        left, top, right, bottom = (np.array(box) / np.tile(self.extent, 2)).tolist()
        return replace(
            self.sample,
            region=Region((left, top, right, bottom)),
            load=self._frames,
            load_full=self.pixels if self.sample.load_full else None,
        )

    def _frames(self) -> np.ndarray:
        return _kept((self.key, "working"), self.sample.load)
