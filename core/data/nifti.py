"""NIfTI volumes, slice by slice, turned as the same slices would be in DICOM."""

import gzip
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.orientations import apply_orientation, io_orientation
from numpy.lib.recfunctions import structured_to_unstructured

from core.data.axes import Axes
from core.data.decoded import CT_WINDOWS, Decoded, ReadOptions
from core.data.intensity import to_rgb, window_span
from core.data.source import Frames, InterruptibleFile, Source, cached, peak_bytes

_AIR = -1024  # in Hounsfield units; anything lower is padding
_PLAIN_SHARE = 0.02  # of the voxels


@contextmanager
def open_nifti(path: Path, options: ReadOptions, at_least: int | None) -> Iterator[Source]:
    with InterruptibleFile(path) as raw:
        file: Any = gzip.GzipFile(fileobj=raw) if raw.peek().startswith(b"\x1f\x8b") else raw
        header = _header(file.read(Nifti2Header.sizeof_hdr))
        width, height, depth, *rest = (*map(int, header.get_data_shape()), 1, 1)
        volumes, dtype = math.prod(rest), header.get_data_dtype()
        if min(width, height, depth, *rest) < 1:
            raise ValueError("its NIfTI header is damaged")
        axes = Axes("TZYX", (volumes, depth, height, width), None)
        axes.check_limits()
        offset = max(header.get_data_offset(), header.single_vox_offset)
        slope, intercept = (None, None) if dtype.names else header.get_slope_inter()
        layout = ((width, height, volumes * depth), dtype, offset, slope or 1, intercept or 0)
        voxels, turn = ArrayProxy(file, layout, mmap=False), _turn(header)

        def read_slice(index: int) -> np.ndarray:
            try:
                values = voxels[:, :, index]
                if index == axes.frame_count - 1:
                    file.read(1)  # gzip checks its sum at the end
            except EOFError, ValueError:
                raise ValueError("the file is cut short: some of its slices are missing") from None
            values = apply_orientation(values, turn)
            if dtype.names:
                return structured_to_unstructured(values)
            return np.ascontiguousarray(abs(values) if dtype.kind == "c" else values, np.float32)

        def prepare() -> Frames:
            read = cached(read_slice, 4 * width * height)
            probes = sorted({depth // 4, depth // 2, 3 * depth // 4})
            is_ct = not dtype.names and any(_is_hounsfield(read(index)) for index in probes)
            about = Decoded([], format="NIfTI", is_ct=is_ct)
            if is_ct and options.window:
                span = window_span(*CT_WINDOWS[options.window])
                return Frames(axes.describe(about), lambda index: to_rgb(read(index), span))

            def plane(place: tuple[int, ...]) -> np.ndarray:
                values = read(place[0] * depth + place[1])
                return values.clip(_AIR) if is_ct else values

            return axes.frames(plane, about)

        scaling = (2 * dtype.itemsize + 16) * width * height  # nibabel scales in 64 bits
        showing = 4 * width * height + axes.shown_bytes
        yield Source(peak_bytes(4 * width * height, axes.frame_count, scaling, showing), prepare)


def _header(start: bytes) -> Any:
    """Without its extensions, which hold no pixels and may be any size."""
    if start[344:348] == b"n+1\0":
        return Nifti1Header(start[: Nifti1Header.sizeof_hdr], check=False)
    if start[4:8] == b"n+2\0":
        return Nifti2Header(start, check=False)
    raise ValueError("it is a gzip archive and not a NIfTI volume; unpack it first")


def _turn(header: Any) -> np.ndarray:
    """For a stored slice: the head or the face at the top, the patient's right on the left."""
    try:
        directions = io_orientation(header.get_best_affine())[:2]
    except Exception:  # a damaged matrix fails in many ways
        directions = np.full((2, 2), np.nan)
    if np.isnan(directions).any():
        directions = io_orientation(header.get_base_affine())[:2]
    rows_first = directions[0, 0] > directions[1, 0]
    return np.column_stack([(0, 1) if rows_first else (1, 0), -directions[:, 1]])


def _is_hounsfield(values: np.ndarray) -> bool:
    """Much air and much soft tissue. Other signed data has about as much at +1000 as at -1000."""
    air, tissue, dense = (
        np.count_nonzero(abs(values - level) <= reach) / values.size
        for level, reach in ((-1000, 100), (0, 200), (1000, 100))
    )
    thin = np.count_nonzero(abs(values + 500) <= 100) / values.size  # rare in a body
    return bool(min(air, tissue) > _PLAIN_SHARE and air > 2 * max(dense, thin))
