"""A pydicom plugin that decodes lossless and 12-bit JPEG, JPEG-LS and JPEG 2000 by imagecodecs."""

from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder

_JPEG = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG_LS = (uid.JPEGLSLossless, uid.JPEGLSNearLossless)
_JPEG_2000 = (
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
)
_END_MARKER = b"\xff\xd9"
_FILLER = bytes(range(1, 255))

# pydicom looks up this name and `is_available`.
DECODER_DEPENDENCIES = dict.fromkeys(_JPEG + _JPEG_LS + _JPEG_2000, ("imagecodecs",))


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode_frame(encoded: bytes, runner: Any) -> bytearray:
    size = runner.rows * runner.columns * runner.samples_per_pixel * 2
    if runner.transfer_syntax in _JPEG_LS:
        frame = imagecodecs.jpegls_decode(encoded, out=_room(size))
    elif runner.transfer_syntax in _JPEG_2000:
        frame = imagecodecs.jpeg2k_decode(encoded)
    else:
        frame = _decode_whole_jpeg(encoded, runner.samples_per_pixel == 3, size)
    runner.set_option("bits_allocated", frame.itemsize * 8)
    if runner.samples_per_pixel == 3:
        runner.set_option("planar_configuration", 0)
    return bytearray(frame.tobytes())


def _decode_whole_jpeg(encoded: bytes, colour: bool, size: int) -> np.ndarray:
    """libjpeg makes up the rest of a short stream, in mid-grey, and only warns.

    Some whole streams lack their end marker, and some short ones have been given one. But only a
    short one decodes differently when more data follows it.
    """
    space = "RGB" if colour else None  # pydicom converts the colours itself

    def decode(stream: bytes) -> np.ndarray:
        return imagecodecs.jpeg8_decode(
            stream, colorspace=space, outcolorspace=space, out=_room(size)
        )

    frame, end = decode(encoded), encoded.rfind(_END_MARKER, -16)
    if end < 0 or int(frame.flat[-1]).bit_count() == 1:  # mid-grey is a power of two
        data = encoded[:end] if end >= 0 else encoded.rstrip(b"\xff")
        if not np.array_equal(frame, decode(data + _FILLER + _END_MARKER)):
            raise ValueError("the JPEG stream is cut short")
    return frame


def _room(size: int) -> Any:
    """Given this to decode into, a codec refuses a stream that is larger than its header says."""
    return bytearray(size)


def register() -> None:
    for syntax in DECODER_DEPENDENCIES:
        get_decoder(syntax).add_plugin("imagecodecs", (__name__, "decode_frame"))
