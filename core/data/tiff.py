"""TIFF as microscopes and scanners write it: any depth, tiles, channels and stacks."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from core.data.axes import Axes
from core.data.bands import in_bands
from core.data.decoded import Decoded, ReadOptions, digest_of
from core.data.source import FrameReader, Frames, InterruptibleFile, Source, cached, peak_bytes
from core.data.stills import open_still, upright
from core.data.tiff_colours import (
    channel_display,
    fourth_sample_is_a_channel,
    has_alpha,
    samples_are_channels,
)
from core.data.tiff_layout import Layout, layout_of

_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_BIGTIFF = (b"II+\0", b"MM\0+")

logging.getLogger("tifffile").disabled = True  # its complaints quote descriptions


@contextmanager
def open_tiff(path: Path, options: ReadOptions, at_least: int | None) -> Iterator[Source]:
    with InterruptibleFile(path) as file, _parse(file) as tiff:
        layout = layout_of(tiff)
        page = layout.page
        alone = math.prod(layout.shape) == page.size and page.index == 0
        jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
        if page.photometric in _PLAIN or (jpeg and not alone):
            yield _source(tiff, layout, options)
        elif alone:  # CMYK, Lab and YCbCr
            with open_still(path, options, None, formats=("TIFF",)) as source:
                yield replace(source, memory=source.memory + _codec_bytes(layout))
        else:
            raise ValueError("its pages are neither grey nor RGB; save each as a file of its own")


def _parse(file: InterruptibleFile) -> tifffile.TiffFile:
    # Never follow a description to other files.
    flags = {"is_mmstack": False, "is_ndtiff": False}
    if not file.peek().startswith(_BIGTIFF):
        flags["is_scanimage"] = False  # tifffile would guess where the pages are, and lose one
    return tifffile.TiffFile(file, _multifile=False, **flags)  # type: ignore[arg-type]


def _source(tiff: tifffile.TiffFile, layout: Layout, options: ReadOptions) -> Source:
    page = layout.page
    channels = replace(layout, axes=layout.axes.replace("S", "C"))
    if samples_are_channels(page):
        layout = channels
    undecided = "S" in layout.axes and page.samplesperpixel == 4
    costliest = Axes((channels if undecided else layout).axes, layout.shape, options.pages)
    costliest.check_limits()
    chunk_bytes = math.prod(layout.shape[layout.chunk_axis :]) * page.dtype.itemsize

    def prepare() -> Frames:
        read, chosen = cached(layout.read_chunk, chunk_bytes), layout
        if undecided:
            first = _plane(layout, read, (0,) * (len(layout.axes) - 3))
            chosen = channels if fourth_sample_is_a_channel(page, first[..., 3]) else layout
        axes = Axes(chosen.axes, chosen.shape, options.pages)
        device = digest_of(page.tags.valueof("Make"), page.tags.valueof("Model"))
        return axes.frames(
            partial(_plane if axes.channel_count > 1 else _picture, chosen, read),
            Decoded([], format="TIFF", device_id=device),
            channel_display(tiff) if axes.channel_count > 1 else None,
            invert=page.photometric == PHOTOMETRIC.MINISWHITE,
        )

    chunk_count = math.prod(layout.shape[: layout.chunk_axis])
    coloured = 6 * page.size if page.photometric == PHOTOMETRIC.PALETTE else 0
    showing = coloured + costliest.shown_bytes
    return Source(peak_bytes(chunk_bytes, chunk_count, _codec_bytes(layout), showing), prepare)


def _codec_bytes(layout: Layout) -> int:
    """The strips or tiles being unpacked. One strip may be the whole picture."""
    page = layout.page
    if page.is_contiguous:
        return 0
    segment = math.prod(page.chunks) * page.dtype.itemsize
    copies = 1 if page.compression == COMPRESSION.NONE else 2
    if "2000" in getattr(page.compression, "name", ""):
        copies += 4  # it works in 32 bits
    at_once = min(len(page.dataoffsets), max(1, page.maxworkers))
    return at_once * (copies * segment + max(page.databytecounts))


def _plane(layout: Layout, read: FrameReader, place: tuple[int, ...]) -> np.ndarray:
    """The stored values, upright: (height, width[, samples])."""
    places, split = iter(place), layout.chunk_axis
    index = [slice(None) if name in "YXS" else next(places) for name in layout.axes]
    number = int(np.ravel_multi_index(index[:split], layout.shape[:split]))  # type: ignore[arg-type]
    pixels = read(number).reshape(layout.shape[split:])[tuple(index[split:])]
    kept = [name for name in layout.axes if name in "YXS"]
    pixels = pixels.transpose([kept.index(name) for name in "YXS" if name in kept])
    return upright(pixels, layout.headers[place[0]].tags.valueof("Orientation"))


def _picture(layout: Layout, read: FrameReader, place: tuple[int, ...]) -> np.ndarray:
    pixels, page = _plane(layout, read, place), layout.headers[place[0]]
    if page.photometric == PHOTOMETRIC.PALETTE:
        palette = page.colormap.T
        return in_bands(pixels.shape, lambda rows: palette[pixels[rows].astype(np.uint16)])
    return pixels[..., :3] if pixels.ndim == 3 and not has_alpha(page) else pixels
