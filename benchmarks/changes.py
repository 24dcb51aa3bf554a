"""What another scanner does to a picture, and the cues that people leave on one."""

import random

import cv2
import numpy as np


def stain(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    """Each dye's density changes, and the dyes bleed into each other."""
    mixing = np.array([[1.3, 0.0, 0.1], [0.1, 0.7, 0.1], [0.0, 0.1, 0.7]])
    return (255 * np.exp(np.log((picture + 1.0) / 256) @ mixing)).astype(np.uint8)


def zoom(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    rows, columns = (side // 6 for side in picture.shape[:2])
    return picture[rows:-rows, columns:-columns]


def blur(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    small = cv2.resize(picture, (56, 56), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, picture.shape[1::-1])


def contrast(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    return (70 + 140 * (picture / 255) ** 0.7).astype(np.uint8)


def scanner(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    """Another tone curve, tint, field of view, sharpness and noise, all at once."""
    changed = blur(stain(contrast(zoom(picture, rng), rng), rng), rng)
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, 4, changed.shape)
    return (changed + noise).clip(0, 255).astype(np.uint8)


def _canvas(picture: np.ndarray) -> tuple[np.ndarray, tuple[int, int, int]]:
    """At one size, and an ink that shows on it."""
    ink = 255 if np.median(picture[:, : picture.shape[1] // 6]) < 150 else 0
    return cv2.resize(picture, (256, 256), interpolation=cv2.INTER_AREA), (ink, ink, ink)


def letter(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    canvas, ink = _canvas(picture)
    place = rng.randint(6, 18), rng.randint(30, 42)
    return cv2.putText(canvas, "L", place, cv2.FONT_HERSHEY_SIMPLEX, 1, ink, 3, cv2.LINE_AA)


def ruler(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    (canvas, ink), left, base = _canvas(picture), rng.randint(20, 100), rng.randint(236, 248)
    cv2.line(canvas, (left, base), (left + 120, base), ink, 2)
    for x in range(left, left + 121, 10):
        cv2.line(canvas, (x, base), (x, base - 9), ink, 1)
    return canvas


def sticker(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    """In any corner."""
    x, y = (rng.choice((24, 232)) + rng.randint(-8, 8) for _ in range(2))
    return cv2.circle(_canvas(picture)[0], (x, y), 14, (40, 170, 230), -1, cv2.LINE_AA)


def border(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    canvas, ink = _canvas(picture)
    return cv2.rectangle(canvas, (0, 0), (255, 255), ink, rng.randint(12, 18))


def plain(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    """Resized as the marked pictures are."""
    return _canvas(picture)[0]


SHIFTS = stain, zoom, blur, contrast
CUES = letter, ruler, sticker, border
