"""The one rule that says two images are the same picture, judged from their pixels."""

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

SIGNATURE_VERSION = 4
SIGNATURE_BYTES = 256

_HASH_BYTES, _COLOUR, _SIZE = 248, slice(248, 251), slice(251, 253)
_RESAVED_SLACK, _RESIZED_SLACK, _COLOUR_SLACK = 253, 254, 255
_STEP = 2.2  # of the quantiser; an image's shape is a vector of length 1
_BITS_PER_DISTANCE = 8 * _HASH_BYTES * (2 / np.pi) ** 0.5 / _STEP
_NEIGHBOURS, _CLIQUE = 8, 64

_frequency = np.repeat(np.hypot(*np.mgrid[:12, :12])[None], 3, 0)
_KEPT = (_frequency > 0) & (_frequency < np.reshape([12, 4, 4], (3, 1, 1)))  # Y, Cr, Cb
_FREQUENCIES = _frequency[_KEPT]
# The lowest frequencies are what a set's images share, and the highest what resizing spoils.
_WEIGHTS = _FREQUENCIES / 3 * np.exp(-((_FREQUENCIES / 7) ** 2))
_WEIGHTS[_KEPT[0].sum() :] *= 0.6
_random = np.random.RandomState(0)
_PROJECTIONS = _random.normal(0, 1 / _STEP, (8 * _HASH_BYTES, len(_WEIGHTS) + 5)).astype(np.float32)
_OFFSETS = _random.uniform(0, 2, 8 * _HASH_BYTES)
_FRAME_SIGNS = _random.choice([-1, 1], (8, len(_WEIGHTS)))


def _measure(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Weighted cosine coefficients, mean colour, and the grain from one pixel to the next."""
    size = min(frame.shape[1], 32), min(frame.shape[0], 32)
    small = cv2.resize(frame.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    small = cv2.resize(small, (32, 32), interpolation=cv2.INTER_CUBIC)
    planes = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb))
    spectrum = np.array([cv2.dct(plane)[:12, :12] for plane in planes]) / 32
    grain = cv2.meanStdDev(cv2.Laplacian(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.CV_16S))[1]
    return spectrum[_KEPT] * _WEIGHTS, spectrum[:, 0, 0] + (0, 127.5, 127.5), grain.item()


def signature_of(frames: np.ndarray) -> np.ndarray:
    """A hash of uint8 (frames, height, width, 3), and how far a copy's hash may stray from it."""
    count, height, width = frames.shape[:3]
    spectra, colours, grains = zip(*map(_measure, frames), strict=True)
    still, colour, grain = sum(spectra) / count, sum(colours) / count, sum(grains) / count
    contrast = faintest = np.hypot(np.linalg.norm(still), 0.25)
    shape = still / contrast
    if count > 1:  # scaled apart, or the still background would drown the order of the frames
        motion = ((spectra - still) * np.resize(_FRAME_SIGNS, (count, len(still)))).sum(0)
        extent = np.hypot(np.linalg.norm(motion) / count**0.5, 0.2 * contrast + 0.5)
        shape += motion / count**0.5 / extent
        faintest = min(contrast, extent)
    features = np.hstack([shape, colour / 60, 0.3 * np.log(contrast), 3 * count], dtype=np.float32)
    # Keeping only each step's parity makes unrelated images differ in nearly half of their bits.
    bits = np.floor(np.vecdot(_PROJECTIONS, features) + _OFFSETS).astype(int) & 1

    # Small, faint or grainy images change more when copied.
    side = (2 / (height**-2 + width**-2)) ** 0.5
    compression = np.hypot(0.06, 50 / faintest / side)
    half_pixel_shift = min(np.hypot.reduce(shape * _FREQUENCIES) / side, 0.25)
    resampling = np.linalg.norm([0.11, half_pixel_shift, 1.4 * grain / faintest / side])
    # An image of the same size may still have been shrunk and enlarged again.
    drifts = np.minimum(np.hypot(compression, [0.4 * resampling, resampling]), 0.58)
    slacks = *(drifts * _BITS_PER_DISTANCE / 2), 3 + 8 * contrast / side  # two bits to a unit
    size = 25 * np.log2([height, width])
    notes = np.clip(np.rint([*colour, *size, *slacks]), 0, 255).astype(np.uint8)
    return np.concatenate([np.packbits(bits), notes])


def _are_copies(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row; `second` may be a single row. The more fragile image sets the slack."""
    differing = first ^ second
    bits = np.bitwise_count(differing.view(np.uint64)[:, : _HASH_BYTES // 8]).sum(1)
    larger = np.maximum(first, second)
    close = bits / 2 <= larger[:, _RESIZED_SLACK]
    if not close.any():
        return close
    (height, width), (other_height, other_width) = first[:, _SIZE].T, second[:, _SIZE].T
    in_proportion = abs(height.astype(int) - width - other_height + other_width) <= 2
    squashed = (height == width) | (other_height == other_width)
    resized = differing[:, _SIZE].any(1) & (in_proportion | squashed)
    close &= resized | (bits / 2 <= larger[:, _RESAVED_SLACK])
    close &= (larger - np.minimum(first, second))[:, _COLOUR].max(1) <= larger[:, _COLOUR_SLACK]
    # find_copies meets only pairs that share a 16-bit band, so the rule asks for one too.
    return close & (differing[:, :_HASH_BYTES].view(np.uint16) == 0).any(1)


def _rows(signatures: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(signatures, np.uint8).reshape(-1, SIGNATURE_BYTES)


class CopyIndex:
    """Signatures to look copies up among."""

    def __init__(self, signatures: np.ndarray) -> None:
        self._signatures = _rows(signatures)

    def copies_of(self, signature: np.ndarray) -> list[int]:
        return np.flatnonzero(_are_copies(self._signatures, _rows(signature))).tolist()


def _candidates(signatures: np.ndarray, band: int, reach: int, group: np.ndarray) -> np.ndarray:
    """Likely pairs of different groups that share a band, each as i * len(signatures) + j."""
    # Sorting by the following bytes too puts copies side by side even in a crowded band.
    keys = signatures.take(range(2 * band, 2 * band + 8), 1).view(">u8")[:, 0].astype(np.uint64)
    order = np.argsort(keys)
    bands, group = np.append(keys[order] >> 48, np.uint64(1 << 16)), group[order]
    words = signatures.view(np.uint64)[order, :8].T.copy()
    limit = 0.65 * signatures[order, _RESIZED_SLACK] + 20  # of 512 bits, far above a copy's
    at, found = np.arange(len(order)), [np.empty(0, np.int64)]
    for gap in range(1, reach + 1):
        at = at[bands[at] == bands[at + gap]]
        if not len(at):
            break
        bits = np.bitwise_count(words.take(at, 1) ^ words.take(at + gap, 1)).sum(0)
        near = at[bits <= np.maximum(limit[at], limit[at + gap])]
        likely = near[group[near] != group[near + gap]]
        first, second = order[likely], order[likely + gap]
        found.append(np.minimum(first, second) * len(order) + np.maximum(first, second))
        at = at if gap < _NEIGHBOURS else likely  # look further only along a run of copies
    return np.concatenate(found)


def find_copies(signatures: np.ndarray) -> list[tuple[int, int]]:
    """Sorted pairs of rows that are copies; of a group over 64, enough pairs to connect it."""
    signatures, count = _rows(signatures), len(signatures)
    pairs, group = np.empty(0, np.int64), np.arange(count)
    # A short first pass joins masses of identical images before their pairs can pile up.
    for band, reach in [(0, 1), *((band, _CLIQUE) for band in range(_HASH_BYTES // 2))]:
        new = _candidates(signatures, band, reach, group)
        new = new[~np.isin(new, pairs, assume_unique=True)]
        new = new[_are_copies(signatures[new // count], signatures[new % count])]
        if len(new):
            pairs = np.append(pairs, new)
            links = coo_array((np.ones(len(pairs)), np.divmod(pairs, count)), (count, count))
            linked = connected_components(links, directed=False)[1]
            group = np.where(np.bincount(linked)[linked] > _CLIQUE, -1 - linked, np.arange(count))
    return [divmod(pair, count) for pair in np.sort(pairs).tolist()]
