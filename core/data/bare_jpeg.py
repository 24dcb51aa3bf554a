"""A JPEG with nothing but its picture, which is far smaller and quicker than a lossless copy."""

import io
import re

from PIL import ExifTags, Image

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_END = 0xD9
# Frames, tables and scans. Comments and applications' segments are where identifiers live.
_PICTURE = {*range(0xC0, 0xD0), 0xDA, 0xDB, 0xDC, 0xDD}
_SCAN, _ADOBE = 0xDA, 0xEE


def bare_jpeg(jpeg: bytes) -> bytes:
    """Only the orientation tag and Adobe's colour flag are kept of what is not the picture."""
    with Image.open(io.BytesIO(jpeg)) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    pieces, position = [b"\xff\xd8"], 2
    if orientation in range(2, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        pieces += [b"\xff\xe1", (len(tag := exif.tobytes()) + 2).to_bytes(2), tag]
    while (found := _MARKER.search(jpeg, position)) and (kind := found[0][1]) != _END:
        start = found.start()
        position = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
        if kind == _SCAN:  # its data runs on to the next marker
            following = _MARKER.search(jpeg, position)
            position = following.start() if following else len(jpeg)
        if kind in _PICTURE or (kind == _ADOBE and position - start == 16):
            pieces.append(jpeg[start:position])
    return b"".join([*pieces, b"\xff\xd9"])
