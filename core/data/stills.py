"""Everyday picture formats, animated ones included, through Pillow."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from core.data.decoded import Decoded, spaced_frames
from core.data.intensity import to_rgb
from core.data.limits import MAX_PIXELS, check_picture

# Pillow knows more, some of which run outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "JPEG2000", "AVIF", "PPM")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # a phone JPEG's second frame is only a preview
_PLAIN_MODES = ("RGB", "RGBA", "L", "LA", "I", "F", "I;16", "I;16B", "I;16L")

Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)


def read_still(
    path: Path, at_least: int | None = None, formats: tuple[str, ...] = _FORMATS
) -> Decoded:
    """`at_least` lets a large JPEG decode at a fraction of its size, which is far quicker."""
    with Image.open(path, formats=formats) as image:
        count = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
        check_picture(*image.size, count)
        if image.format == "PNG" and count == 1 and image.tile[0].args == "RGB;16B":
            import imagecodecs  # Pillow would keep the high byte alone: black for a 12-bit camera

            return Decoded(to_rgb([imagecodecs.png_decode(path.read_bytes())]), format="PNG")
        longest, shortest = max(image.size), min(image.size)
        if at_least:
            image.draft(None, (at_least, at_least))
        frames = []
        for index in spaced_frames(count):
            if count > 1:
                image.seek(index)
            frames.append(pixels_of(image))
    upright = frames[0].shape[0] > frames[0].shape[1]
    size = (longest, shortest) if upright else (shortest, longest)
    return Decoded(
        [to_rgb([frame])[0] for frame in frames], count, size=size, format=str(image.format)
    )


def read_heic(path: Path, at_least: int | None = None) -> Decoded:
    if find_spec("pillow_heif") is None:
        raise ValueError(
            "HEIC photos need an extra: run `pip install pillow-heif`, or save as JPEG"
        )
    import pillow_heif

    pillow_heif.register_heif_opener()
    return read_still(path, formats=("HEIF",))


def pixels_of(image: Image.Image) -> np.ndarray:
    """The current frame, upright, at its own bit depth."""
    image = ImageOps.exif_transpose(image)
    keyed = "transparency" in image.info and not image.mode.startswith("I")
    if keyed or image.mode not in _PLAIN_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)
