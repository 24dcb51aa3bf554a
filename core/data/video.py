"""Video files, through OpenCV's FFmpeg."""

import os
from pathlib import Path

import cv2

from core.data.decoded import Decoded, spaced_frames
from core.data.limits import MAX_FRAMES, check_limit, check_picture

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # failures are reported as errors instead


def read_video(path: Path, at_least: int | None = None) -> Decoded:
    # A container's frame count is a guess, or absent. If decoding disagrees, go through again.
    decoded = _decode(path, None)
    return decoded if decoded.frames else _decode(path, decoded.frame_count)


def _decode(path: Path, known_count: int | None) -> Decoded:
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        expected = known_count or max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))
        width, height = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
        check_picture(int(width), int(height), max(expected, 2))
        wanted, frames, count = spaced_frames(expected), [], 0
        while video.grab():
            if count in wanted:
                frames.append(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB))
            count += 1
            check_limit(count, MAX_FRAMES, "frames")
    finally:
        video.release()
    if count == 0:
        raise ValueError("the video is damaged, or its codec is unknown; save it as H.264 MP4")
    return Decoded(frames if count == expected else [], count, format="video")
