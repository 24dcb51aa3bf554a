"""Video files, through OpenCV's FFmpeg."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from core.data.decoded import Decoded, ReadOptions, spaced_frames
from core.data.limits import MAX_CLIP_PIXELS, MAX_VIDEO_PIXELS, check_picture
from core.data.source import Frames, Source
from core.interruption import check_interruption

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # failures are reported as errors instead

_MOST_THREADS = 16
# Bytes per pixel: the frames kept and the codec's reference frames, and a frame in each thread.
_COST, _THREAD_COST = 44, 3


@contextmanager
def open_video(path: Path, options: ReadOptions, at_least: int | None) -> Iterator[Source]:
    with _capture(path) as video:
        stated = max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))
        width = int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
        height = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        check_picture(width, height, max(stated, 2), MAX_VIDEO_PIXELS)
        pixels = max(1, width * height)
        threads = min(MAX_CLIP_PIXELS // pixels, _MOST_THREADS)

        def decode(expected: int) -> tuple[dict[int, np.ndarray], int]:
            if threads == _MOST_THREADS and video.isOpened():
                return _decode(video, expected, width, height)
            with _capture(path, threads) as again:
                return _decode(again, expected, width, height)

        def prepare() -> Frames:
            frames, count = decode(stated)
            if count != stated:  # a container's count is a guess, or absent
                frames.clear()
                frames, count = decode(count)
            about = Decoded([], count, format="video", kind="clip" if count > 1 else "still")
            return Frames(about, frames.__getitem__)

        if threads < _MOST_THREADS:
            video.release()
        yield Source(pixels * (_COST + _THREAD_COST * threads), prepare)


@contextmanager
def _capture(path: Path, threads: int | None = None) -> Iterator[cv2.VideoCapture]:
    settings = [cv2.CAP_PROP_N_THREADS, min(threads, cv2.getNumberOfCPUs())] if threads else []
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG, settings)
    try:
        yield video
    finally:
        video.release()


def _decode(
    video: cv2.VideoCapture, expected: int, width: int, height: int
) -> tuple[dict[int, np.ndarray], int]:
    """The evenly spaced frames of so many, and how many there really are. Uses up the capture."""
    wanted, frames, count = spaced_frames(expected), {}, 0
    while video.grab():
        check_interruption()
        if count in wanted:
            frames[count] = cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB)
        count += 1
        check_picture(width, height, count, MAX_VIDEO_PIXELS)
    video.release()
    if count == 0:
        raise ValueError("the video is damaged, or its codec is unknown; save it as H.264 MP4")
    return frames, count
