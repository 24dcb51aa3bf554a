"""Everyday picture formats, animated ones included, through Pillow."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from core.data.bands import band_bytes, in_bands
from core.data.decoded import Decoded, ReadOptions, digest_of
from core.data.intensity import alone_to_rgb, display_span, to_rgb
from core.data.limits import MAX_ANIMATION_PIXELS, MAX_PIXELS, check_picture
from core.data.source import Frames, InterruptibleFile, Source, shown_bytes
from core.interruption import check_interruption

# Pillow knows more, some of which run outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "JPEG2000", "AVIF", "PPM")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # a phone JPEG's second frame is only a preview
_PLAIN_MODES = ("RGB", "RGBA", "L", "LA", "I", "F", "I;16", "I;16B", "I;16L")
_DEEP_PNG = ("RGB;16B", "RGBA;16B", "LA;16B")  # Pillow would keep the high byte alone
# The orientation tag: whether to mirror, and then how many quarter turns.
_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}
# Bytes per pixel at the peak. Most formats hold the picture, an upright copy and an array.
_USUAL_COST = 12
_COSTS = {"WEBP": 24, "AVIF": 28, "HEIF": 24, "JPEG2000": 28}

Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)
# glibc keeps freed blocks of up to 32 MB with their thread, beyond the reach of any budget.
Image.core.set_block_size(max(Image.core.get_block_size(), 2**26))


@contextmanager
def open_still(
    path: Path, options: ReadOptions, at_least: int | None, formats: tuple[str, ...] = _FORMATS
) -> Iterator[Source]:
    """`at_least` lets a large JPEG decode at a fraction of its size, which is far quicker."""
    with InterruptibleFile(path) as file, Image.open(file, formats=formats) as image:
        count = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
        size = image.size
        check_picture(*size, count, MAX_ANIMATION_PIXELS)
        if image.format == "PNG" and count == 1 and image.tile[0].args in _DEEP_PNG:
            memory = _memory(image, size, 1) + path.stat().st_size
            yield Source(memory, partial(_deep_png, image, path))
            return
        if at_least:
            image.draft(None, (at_least, at_least))
        packed = path.stat().st_size if image.format in _COSTS else 0  # these read it all at once
        yield Source(_memory(image, size, count) + packed, partial(_frames, image, size, count))


def open_heic(
    path: Path, options: ReadOptions, at_least: int | None
) -> AbstractContextManager[Source]:
    if find_spec("pillow_heif") is None:
        raise ValueError(
            "HEIC photos need an extra: run `pip install pillow-heif`, or save as JPEG"
        )
    import pillow_heif

    pillow_heif.register_heif_opener()
    return open_still(path, options, None, formats=("HEIF",))


def pixels_of(image: Image.Image) -> np.ndarray:
    """The current frame, upright, at its own bit depth."""
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation) in _UPRIGHT:
        image = ImageOps.exif_transpose(image)
    keyed = "transparency" in image.info and not image.mode.startswith("I")
    mode = "RGBA" if image.has_transparency_data else "RGB"

    def band(rows: slice) -> np.ndarray:
        whole = rows.stop - rows.start == image.height
        part = image if whole else image.crop((0, rows.start, image.width, rows.stop))
        return np.asarray(part.convert(mode) if keyed or image.mode not in _PLAIN_MODES else part)

    if not (image.width and image.height):
        raise ValueError("it has no pixels")
    return in_bands((image.height, image.width), band)


def upright(pixels: np.ndarray, orientation: int | None) -> np.ndarray:
    """A view, turned as an EXIF or TIFF orientation tag says."""
    mirror, turns = _UPRIGHT.get(orientation or 1, (0, 0))
    return np.rot90(pixels[:, ::-1] if mirror else pixels, turns)


def _memory(image: Image.Image, size: tuple[int, int], count: int) -> int:
    pixels = image.width * image.height
    cost = _COSTS.get(str(image.format), _USUAL_COST)
    if image.format == "JPEG2000" and len(image.getbands()) == 1:
        cost = _USUAL_COST
    if count > 1:  # with the frame before, to draw over
        return (cost + 8) * pixels + shown_bytes(*image.size, count)
    # A progressive JPEG keeps all its coefficients, however small it is decoded.
    coefficients = 2 * len(image.getbands()) * size[0] * size[1] * ("progressive" in image.info)
    return max(cost * pixels, coefficients + 4 * pixels) + band_bytes(*image.size, 1)


def _frames(image: Image.Image, size: tuple[int, int], count: int) -> Frames:
    pixels, canvas = pixels_of(image), image.size
    about = _describe(image, size, pixels, count)
    if count == 1:
        image.close()  # makes room for the RGB copy
    first = alone_to_rgb(pixels)

    def show(index: int) -> np.ndarray:
        if index == 0:
            return first
        while image.tell() < index:
            check_interruption()
            image.seek(image.tell() + 1)
            if image.size != canvas:
                raise ValueError("its frames differ in size; save it as a video")
        return alone_to_rgb(pixels_of(image))

    return Frames(about, show)


def _deep_png(image: Image.Image, path: Path) -> Frames:
    import imagecodecs

    stored = imagecodecs.png_decode(path.read_bytes())
    stored = upright(stored, _exif_in_header(image).get(ExifTags.Base.Orientation))
    span = display_span(lambda _: stored, 1)
    if span and span[1] >= 2**15 and image.mode == "RGBA":
        stored >>= 8  # all 16 bits are in use, so the high byte is the picture
        stored, span = stored.astype(np.uint8), None
    shown = to_rgb(stored, span)
    return Frames(_describe(image, image.size, shown, 1), lambda _: shown)


def _exif_in_header(image: Image.Image) -> Image.Exif:
    return Image.Image.getexif(image)  # a PNG's own method decodes the pixels


def _describe(image: Image.Image, size: tuple[int, int], pixels: np.ndarray, count: int) -> Decoded:
    exif, tall = _exif_in_header(image), pixels.shape[0] > pixels.shape[1]
    return Decoded(
        [],
        count,
        size=(max(size), min(size)) if tall else (min(size), max(size)),
        format=str(image.format),
        kind="clip" if count > 1 else "still",
        device_id=digest_of(exif.get(ExifTags.Base.Make), exif.get(ExifTags.Base.Model)),
    )
