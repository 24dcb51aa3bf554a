"""Which images to check: most of them doubtful, but of every class, confidence and delivery."""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import ceil

import numpy as np

USUAL_SAMPLE, _FEWEST_CHECKED = 30, 20
_EMPHASIS, _EVENLY = 1.5, 0.1  # on doubt; but confident answers can be wrong too
_SMALLEST_DELIVERY = 5  # that needs a check of its own


def sample_to_check(
    shares: np.ndarray, deliveries: Sequence[Hashable], done: Sequence[Hashable], count: int
) -> np.ndarray:
    """Rows of `shares`, shuffled. `done` has the delivery of each image that was checked before.

    It is a systematic sample in proportion to doubt, along delivery, best guess and confidence.
    """
    if (count := min(count, len(shares))) == 0:
        return np.empty(0, int)
    sizes, had = Counter([*deliveries, *done]), Counter(done)
    numbers = {delivery: number for number, delivery in enumerate(sizes)}
    own = np.array([numbers[delivery] for delivery in deliveries])
    least = dict.fromkeys(sizes, 0.01) | dict.fromkeys(unsampled(deliveries, done), 1.5)
    due = [
        max(least[d], (len(done) + count) * n / sizes.total() - had[d]) for d, n in sizes.items()
    ]
    weights = (1 - np.square(shares, dtype=float).sum(1)).clip(1e-4) ** _EMPHASIS
    weights += _EVENLY * weights.mean()
    weights *= np.array(due)[own] / np.bincount(own, weights)[own]
    certain = np.zeros(len(shares), bool)
    while (more := ~certain & (weights * (count - certain.sum()) > weights[~certain].sum())).any():
        certain |= more
    order = np.lexsort([shares.max(1), shares.argmax(1), own])
    order, left = order[~certain[order]], count - certain.sum()
    marks = (np.arange(left) + 0.5) * weights[order].sum() / max(left, 1)
    rows = np.union1d(np.flatnonzero(certain), order[weights[order].cumsum().searchsorted(marks)])
    return np.random.default_rng(0).permutation(rows)


def unsampled(deliveries: Sequence[Hashable], done: Sequence[Hashable]) -> set[Hashable]:
    return {d for d, size in Counter(deliveries).items() if size >= _SMALLEST_DELIVERY} - set(done)


def checks_lacking(deliveries: Sequence[Hashable], done: Sequence[Hashable]) -> int:
    """A delivery's checks count only up to its part of a sample, so new images need new ones."""
    sizes, had = Counter([*deliveries, *done]), Counter(done)
    fair = sum(min(had[d], ceil(USUAL_SAMPLE * n / sizes.total())) for d, n in sizes.items())
    return min(max(0, _FEWEST_CHECKED - fair), len(deliveries))
