"""A pydicom plugin that decodes lossless and 12-bit JPEG, JPEG-LS and JPEG 2000 by imagecodecs."""

from typing import Any

import imagecodecs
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

# pydicom looks up this name and `is_available`.
DECODER_DEPENDENCIES = dict.fromkeys(_JPEG + _JPEG_LS + _JPEG_2000, ("imagecodecs",))


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode_frame(encoded: bytes, runner: Any) -> bytearray:
    if runner.transfer_syntax in _JPEG_LS:
        frame = imagecodecs.jpegls_decode(encoded)
    elif runner.transfer_syntax in _JPEG_2000:
        frame = imagecodecs.jpeg2k_decode(encoded)
    elif runner.samples_per_pixel == 3:  # pydicom converts the colours itself
        frame = imagecodecs.jpeg8_decode(encoded, colorspace="RGB", outcolorspace="RGB")
    else:
        frame = imagecodecs.jpeg8_decode(encoded)
    runner.set_option("bits_allocated", frame.itemsize * 8)
    if runner.samples_per_pixel == 3:
        runner.set_option("planar_configuration", 0)
    return bytearray(frame.tobytes())


def register() -> None:
    for syntax in DECODER_DEPENDENCIES:
        get_decoder(syntax).add_plugin("imagecodecs", (__name__, "decode_frame"))
