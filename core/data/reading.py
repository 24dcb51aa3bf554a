"""The one path from a file, a PIL image or an array to a sample. Files are judged by content."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from core.data.decoded import Decoded, ReadOptions, spaced_frames
from core.data.intensity import to_rgb
from core.data.limits import MAX_FILE_BYTES, check_limit, check_picture
from core.data.sample import WORKING_SIDE, Sample
from core.data.stills import pixels_of, read_heic, read_still
from core.data.video import read_video
from core.errors import InputError, UnreadableError

PathLike = str | os.PathLike[str]
ImageLike = PathLike | Image.Image | np.ndarray | Sample

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_BARE_DICOM = (b"\x02\0\0\0", b"\x02\0\x01\0", b"\x08\0", b"\0\x08")
_VIDEO = (b"\x1aE\xdf\xa3", b"\0\0\x01\xba", b"\0\0\x01\xb3", b"0&\xb2u", b"OggS")
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")


def read_image(path: PathLike) -> np.ndarray:
    """uint8 (height, width, 3) at full size, as a viewer would show the file on opening it."""
    decoded = _decode(Path(path), None)
    if decoded.frame_count > 1:
        message = f"{path} is a clip of {decoded.frame_count} frames, and this is only its first."
        warnings.warn(f"{message} Give the path itself to the classifier.", stacklevel=2)
    return np.array(decoded.frames[0])


def read_sample(image: ImageLike) -> Sample:
    """A still or a clip. Arrays are (height, width[, channels]) or (frames, height, width, 3)."""
    if isinstance(image, Sample):
        return image
    if isinstance(image, str | os.PathLike):
        return read_file(Path(image), ReadOptions())
    try:
        array = pixels_of(image) if isinstance(image, Image.Image) else np.asarray(image)
        decoded = _from_array(array)
        return Sample.of(decoded, partial(np.asarray, decoded.frames[0]))
    except (ValueError, OSError) as error:
        raise InputError(f"This {type(image).__name__} is not an image: {error}.") from error


def read_file(path: Path, options: ReadOptions) -> Sample:
    with decoding(path, options, WORKING_SIDE) as decoded:
        return Sample.of(decoded, partial(_full_size, path.absolute(), options))


def without_pixels(sample: Sample, path: Path, options: ReadOptions) -> Sample:
    """The sample, now reading its file again whenever it needs its frames."""
    return replace(sample, load=partial(_working_copy, path.absolute(), options))


@contextmanager
def decoding(path: Path, options: ReadOptions, at_least: int | None = None) -> Iterator[Decoded]:
    """A file's pixels. `at_least` lets a large JPEG decode at a fraction of its size."""
    yield _decode(path, at_least)


def _working_copy(path: Path, options: ReadOptions) -> np.ndarray:
    return read_file(path, options).frames


def _full_size(path: Path, options: ReadOptions) -> np.ndarray:
    with decoding(path, options) as decoded:
        return decoded.frames[0]


def _from_array(array: np.ndarray) -> Decoded:
    if array.ndim == 3 and array.shape[0] in (1, 3) and array.shape[2] > 4:
        array = np.moveaxis(array, 0, -1)
    clip = array if array.ndim == 4 else array[None]
    shaped = clip.ndim == 3 or (clip.ndim == 4 and clip.shape[3] <= 4)
    if array.dtype.kind not in "buif" or not array.size or not shaped:
        raise ValueError("give a path, a PIL image, or numbers shaped (height, width[, channels])")
    check_picture(clip.shape[2], clip.shape[1], len(clip))
    return Decoded(to_rgb([clip[index] for index in spaced_frames(len(clip))]), len(clip))


def _decode(path: Path, at_least: int | None) -> Decoded:
    try:
        if not path.is_file():
            raise ValueError("it is a folder" if path.is_dir() else "there is no such file")
        check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
        with path.open("rb") as file:
            start = file.read(132)
        if not start:
            raise ValueError("the file is empty")
        return _reader_for(start)(path, at_least)
    except UnidentifiedImageError as error:
        raise UnreadableError(str(path), "it is not an image, a video or a DICOM file") from error
    except Image.DecompressionBombError as error:
        raise UnreadableError(str(path), "its number of pixels is over the limit") from error
    except OSError as error:
        cause = error.strerror or f"the file is damaged ({error})"
        raise UnreadableError(str(path), cause) from error
    except Exception as error:  # each codec fails in its own way on a damaged file
        raise UnreadableError(str(path), str(error) or "the file is damaged") from error


def _reader_for(start: bytes) -> Callable[[Path, int | None], Decoded]:
    # The DICOM and TIFF libraries are slow to import, and many jobs need neither.
    if start[128:] == b"DICM" or start.startswith(_BARE_DICOM):
        from core.data.dicom import read_dicom

        return read_dicom
    if start.startswith(_TIFF):
        from core.data.tiff import read_tiff

        return read_tiff
    box, brand = start[4:8], start[8:12]
    if box == b"ftyp" and (b"avif" in start[8:32] or brand == b"avis"):
        return read_still
    if box == b"ftyp" and brand in _HEIC_BRANDS:
        return read_heic
    # Only real containers reach FFmpeg: it would follow a playlist to other files or hosts.
    if box in (b"ftyp", b"moov", b"mdat", b"wide") or brand == b"AVI " or start.startswith(_VIDEO):
        return read_video
    return read_still
