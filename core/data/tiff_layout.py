"""Which of a TIFF's pages are its picture, and the axes along which they lie."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tifffile

from core.data.limits import MAX_FRAMES, check_limit

_NAMES_ITS_AXES = ("shaped", "imagej", "ome", "lsm", "stk", "fluoview", "scanimage", "qpi", "sis")
_MOST_LIKELY_CHANNELS = 8  # as many as ImageJ can show together
_THUMBNAIL_SIDE = 256
_READ_BYTES = 2**20  # at a time, so that Stop is noticed


@dataclass(frozen=True)
class Layout:
    """An array that is read in chunks, each holding its last axes. A chunk is usually a page."""

    headers: list[Any]  # a page for each place on the first axis
    axes: str
    shape: tuple[int, ...]
    chunk_axis: int  # the first axis within a chunk
    read_chunk: Callable[[int], np.ndarray]

    @property
    def page(self) -> Any:
        return self.headers[0]


def layout_of(tiff: tifffile.TiffFile) -> Layout:
    if not tiff.pages:
        raise ValueError("the TIFF file holds no picture")
    if any(getattr(tiff, f"is_{kind}") for kind in _NAMES_ITS_AXES):
        if tiff.series and all(map(_is_whole, tiff.series)):
            return _layout_of_series(tiff, _without_previews(list(tiff.series)))
        _check_last_page(tiff)
    check_limit(len(tiff.pages), MAX_FRAMES, "frames")
    pages = _without_previews([page.aspage() for page in tiff.pages])
    first, count = pages[0], len(pages)
    return Layout(pages, "Q" + first.axes, (count, *first.shape), 1, lambda n: _read(pages[n]))


def _is_whole(series: Any) -> bool:
    """Whether its description fits this file: an OME set may be spread over several."""
    if series.kind == "generic" or not {"Y", "X"} <= set(series.axes):
        return False
    return series.dataoffset is not None or all(page is not None for page in series)


def _check_last_page(tiff: tifffile.TiffFile) -> None:
    """A description may promise more pages because it is stale, or because they are lost."""
    if (offset := tiff.pages.next_page_offset) is not None:
        tiff.filehandle.seek(offset)
        if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
            raise ValueError("the file is cut short: some of its pages are missing")


def _without_previews(parts: list[Any]) -> list[Any]:
    """Of pages or of series."""
    parts = [part for part in parts if not part.keyframe.is_reduced and part.size]
    if not parts:
        raise ValueError("the TIFF file holds no picture")
    sides = [(part.keyframe.imagewidth, part.keyframe.imagelength) for part in parts]
    largest = max(sides, key=math.prod)
    parts = [p for p, size in zip(parts, sides, strict=True) if not _is_preview(*size, *largest)]
    if len({(part.shape, part.dtype, part.keyframe.photometric) for part in parts}) > 1:
        raise ValueError("its pages differ in size or colour; save each page as a file of its own")
    return parts


def _is_preview(width: int, height: int, full_width: int, full_height: int) -> bool:
    same_shape = abs(width * full_height - height * full_width) <= max(full_width, full_height)
    if same_shape:
        return 2 * width <= full_width + 1 and width < full_width
    return max(width, height) <= min(_THUMBNAIL_SIDE, min(full_width, full_height) // 4)


def _layout_of_series(tiff: tifffile.TiffFile, series: list[Any]) -> Layout:
    headers, shape = [part.keyframe for part in series], series[0].shape
    axes = _meant_axes(tiff, series[0].axes, shape)
    first_of_picture = min(axes.index(name) for name in "YXS" if name in axes)
    fits = [n for n in range(first_of_picture + 1) if math.prod(shape[n:]) == headers[0].size]
    if not fits:  # the pages cut across the picture
        return Layout(headers, "Q" + axes, (len(series), *shape), 1, lambda n: _read(series[n]))
    read = partial(_read_page, series, math.prod(shape[: fits[-1]]))
    return Layout(headers, "Q" + axes, (len(series), *shape), 1 + fits[-1], read)


def _meant_axes(tiff: tifffile.TiffFile, axes: str, shape: tuple[int, ...]) -> str:
    """tifffile names an array's axes by their places when its writer gave it none."""
    if axes == "QYX" and shape[2] <= _MOST_LIKELY_CHANNELS < min(shape[:2]) // 2:
        return "YXC"
    if axes == "CYX" and shape[0] > _MOST_LIKELY_CHANNELS and not tiff.is_ome:
        imagej = tiff.imagej_metadata or {}
        is_default = imagej.get("mode") in ("grayscale", "composite")  # by tifffile's version
        if is_default and not {"LUTs", "Labels"} & set(imagej):
            return "QYX"
    return axes


def _read_page(series: list[Any], pages_in_each: int, number: int) -> np.ndarray:
    part, index = series[number // pages_in_each], number % pages_in_each
    if not part.is_truncated:
        return _read(part[index])
    page = part.keyframe  # the only one with a header; the pixels of the others follow its own
    dtype = np.dtype(part.parent.byteorder + page.dtype.char)
    return part.parent.filehandle.read_array(
        dtype, page.size, part.dataoffset + index * page.nbytes
    )


def _read(part: Any) -> np.ndarray:
    return part.asarray(buffersize=_READ_BYTES)
