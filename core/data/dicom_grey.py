"""Grey DICOM as a workstation shows it: modality LUT, then window, then inversion."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_modality_lut

from core.data.bands import bands, in_bands
from core.data.decoded import spaced_frames
from core.data.dicom_header import frame_settings
from core.data.intensity import Span, rescale, to_rgb, window_span
from core.data.source import FrameReader

_Window = Callable[[np.ndarray], np.ndarray]  # to uint8

_PADDING_GAP = 0.05  # of the range; nearer padding is just the picture's black


class GreyFrames:
    """A file's frames, by their index in it."""

    def __init__(self, dataset: Dataset, stored: FrameReader, count: int) -> None:
        self._dataset, self._stored, self._count = dataset, stored, count
        self.inverted = dataset.get("PhotometricInterpretation") == "MONOCHROME1"

    def values(self, index: int) -> np.ndarray:
        """In the modality's units. Padding is infinitely dark, which keeps it out of any range."""
        stored = self._stored(index)
        if self._dataset.get("BitsStored") == 1:
            return (stored != 0) * np.uint8(255)
        padding = _padding(self._dataset, stored)

        def band(rows: slice) -> np.ndarray:
            values = self._in_units(index, stored[rows])
            if padding is None:
                return values
            darkest = np.inf if self.inverted else -np.inf
            return np.where(_within(stored[rows], padding), darkest, values)

        return in_bands(stored.shape, band)

    def windowed(self, chosen: Span | None, *, stack: bool) -> FrameReader | None:
        """Through the chosen window, or else the file's if it has one that shows anything."""
        if chosen:
            return partial(self._shown, lambda _: partial(rescale, low=chosen[0], high=chosen[1]))
        spaced = spaced_frames(self._count)
        shared = self._window_over_all() if stack else None

        def window_of(index: int) -> _Window | None:
            return shared or self._own_window(index)

        if self._dataset.get("BitsStored") == 1 or not all(map(window_of, spaced)):
            return None
        if any(self._shows_anything(window_of(index), index) for index in spaced):
            return partial(self._shown, window_of)
        return None

    def _in_units(self, index: int, stored: np.ndarray) -> np.ndarray:
        settings = frame_settings(self._dataset, index, "PixelValueTransformationSequence")
        if settings.get("ModalityLUTSequence"):
            return _look_up(*self._table(settings.ModalityLUTSequence[0])[:2], stored)
        return apply_modality_lut(stored, settings)

    def _shows_anything(self, window: Any, index: int) -> bool:
        stored, levels = self._stored(index), set()
        glance = stored[::16, ::16]  # nearly always enough
        for part in (glance, *(stored[rows] for rows in bands(*stored.shape))):
            shown = window(self._in_units(index, part))
            levels |= {shown.min(), shown.max()}
            if len(levels) > 1:
                return True
        return False

    def _shown(self, window_of: Callable[[int], Any], index: int) -> np.ndarray:
        stored, window = self._stored(index), window_of(index) or window_of(0)
        padding = _padding(self._dataset, stored)

        def band(rows: slice) -> np.ndarray:
            grey = window(self._in_units(index, stored[rows]))
            if padding:
                grey[_within(stored[rows], padding)] = 255 * self.inverted
            return to_rgb(grey, None, invert=self.inverted)

        return in_bands(stored.shape, band)

    def _own_window(self, index: int) -> _Window | None:
        settings = frame_settings(self._dataset, index, "FrameVOILUTSequence")
        if settings.get("VOILUTSequence"):
            table, first, depth = self._table(settings.VOILUTSequence[0])
            return partial(_look_up, rescale(table, 0, 2**depth - 1), first)
        window = _centre_and_width(settings)
        return _window(*window, settings.get("VOILUTFunction")) if window else None

    def _window_over_all(self) -> _Window | None:
        """One for a whole stack: a window fitted to each slice would hide how they differ."""
        settings = [
            frame_settings(self._dataset, index, "FrameVOILUTSequence")
            for index in range(self._count)
        ]
        windows = set(filter(None, map(_centre_and_width, settings)))
        if len(windows) < 2 or settings[0].get("VOILUTSequence"):
            return self._own_window(0)
        low = min(centre - width / 2 for centre, width in windows)
        high = max(centre + width / 2 for centre, width in windows)
        return _window((low + high) / 2, high - low, settings[0].get("VOILUTFunction"))

    def _table(self, lut: Dataset) -> tuple[np.ndarray, int, int]:
        """Entries, the first value mapped, and depth. pydicom misreads tables of 8 bits."""
        count, first, depth = lut.LUTDescriptor
        count, data = count or 2**16, lut.LUTData
        if isinstance(data, bytes):
            little_endian = self._dataset.file_meta.TransferSyntaxUID.is_little_endian
            data = np.frombuffer(data, "<u2" if little_endian else ">u2")
        table = np.array(data, "<u2", ndmin=1)
        if depth == 8 and len(table) < count:  # two entries to a word
            table = table.view(np.uint8)
        elif depth == 8 and table.max() > 255:  # the stated depth is wrong
            depth = int(table.max()).bit_length()
        if len(table) < count:
            raise ValueError("the table is cut short")
        return table[:count].astype(np.uint8 if depth == 8 else np.uint16), first, depth


def _look_up(table: np.ndarray, first: int, values: np.ndarray) -> np.ndarray:
    return table.take(values.astype(np.int64) - first, mode="clip")


def _centre_and_width(settings: Any) -> tuple[float, float] | None:
    if settings.get("WindowCenter") in (None, "") or not settings.get("WindowWidth"):
        return None
    return float(np.ravel(settings.WindowCenter)[0]), float(np.ravel(settings.WindowWidth)[0])


def _window(centre: float, width: float, function: str | None) -> _Window:
    if function == "SIGMOID":
        return lambda values: rescale(np.tanh(2 * (values - centre) / width), -1, 1)
    return lambda values: rescale(values, *window_span(centre, width))


def _padding(dataset: Dataset, stored: np.ndarray) -> Span | None:
    """The stored values that only fill the frame, if it has any that stand apart."""
    ends = [dataset.get("PixelPaddingValue"), dataset.get("PixelPaddingRangeLimit")]
    if not isinstance(ends[0], int) or stored.dtype.kind == "f" or stored.itemsize == 1:
        return None
    # Writers confuse the signed and unsigned forms of these tags.
    typed = np.array([end for end in ends if isinstance(end, int)]).astype(stored.dtype)
    padding = int(typed.min()), int(typed.max())
    low, high, found = np.inf, -np.inf, False
    for rows in bands(*stored.shape):
        picture = stored[rows][~_within(stored[rows], padding)]
        found |= picture.size < stored[rows].size
        if picture.size:
            low, high = min(low, int(picture.min())), max(high, int(picture.max()))
    gap = max(low - padding[0], padding[1] - high)
    return padding if found and low != high and gap > _PADDING_GAP * (high - low) else None


def _within(values: np.ndarray, span: Span) -> np.ndarray:
    return (values >= span[0]) & (values <= span[1])
