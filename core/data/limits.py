"""Sizes past which input is refused, before anything is allocated for it."""

from core.errors import LimitError

MAX_PIXELS = 120_000_000
MAX_FRAMES = 20_000
MAX_CLIP_PIXELS = 36_000_000  # per frame: 8K video fits
MAX_FILE_BYTES = 2 * 10**9
MAX_ZIP_BYTES = 10 * 10**9
MAX_ZIP_FILES = 200_000
MAX_TABLE_BYTES = 50 * 10**6
MAX_PROJECT_IMAGES = 20_000


def check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise LimitError(f"{amount:,} {unit} is over the limit of {limit:,}")


def check_picture(width: int, height: int, frames: int = 1) -> None:
    check_limit(frames, MAX_FRAMES, "frames")
    check_limit(width * height, MAX_PIXELS if frames == 1 else MAX_CLIP_PIXELS, "pixels")
