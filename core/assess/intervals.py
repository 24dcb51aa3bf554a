"""95% intervals. Counts are of separate cases, since a case's images are not independent."""

import numpy as np

Interval = tuple[float, float]

Z = 1.96


def wilson_interval(share: float, count: float) -> Interval:
    pull = Z**2 / count
    centre, half = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    low, high = ((centre + side * half) / (1 + pull) for side in (-1, 1))
    return max(0.0, float(low)), min(1.0, float(high))


def area_interval(area: float, positives: int, negatives: int) -> Interval:
    """The areas under a ROC curve that could give this one, by Hanley and McNeil's variance.

    The variance is each candidate's own, so that a perfect curve from five cases has width.
    """
    true, others = np.linspace(0, 1, 1001), (positives + negatives) / 2 - 1
    shared = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
    spread = np.sqrt(true * (1 - true) * shared / (positives * negatives))
    kept = true[np.abs(true - area) <= Z * spread + 5e-4]
    return float(kept[0]), float(kept[-1])
