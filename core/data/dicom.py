"""DICOM files, a frame at a time."""

import logging
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder, pixel_array

from core.data import dicom_codecs
from core.data.axes import Axes
from core.data.bands import in_bands
from core.data.decoded import CT_WINDOWS, Decoded, ReadOptions
from core.data.dicom_grey import GreyFrames
from core.data.dicom_header import describe, frame_axis
from core.data.intensity import window_span
from core.data.limits import MAX_FILE_BYTES, check_limit, check_picture
from core.data.memory import DECODING_BUDGET
from core.data.source import FrameReader, Frames, InterruptibleFile, Source, cached, peak_bytes

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_LEFT_IN_FILE_BYTES = 4 * 10**6  # longer values are read only when needed
_DAMAGED_HEADER = "its DICOM header is damaged"

dicom_codecs.register()
# pydicom's complaints quote header values, which may name the patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").disabled = True


@contextmanager
def open_dicom(path: Path, options: ReadOptions, at_least: int | None) -> Iterator[Source]:
    with InterruptibleFile(path) as file:
        inflating = _bytes_to_inflate(file)
        room = DECODING_BUDGET.reserve(inflating) if inflating else nullcontext()
        with room, _failing_as(_DAMAGED_HEADER):
            dataset = _read_header(path)
            count = int(dataset.get("NumberOfFrames") or 1)
            width, height = int(dataset.get("Columns") or 0), int(dataset.get("Rows") or 0)
        if not any(keyword in dataset for keyword in _PIXEL_KEYWORDS):
            raise ValueError(
                "this DICOM file holds no picture: it is a report or plan, or is cut short"
            )
        check_picture(width, height, count)
        with _failing_as(_DAMAGED_HEADER):
            about, (axis, order) = describe(dataset, count), frame_axis(dataset, count)
            axes = Axes(axis + "YX", (count, height, width), options.pages)
            frame_bytes, decoding, values = (width * height * cost for cost in _costs(dataset))
        axes.check_limits()
        syntax = dataset.file_meta.TransferSyntaxUID
        name = "in a private format" if syntax.name == syntax else syntax.name
        decoding_pixels = _failing_as(
            f"its DICOM pixels ({name}) are damaged or can't be decoded; export it uncompressed"
        )

        @decoding_pixels
        def prepare() -> Frames:
            stored = cached(_frame_reader(dataset, path, file), frame_bytes)
            frames = _frames(dataset, stored, order, axes, about, options)
            return Frames(frames.about, decoding_pixels(frames.show))

        memory = peak_bytes(frame_bytes, count, decoding, values + axes.shown_bytes)
        yield Source(inflating + memory, prepare)


def describe_header(path: Path) -> Decoded:
    """Without reading any pixels."""
    with InterruptibleFile(path) as file:
        inflating = _bytes_to_inflate(file)
    with DECODING_BUDGET.reserve(inflating) if inflating else nullcontext():
        dataset = pydicom.dcmread(
            path, force=True, defer_size=_LEFT_IN_FILE_BYTES, stop_before_pixels=True
        )
        kind = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
        if "Rows" not in dataset and (not kind or "Image" in kind.name):
            raise ValueError("its header stops short")  # unlike a report's, or a directory's
        return describe(dataset, int(dataset.get("NumberOfFrames") or 1))


@contextmanager
def _failing_as(cause: str) -> Iterator[None]:
    """In place of pydicom's own message, which may quote the header."""
    try:
        yield
    except Exception:
        raise ValueError(cause) from None


def _bytes_to_inflate(file: InterruptibleFile) -> int:
    """pydicom inflates a deflated file whole, and twice over, so first count what that takes."""
    if uid.DeflatedExplicitVRLittleEndian.encode() not in file.read(4096):
        return 0
    with _failing_as(_DAMAGED_HEADER):
        file.seek(0)
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            return 0
    inflater, total = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not inflater.eof and (chunk := file.read(16_384)):
        total += len(inflater.decompress(chunk))
        check_limit(total, MAX_FILE_BYTES, "bytes when unpacked")
    return 2 * total + file.seek(0, 2)


def _read_header(path: Path) -> Dataset:
    dataset = pydicom.dcmread(path, force=True, defer_size=_LEFT_IN_FILE_BYTES)
    dataset.buffer = None  # an inflated file is too large to hold while waiting for memory
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset


def _costs(dataset: Dataset) -> tuple[int, int, int]:
    """Bytes per pixel: of a stored frame, what decoding it adds, and of its converted values."""
    samples, colours = dataset.get("SamplesPerPixel") or 1, dataset.get("PhotometricInterpretation")
    stored = samples * -(-(dataset.get("BitsAllocated") or 8) // 8)
    syntax = dataset.file_meta.TransferSyntaxUID
    decoding = stored if syntax in uid.UncompressedTransferSyntaxes else 4 * stored + 4 * samples
    if str(colours).startswith("YBR"):  # pydicom converts it in floats
        decoding = max(decoding, 12 * samples)
    return stored, decoding, 8 if samples == 1 else 0


def _frame_reader(dataset: Dataset, path: Path, file: InterruptibleFile) -> FrameReader:
    keyword = next(keyword for keyword in _PIXEL_KEYWORDS if keyword in dataset)
    element: Any = dataset.get_item(keyword, keep_deferred=True)
    syntax = dataset.file_meta.TransferSyntaxUID
    if element.value is not None:
        return lambda index: pixel_array(dataset, index=index)
    settings = as_pixel_options(dataset, pixel_keyword=keyword, pixel_vr=element.VR)
    stream: Any = file
    if syntax.is_deflated:
        stream = pydicom.dcmread(path, force=True, defer_size=_LEFT_IN_FILE_BYTES).buffer

    def read(index: int) -> np.ndarray:
        stream.seek(element.value_tell)
        return get_decoder(syntax).as_array(stream, index=index, **settings)[0]

    return read


def _frames(
    dataset: Dataset,
    stored: FrameReader,
    order: list[int],
    axes: Axes,
    about: Decoded,
    options: ReadOptions,
) -> Frames:
    read, invert = stored, False
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        read = partial(_through_palette, dataset, stored)
    elif dataset.SamplesPerPixel == 1:
        grey = GreyFrames(dataset, stored, len(order))
        read, invert = grey.values, grey.inverted
        window = options.window if about.is_ct else None
        span = window_span(*CT_WINDOWS[window]) if window else None
        if axes.channel_count == 1 and (show := grey.windowed(span, stack=axes.kind == "stack")):
            return Frames(axes.describe(about), lambda index: show(order[index]))
    if len(order) == 1:
        read = cache(read)
    return axes.frames(lambda place: read(order[place[0]]), about, invert=invert)


def _through_palette(dataset: Dataset, stored: FrameReader, index: int) -> np.ndarray:
    frame = stored(index)
    return in_bands(frame.shape, lambda rows: apply_color_lut(frame[rows], dataset))
