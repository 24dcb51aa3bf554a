"""Which images to label next: typical ones that are unlike each other, and unlike the examples."""

import numpy as np

from core.surveying.places import dealt, unit

_CANDIDATES = 1500
_REACH = 0.5  # as a share of the mean squared distance


def candidates(images: int, count: int) -> list[int]:
    """The rows worth encoding. A large folder's fair sample covers it as well as all of it."""
    order = np.random.default_rng(0).permutation(images)
    return sorted(order[: max(_CANDIDATES, 2 * count)].tolist())


def suggested(
    places: np.ndarray,
    count: int,
    examples: np.ndarray,
    doubt: np.ndarray | None = None,
    exploring: bool = True,
) -> list[int]:
    """Greedy facility location. Each image needs covering in proportion to its `doubt`.

    While `exploring`, an image covers itself, so one that is like no other can be chosen.
    """
    if not len(places) or not count:
        return []
    rows = dealt(places, max(_CANDIDATES, 2 * count))[0]
    points = np.concatenate([places[rows], examples]).astype(np.float32)
    points = unit(points - points[: len(rows)].mean(0))
    distances = 2 - 2 * points @ points[: len(rows)].T
    covers = np.exp(-distances / (_REACH * distances[: len(rows)].mean() + 1e-9))
    covers, covered = covers[: len(rows)], covers[len(rows) :].max(0, initial=0)
    np.fill_diagonal(covers, exploring)
    need = np.ones(len(rows), np.float32) if doubt is None else doubt[rows].astype(np.float32)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        gains = (covers - covered).clip(0) @ need
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, covers[chosen[-1]])
    return rows[chosen].tolist()
