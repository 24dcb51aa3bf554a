"""Any bit depth and channel layout to the 8-bit RGB that a viewer would show."""

import cv2
import numpy as np

_RANGE_SAMPLE = 2_000_000


def to_rgb(frames: list[np.ndarray], *, invert: bool = False) -> list[np.ndarray]:
    """Frames of (height, width[, 1 to 4 channels]), all put on one scale."""
    frames = [frame if frame.ndim == 3 else frame[..., None] for frame in frames]
    colours = [frame[..., : 3 if frame.shape[2] > 2 else 1] for frame in frames]
    if any(colour.dtype != np.uint8 for colour in colours):
        low, high = _display_range(colours)
        colours = [rescale(colour, low, high) for colour in colours]
    shown = []
    for frame, colour in zip(frames, colours, strict=True):
        colour = 255 - colour if invert else colour
        if colour.shape[2] == 1:
            colour = cv2.cvtColor(np.ascontiguousarray(colour), cv2.COLOR_GRAY2RGB)
        shown.append(_flatten(colour, frame[..., -1]) if frame.shape[2] in (2, 4) else colour)
    return shown


def rescale(values: np.ndarray, low: float, high: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low))
    return np.nan_to_num(scaled, copy=False).clip(0, 255).round().astype(np.uint8)


def _display_range(frames: list[np.ndarray]) -> tuple[float, float]:
    step = max(1, round((len(frames) * frames[0].size / _RANGE_SAMPLE) ** 0.5))
    values = np.concatenate([frame[::step, ::step].ravel() for frame in frames]).astype(np.float64)
    values = values[np.isfinite(values)]
    if not values.size:
        raise ValueError("none of its pixels is a number")
    low, high = _range_without_outliers(values)
    kind, colour = frames[0].dtype.kind, frames[0].shape[2] == 3
    if low >= 0 and kind in "fb" and 0.25 < high <= 1:
        return 0, 1
    if low >= 0 and 64 <= high <= 255 and frames[0].dtype.itemsize > 2:
        return 0, 255  # an 8-bit picture that a program held in a wider type
    if low >= 0 and colour and kind == "u":
        return 0, 2 ** max(8, int(high).bit_length()) - 1  # stretching would shift the colours
    return (low, high) if high > low else (0, max(abs(high), 255))


def _range_without_outliers(values: np.ndarray) -> tuple[float, float]:
    """The extremes, but for hot or dead pixels far beyond the rest."""
    low = float(np.quantile(values, 0.0005, method="higher"))
    high = float(np.quantile(values, 0.9995, method="lower"))
    if high > low:
        slack = (high - low) / 2
        values = values[(values >= low - slack) & (values <= high + slack)]
    return float(values.min()), float(values.max())


def _flatten(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Over white, or over black where the drawing itself is white and would vanish."""
    peak = float(alpha.max())
    if alpha.min() == peak:  # opaque, or a fourth channel that was never filled in
        return colour
    opacity = (alpha / np.float32(peak)).astype(np.float32)[..., None]
    backdrop = 0 if colour[alpha > peak / 2].mean() > 240 else 255
    return (colour * opacity + backdrop * (1 - opacity)).round().astype(np.uint8)
