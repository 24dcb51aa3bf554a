"""What a TIFF's samples and channels are meant to look like."""

from contextlib import suppress
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from core.data.composite import ChannelDisplay, Colour


def samples_are_channels(page: Any) -> bool:
    """Whether, going by the header, a pixel's samples are neither colours nor transparency."""
    if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        return page.samplesperpixel > 4
    return page.samplesperpixel > 2 or (page.samplesperpixel == 2 and not has_alpha(page))


def has_alpha(page: Any) -> bool:
    return bool({EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & set(page.extrasamples))


def fourth_sample_is_a_channel(page: Any, fourth: np.ndarray) -> bool:
    """tifffile, and all that is built on it, tags any four channels as RGB with transparency."""
    peak = float(fourth.max())
    if fourth.min() == peak:
        return False
    if not has_alpha(page):
        return True
    if fourth.dtype == np.uint8 and not page.is_shaped:
        return False
    if peak not in (1, 255, 1023, 4095, 16383, 65535):  # nothing is opaque
        return True
    planar = page.planarconfig == PLANARCONFIG.SEPARATE
    return page.is_shaped and planar and 2 * int(np.count_nonzero(fourth == peak)) < fourth.size


def channel_display(tiff: tifffile.TiffFile) -> ChannelDisplay:
    # Where the description is odd, the usual colours will do.
    with suppress(AttributeError, LookupError, TypeError, ValueError, SyntaxError):
        if tiff.is_ome:
            return ChannelDisplay(_ome_colours(tiff.ome_metadata or ""))
        if lsm := tiff.lsm_metadata:
            return ChannelDisplay([tuple(rgba[:3]) for rgba in lsm["ChannelColors"]["Colors"]])
        if imagej := tiff.imagej_metadata:
            ends = imagej.get("Ranges", ())
            return ChannelDisplay(
                [tuple(lut[:, lut.sum(0).argmax()].tolist()) for lut in imagej.get("LUTs", ())],
                list(zip(ends[::2], ends[1::2], strict=True)),
            )
    return ChannelDisplay()


def _ome_colours(xml: str) -> list[Colour]:
    images = tifffile.xml2dict(xml)["OME"]["Image"]
    channels = (images[0] if isinstance(images, list) else images)["Pixels"]["Channel"]
    packed = (int(channel.get("Color", -1)) % 2**32 for channel in channels)
    return [tuple(rgba.to_bytes(4)[:3]) for rgba in packed]
