"""TIFF as microscopes and scanners write it: any depth, tiles, planes and stacks."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from core.data.decoded import Decoded, spaced_frames
from core.data.intensity import to_rgb
from core.data.limits import check_limit, check_picture
from core.data.stills import read_still

# The orientation tag: whether to mirror, and then how many quarter turns.
_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)


def read_tiff(path: Path, at_least: int | None = None) -> Decoded:
    with tifffile.TiffFile(path) as tiff:
        pages: list[Any] = list(tiff.pages)
        pages = [page for page in pages if not page.keyframe.is_reduced]
        if not pages:
            raise ValueError("the TIFF file holds no picture")
        first = pages[0]
        check_picture(first.imagewidth, first.imagelength * first.imagedepth, len(pages))
        check_limit(first.samplesperpixel, 4, "colour channels")
        if any(page.shape != first.shape for page in pages):
            raise ValueError("its pages differ in size; save each page as a file of its own")
        if first.photometric not in _PLAIN and len(pages) == 1:
            return read_still(path, formats=("TIFF",))  # CMYK, Lab and YCbCr
        frames = [_page_pixels(pages[index]) for index in spaced_frames(len(pages))]
        invert = first.photometric == PHOTOMETRIC.MINISWHITE
    return Decoded(to_rgb(frames, invert=invert), len(pages), format="TIFF")


def _page_pixels(page: Any) -> np.ndarray:
    pixels = page.asarray()
    if page.axes == "SYX":
        pixels = np.moveaxis(pixels, 0, -1)
    elif page.axes not in ("YX", "YXS"):
        raise ValueError("it is a tiled volume; save it as a stack of pages")
    if page.photometric == PHOTOMETRIC.PALETTE:
        pixels = page.colormap.T[pixels.astype(np.uint16)]
    elif page.samplesperpixel in (2, 4) and not {1, 2} & set(page.extrasamples):
        if page.photometric != PHOTOMETRIC.RGB:
            raise ValueError("its channels are not colours; export them as RGB or as a stack")
        pixels = pixels[..., :3]
    mirror, turns = _UPRIGHT.get(page.tags.valueof("Orientation"), (0, 0))
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, turns))
