"""Sizes past which input is refused, before anything is allocated for it."""

from core.errors import LimitError

MAX_PIXELS = 120_000_000
MAX_FRAMES = 20_000
MAX_CLIP_PIXELS = 36_000_000  # per frame: 8K video fits
# Over all frames. The slower a format decodes, the less of it is allowed.
MAX_VIDEO_PIXELS = 60 * 10**9  # four minutes of 4K at 30 frames a second
MAX_STACK_PIXELS = 4 * 10**9
MAX_ANIMATION_PIXELS = 10**9
MAX_CHANNELS = 64
MAX_DECODING_BYTES = 1_700_000_000  # for all threads together; the rest of 2 GB is the program's
MAX_FILE_BYTES = 2 * 10**9
MAX_ZIP_BYTES = 10 * 10**9
MAX_ZIP_FILES = 200_000
MAX_TABLE_BYTES = 50 * 10**6
MAX_PROJECT_IMAGES = 20_000


def check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise LimitError(f"{amount:,} {unit} is over the limit of {limit:,}")


def check_picture(width: int, height: int, frames: int = 1, total: int = MAX_STACK_PIXELS) -> None:
    check_limit(frames, MAX_FRAMES, "frames")
    check_limit(width * height, MAX_PIXELS if frames == 1 else MAX_CLIP_PIXELS, "pixels")
    check_limit(width * height * frames, total, "pixels in all frames")
