"""Channels to one colour picture: each on its own scale, in its own colour."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from core.data.bands import in_bands
from core.data.decoded import Decoded
from core.data.intensity import Span, rescale, value_range
from core.data.source import FrameReader, Frames

Colour = tuple[int, ...]  # red, green and blue, from 0 to 255

# ImageJ's order.
_USUAL_COLOURS: list[Colour] = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255),
                                (0, 255, 255), (255, 0, 255), (255, 255, 0)]  # fmt: skip


@dataclass(frozen=True)
class ChannelDisplay:
    """How a file asks for its channels to be shown, where it does."""

    colours: Sequence[Colour] = ()
    spans: Sequence[Span] = ()


def composite(about: Decoded, channels: Sequence[FrameReader], display: ChannelDisplay) -> Frames:
    asked = display.spans if len(display.spans) == len(channels) else [None] * len(channels)
    spans = [
        _span_of(read, about.frame_count, span) for read, span in zip(channels, asked, strict=True)
    ]
    colours = _distinct_colours(display.colours, len(channels))

    @lru_cache(1)
    def greys(index: int) -> list[np.ndarray]:
        return [_grey(read(index), span) for read, span in zip(channels, spans, strict=True)]

    return Frames(replace(about, channels=greys(0)), lambda index: _blend(greys(index), colours))


def _span_of(read: FrameReader, count: int, asked: Span | None) -> Span:
    dtype = read(0).dtype
    if dtype == np.uint8 and not asked:
        return 0, 255  # already on a scale; stretching would light up an empty channel
    low, high = value_range(read, count, keep_patches=True)
    # The whole of 16 bits is no choice, and a range that misses the values is stale.
    if asked and asked != (0, 65535) and max(asked[0], low) < min(asked[1], high):
        return asked
    if dtype == np.uint8:
        return 0, 255
    return (low, high) if high > low else (low, low + 1)


def _grey(values: np.ndarray, span: Span) -> np.ndarray:
    return in_bands(values.shape, lambda rows: rescale(values[rows], *span))


def _distinct_colours(asked: Sequence[Colour], count: int) -> Sequence[Colour]:
    """The file's colours, unless they would hide a channel or make two alike."""
    if len(asked) == len(set(asked)) == count and all(map(any, asked)):
        return asked
    if count <= len(_USUAL_COLOURS):
        return _USUAL_COLOURS[:count]
    hues = (colorsys.hsv_to_rgb(number / count, 1, 255) for number in range(count))
    return [tuple(map(round, hue)) for hue in hues]


def _blend(greys: list[np.ndarray], colours: Sequence[Colour]) -> np.ndarray:
    """A screen blend: like a sum for red, green and blue, but overlaps don't clip."""

    def blend(rows: slice) -> np.ndarray:
        darkness = np.ones((3, *greys[0][rows].shape), np.float32)
        for grey, colour in zip(greys, colours, strict=True):
            for primary in np.flatnonzero(colour):
                darkness[primary] *= 1 - grey[rows] * np.float32(colour[primary] / 255**2)
        return np.dstack(list((255 * (1 - darkness)).round().astype(np.uint8)))

    return in_bands(greys[0].shape, blend)
