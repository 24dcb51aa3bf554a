"""The one rule that says two images are the same picture, judged from their pixels."""

import cv2
import numpy as np

SIGNATURE_VERSION = 1
SIGNATURE_BYTES = 256

_BANDS = SIGNATURE_BYTES // 2
_MOST_DIFFERING_BITS = 400
_NEIGHBOURS = 64
_random = np.random.RandomState(0)
_PROJECTIONS = _random.choice(np.float32([-1, 1]), (8 * SIGNATURE_BYTES, 147))
_OFFSETS = _random.uniform(0, 2, 8 * SIGNATURE_BYTES)
_FRAME_SIGNS = _random.choice([-1, 1], (8, 147))
_WEIGHTS = np.hypot(*np.mgrid[:12, :12])


def _features(frame: np.ndarray) -> np.ndarray:
    small = cv2.resize(frame, (32, 32), interpolation=cv2.INTER_AREA)
    detail = (cv2.dct(small.mean(2))[:12, :12] * _WEIGHTS).ravel()
    return np.append(detail / (np.linalg.norm(detail) + 100), small.mean((0, 1)) / 60)


def signature_of(frames: np.ndarray) -> np.ndarray:
    """A hash of uint8 (frames, height, width, 3), in which copies differ by few bits."""
    features = np.sum([_features(f) * s for f, s in zip(frames, _FRAME_SIGNS, strict=False)], 0)
    steps = _PROJECTIONS @ (features / len(frames) ** 0.5).astype(np.float32) + _OFFSETS
    return np.packbits(np.floor(steps).astype(int) & 1)


def _are_copies(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    differing = first ^ second
    close = np.bitwise_count(differing).sum(1) <= _MOST_DIFFERING_BITS
    return close & (differing.view(np.uint16) == 0).any(1)


class CopyIndex:
    """Signatures to look copies up among."""

    def __init__(self, signatures: np.ndarray) -> None:
        self._signatures = np.ascontiguousarray(signatures, np.uint8).reshape(-1, SIGNATURE_BYTES)

    def copies_of(self, signature: np.ndarray) -> list[int]:
        return np.flatnonzero(_are_copies(self._signatures, signature)).tolist()


def find_copies(signatures: np.ndarray) -> list[tuple[int, int]]:
    """Sorted pairs of rows that are copies."""
    signatures = np.ascontiguousarray(signatures, np.uint8).reshape(-1, SIGNATURE_BYTES)
    pairs: set[tuple[int, int]] = set()
    for band in signatures.view(np.uint16).T:
        order = np.argsort(band, kind="stable")
        for gap in range(1, _NEIGHBOURS):
            shared = band[order[gap:]] == band[order[:-gap]]
            if not shared.any():
                break
            first, second = order[:-gap][shared], order[gap:][shared]
            same = _are_copies(signatures[first], signatures[second])
            pairs.update(zip(first[same].tolist(), second[same].tolist(), strict=True))
    return sorted(pairs)
