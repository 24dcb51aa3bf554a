"""It fails with OpenCV 4.11, which is why requirements.txt asks for more."""

import struct

import cv2
import numpy as np
import pytest

from core import read_sample
from tests.pictures import error_between, gradient


@pytest.mark.parametrize(("turns", "cosine", "sine"), [(-1, 0, 1), (2, -1, 0), (1, 0, -1)])
def test_a_video_is_turned_as_its_header_says(tmp_path, turns, cosine, sine):
    path = tmp_path / "phone.mp4"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (64, 48))
    for _ in range(8):
        video.write(gradient()[..., ::-1].copy())
    video.release()
    content = bytearray(path.read_bytes())
    matrix = [value << 16 for value in (cosine, sine, 0, -sine, cosine)]
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, *matrix)
    path.write_bytes(content)
    assert error_between(read_sample(path).frames[0], np.rot90(gradient(), turns)) < 6
