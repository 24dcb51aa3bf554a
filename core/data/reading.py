"""The one path from a file, a PIL image or an array to a sample. Files are judged by content."""

import os
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from core.data.axes import Axes
from core.data.decoded import Decoded, Pages, ReadOptions
from core.data.limits import MAX_FILE_BYTES, check_limit, check_picture
from core.data.memory import DECODING_BUDGET
from core.data.sample import WORKING_SIDE, Sample, resize
from core.data.series import Series, is_dicom, series_in
from core.data.source import Frames, Source, shown_bytes
from core.data.stills import open_heic, open_still, pixels_of
from core.data.video import open_video
from core.errors import InputError, UnreadableError
from core.interruption import check_interruption

PathLike = str | os.PathLike[str]
ImageLike = PathLike | Image.Image | np.ndarray | Sample
Stored = Path | Series  # a file, or a series as its folder or its files
_Reader = Callable[[Path, ReadOptions, int | None], AbstractContextManager[Source]]

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GZIP = b"\x1f\x8b"
_VIDEO = (b"\x1aE\xdf\xa3", b"\0\0\x01\xba", b"\0\0\x01\xb3", b"0&\xb2u", b"OggS")
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")


def read_image(path: PathLike) -> np.ndarray:
    """uint8 (height, width, 3) at full size, as a viewer would show the file on opening it."""
    with decoding(Path(path), ReadOptions()) as decoded:
        if decoded.frame_count > 1:
            message = f"{path} is a stack or clip of {decoded.frame_count} frames"
            advice = "Give the path itself to the classifier."
            warnings.warn(f"{message}, and this is only its first. {advice}", stacklevel=2)
        return decoded.frames[0]


def read_sample(
    image: ImageLike, *, pages: Pages | None = None, window: str | None = None
) -> Sample:
    """A still, a clip or a stack. A folder that holds one DICOM series is a stack.

    Arrays are (height, width[, channels]) or (frames, height, width, 3). `pages` says whether the
    pages of a file that doesn't say, or an array's first axis, are "channels", "slices" or
    "frames". `window` names a CT window, such as "lung".
    """
    options = ReadOptions(pages, window)
    if isinstance(image, Sample):
        return image
    if isinstance(image, str | os.PathLike):
        return read_file(Path(image), options)
    try:
        array = pixels_of(image) if isinstance(image, Image.Image) else np.asarray(image)
        decoded = _from_array(array, pages).decoded()
        slices = partial(_array_slices, array, pages)
        return Sample.of(decoded, partial(np.asarray, decoded.frames[0]), slices)
    except (ValueError, OSError) as error:
        raise InputError(f"This {type(image).__name__} is not an image: {error}.") from error


def read_file(path: Stored, options: ReadOptions) -> Sample:
    with decoding(path, options, WORKING_SIDE) as decoded:
        again = _absolute(path), options
        return Sample.of(decoded, partial(_full_size, *again), partial(read_slices, *again))


def without_pixels(sample: Sample, path: Stored, options: ReadOptions) -> Sample:
    """The sample, now reading its file again whenever it needs its frames."""
    return replace(sample, load=partial(_working_copy, _absolute(path), options))


@contextmanager
def decoding(path: Stored, options: ReadOptions, at_least: int | None = None) -> Iterator[Decoded]:
    """A file's pixels, with their share of the memory budget: shrink or encode them inside it.

    `at_least` lets a large JPEG decode at a fraction of its size.
    """
    with ExitStack() as held:
        with _opened(path, options, at_least) as source:
            held.enter_context(DECODING_BUDGET.reserve(source.memory))
            decoded = source.prepare().decoded()
        del source  # and with it the decoder's own copy of the pixels
        yield decoded


def read_slices(path: Stored, options: ReadOptions) -> Iterator[np.ndarray]:
    """Every slice of a stack in order, on the scale of `Decoded.frames`. A still is one slice."""
    with _opened(path, options, None) as source:
        with DECODING_BUDGET.reserve(source.memory):
            frames = source.prepare()
        if frames.about.kind == "clip":
            raise ValueError("it is a clip, not a stack of slices")
        for index in range(frames.about.frame_count):
            check_interruption()
            # Not held between slices, when the caller may wait for threads that read other files.
            with DECODING_BUDGET.reserve(source.memory):
                shown = frames.show(index)
            yield shown


def _absolute(path: Stored) -> Stored:
    if isinstance(path, Series):
        return replace(path, paths=tuple(file.absolute() for file in path.paths))
    return path.absolute()


def _working_copy(path: Stored, options: ReadOptions) -> np.ndarray:
    return read_file(path, options).frames


def _full_size(path: Stored, options: ReadOptions) -> np.ndarray:
    with decoding(path, options) as decoded:
        return decoded.frames[0]


def _array_slices(array: np.ndarray, pages: Pages | None) -> Iterator[np.ndarray]:
    frames = _from_array(array, pages)
    return map(frames.show, range(frames.about.frame_count))


def _from_array(array: np.ndarray, pages: Pages | None) -> Frames:
    if array.ndim == 3 and array.shape[2] > 4 and pages:
        array = array[..., None]
    elif array.ndim == 3 and array.shape[0] in (1, 3) and array.shape[2] > 4:
        array = np.moveaxis(array, 0, -1)
    clip = array if array.ndim == 4 else array[None]
    shaped = clip.ndim == 3 or (clip.ndim == 4 and clip.shape[3] <= 4)
    if array.dtype.kind not in "buif" or not array.size or not shaped:
        raise ValueError("give a path, a PIL image, or numbers shaped (height, width[, channels])")
    axes = Axes("QYX" if pages else "TYX", clip.shape[:3], pages)
    axes.check_limits()
    return axes.frames(clip.__getitem__, Decoded([]))


@contextmanager
def _opened(path: Stored, options: ReadOptions, at_least: int | None) -> Iterator[Source]:
    """Any failure inside this is the file's."""
    try:
        check_interruption()
        if isinstance(path, Series) or path.is_dir():
            yield _open_series(path if isinstance(path, Series) else series_in(path), options)
        else:
            with _open_file(path, options, at_least) as source:
                yield source
    except Exception as error:  # each codec fails in its own way on a damaged file
        check_interruption()  # one in C may have taken Stop for damage
        traceback.clear_frames(error.__traceback__)  # an error that is kept must keep no pixels
        raise UnreadableError(str(path), _cause_of(error)) from error


def _open_file(
    path: Path, options: ReadOptions, at_least: int | None
) -> AbstractContextManager[Source]:
    if not path.is_file():
        raise ValueError("there is no such file")
    check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
    with path.open("rb") as file:
        start = file.read(348)
    if not start:
        raise ValueError("the file is empty")
    return _reader_for(start)(path, options, at_least)


def _open_series(series: Series, options: ReadOptions) -> Source:
    """Each slice looks as its file does alone, which is how examples were read.

    One damaged slice refuses the whole volume, since it may be the one with the finding.
    """

    @contextmanager
    def opened(index: int) -> Iterator[Source]:
        try:
            with _opened(series.paths[index], options, None) as source:
                yield source
        except UnreadableError as error:
            raise ValueError(f"its slice {index + 1} can't be read: {error.cause}") from error

    with opened(0) as first, DECODING_BUDGET.reserve(first.memory):
        decoded = first.prepare().decoded()
    (height, width), count = decoded.frames[0].shape[:2], len(series.paths)
    check_picture(width, height, count)

    def show(index: int) -> np.ndarray:
        with opened(index) as source:
            if source.memory > 4 * first.memory:
                raise ValueError("it is much larger than the first")
            return resize(source.prepare().show(0), height, width)

    about = replace(
        decoded, frames=[], frame_count=count, kind="stack", volume_count=series.volume_count
    )
    return Source(4 * first.memory + shown_bytes(width, height, count), lambda: Frames(about, show))


def _cause_of(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "it is not an image, a video or a DICOM file"
    if isinstance(error, Image.DecompressionBombError):
        return "its number of pixels is over the limit"
    if isinstance(error, OSError):
        return error.strerror or f"the file is damaged ({error})"
    return str(error) or "the file is damaged"


def _reader_for(start: bytes) -> _Reader:
    # The DICOM, TIFF and NIfTI libraries are slow to import, and many jobs need none.
    if is_dicom(start):
        from core.data.dicom import open_dicom

        return open_dicom
    if start.startswith(_TIFF):
        from core.data.tiff import open_tiff

        return open_tiff
    if start.startswith(_GZIP) or start[344:] == b"n+1\0" or start[4:8] == b"n+2\0":
        from core.data.nifti import open_nifti

        return open_nifti
    box, brand = start[4:8], start[8:12]
    if box == b"ftyp" and (b"avif" in start[8:32] or brand == b"avis"):
        return open_still
    if box == b"ftyp" and brand in _HEIC_BRANDS:
        return open_heic
    # Only real containers reach FFmpeg: it would follow a playlist to other files or hosts.
    if box in (b"ftyp", b"moov", b"mdat", b"wide") or brand == b"AVI " or start.startswith(_VIDEO):
        return open_video
    return open_still
