"""Any bit depth, with or without transparency, to the 8-bit RGB that a viewer would show."""

import cv2
import numpy as np

from core.data.bands import bands, in_bands
from core.data.decoded import spaced_frames
from core.data.source import FrameReader
from core.interruption import check_interruption

Span = tuple[float, float]  # the values shown as black and as white

_RANGE_SAMPLE = 2_000_000
_PATCH = np.ones((3, 3), np.uint8)  # anything smaller may be a hot or dead pixel
_HARMLESS_CLIPPING = 0.01  # of the range


def on_one_scale(
    read: FrameReader, count: int, *, stack: bool = False, invert: bool = False
) -> FrameReader:
    """Shows frames of (height, width[, 1 to 4 channels]). A stack's scale rests on every slice."""
    span = display_span(read, count, stack=stack)
    return lambda index: to_rgb(read(index), span, invert=invert)


def alone_to_rgb(frame: np.ndarray) -> np.ndarray:
    return on_one_scale(lambda _: frame, 1)(0)


def to_rgb(frame: np.ndarray, span: Span | None, *, invert: bool = False) -> np.ndarray:
    colour = _colour_of(frame)

    def show(rows: slice) -> np.ndarray:
        band = rescale(colour[rows], *span) if span else colour[rows]
        band = np.array(255 - band if invert else band, order="C")
        return cv2.cvtColor(band, cv2.COLOR_GRAY2RGB) if band.shape[2] == 1 else band

    shown = in_bands(frame.shape, show)
    if frame.ndim == 3 and frame.shape[2] in (2, 4):
        _flatten(shown, frame[..., -1])
    return shown


def rescale(values: np.ndarray, low: float, high: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low))
    return np.nan_to_num(scaled, copy=False).clip(0, 255).round().astype(np.uint8)


def window_span(centre: float, width: float) -> Span:
    """As DICOM defines a linear window."""
    return centre - width / 2, centre + width / 2 - (width > 2)


def display_span(read: FrameReader, count: int, *, stack: bool = False) -> Span | None:
    """None for 8-bit frames, which are shown as they are."""
    dtype, colour = read(0).dtype, _colour_of(read(0)).shape[2] == 3
    if dtype == np.uint8:
        return None
    low, high = value_range(read, count, keep_patches=stack)
    if low >= 0 and dtype.kind in "fb" and 0.25 < high <= 1:
        return 0, 1
    if low >= 0 and 64 <= high <= 255 and dtype.itemsize > 2:
        return 0, 255  # an 8-bit picture that a program held in a wider type
    if low >= 0 and colour and dtype.kind == "u":
        return 0, 2 ** max(8, int(high).bit_length()) - 1  # stretching would shift the colours
    return (low, high) if high > low else (0, max(abs(high), 255))


def value_range(read: FrameReader, count: int, *, keep_patches: bool) -> Span:
    """The range of evenly spaced frames.

    `keep_patches` widens it to hold a small finding in any frame, which they would miss or take
    for stray pixels.
    """
    spaced, samples = spaced_frames(count), []
    darkest, brightest = np.inf, -np.inf
    for index in range(count) if keep_patches else spaced:
        check_interruption()
        frame = _colour_of(read(index))
        if index in spaced:
            step = max(1, round((len(spaced) * frame.size / _RANGE_SAMPLE) ** 0.5))
            samples.append(frame[::step, ::step].flatten())
        if keep_patches:
            dark, bright = _patch_range(frame)
            darkest, brightest = min(darkest, dark), max(brightest, bright)
        del frame  # before the next is read
    low, high = _range_without_outliers(np.concatenate(samples))
    slack = _HARMLESS_CLIPPING * (high - low)
    return (
        darkest if darkest < low - slack else low,
        brightest if brightest > high + slack else high,
    )


def _colour_of(frame: np.ndarray) -> np.ndarray:
    return frame[..., None] if frame.ndim == 2 else frame[..., : 3 if frame.shape[2] > 2 else 1]


def _patch_range(frame: np.ndarray) -> Span:
    """The darkest and brightest levels that a whole patch of pixels reaches."""
    darkest, brightest = np.inf, -np.inf
    for rows in bands(*frame.shape[:2]):
        band = np.ascontiguousarray(frame[rows], np.float32)
        known = np.isfinite(band)
        darkest = min(darkest, float(cv2.dilate(np.where(known, band, np.inf), _PATCH).min()))
        brightest = max(brightest, float(cv2.erode(np.where(known, band, -np.inf), _PATCH).max()))
    return darkest, brightest


def _range_without_outliers(values: np.ndarray) -> Span:
    """The extremes, but for hot or dead pixels far beyond the rest."""
    if values.dtype.kind not in "iu":
        if np.isnan(values).all():
            raise ValueError("none of its pixels is a number")
        values = values[np.isfinite(values)].astype(np.float64, copy=False)
        if not values.size:
            return 0, 0
    low = float(np.quantile(values, 0.0005, method="higher"))
    high = float(np.quantile(values, 0.9995, method="lower"))
    if high > low:
        slack = (high - low) / 2
        values = values[(values >= low - slack) & (values <= high + slack)]
    return float(values.min()), float(values.max())


def _flatten(colour: np.ndarray, alpha: np.ndarray) -> None:
    """In place: over white, or over black where the drawing itself is white and would vanish."""
    peak = float(alpha.max())
    if alpha.min() == peak:  # opaque, or a fourth channel that was never filled in
        return
    total, count = 0, 0
    for rows in bands(*alpha.shape):
        drawing = colour[rows][alpha[rows] > peak / 2]
        total, count = total + int(drawing.sum()), count + drawing.size
    backdrop = 0 if total > 240 * count else 255
    for rows in bands(*alpha.shape):
        opacity = (alpha[rows] / np.float32(peak)).astype(np.float32)[..., None]
        colour[rows] = (colour[rows] * opacity + backdrop * (1 - opacity)).round()
