"""Which peaks are objects: judged from the peaks themselves, or from fields that were checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.finding.boxes import centres, edge_distances, match
from core.finding.detector import Cutoffs
from core.finding.heat import WHOLE, Peaks
from core.finding.kinds import Kind

# The share of the way from the clutter up to a typical object, and the clutter's peaks for each
# object. Self-training is bolder, or it would never spread beyond the marks' nearest likenesses.
TO_LEARN_FROM, TO_REPORT = (0.46, 2), (0.52, 1)
_ABOVE_NEGATIVES = 0.3  # the same share, from the objects that were removed
_HIGHEST, _LOST_PER_NEGATIVE = 0.86, 3
_HALF_IN_VIEW, _PLAINLY_CUT = 0.2, 0.34  # depths
_HEIGHTS, _DEPTHS = np.arange(0.2, 1, 0.02), (0.0, 0.1, 0.2, 0.25, 0.3, 0.35, 0.45)
_DOUBT = 100.0  # errors that a checked field must save, per squared move from the first guess


@dataclass(frozen=True)
class Tally:
    """In checked fields, with each object found by a fit that had not seen it."""

    objects: int = 0
    missed: int = 0
    false: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.objects + other.objects, self.missed + other.missed, self.false + other.false
        )

    @classmethod
    def of(cls, points: np.ndarray, truth: np.ndarray) -> Tally:
        right = len(match(points, truth)[0])
        return cls(len(truth), len(truth) - right, len(points) - right)


def height_cutoff(
    heights: np.ndarray, marks: int, negatives: np.ndarray, share: float, rivals: int
) -> float:
    """Between a typical object, at 1, and the clutter that competes with the objects.

    The clutter is the next-highest peaks, `rivals` of them for each object. Among crowded cells
    that is bare background, and around a rare kind it is the best lookalikes.
    """
    ranked = np.r_[np.sort(heights)[::-1], np.zeros((1 + rivals) * (len(heights) + marks))]
    cutoff = share
    for _ in range(50):
        count = max(marks, int((ranked > cutoff).sum()))
        clutter = ranked[count : (1 + rivals) * count].mean()
        cutoff = clutter + share * (1 - clutter)
    if len(negatives):
        typical = np.median(negatives)
        # A real object that is removed by mistake must not take all its like with it.
        spared = max(0, int((ranked > cutoff).sum()) - _LOST_PER_NEGATIVE * len(negatives))
        most = ranked[spared] if spared else np.inf
        cutoff = max(cutoff, min(most, typical + _ABOVE_NEGATIVES * (1 - typical)))
    return float(min(cutoff, _HIGHEST))


def depth_cutoff(kind: Kind) -> float:
    """Objects count if about half is in view, unless the marks show another habit."""

    def depths(name: str) -> np.ndarray:
        return np.concatenate(
            [
                edge_distances(centres(getattr(own, name)), own.field.extent) / own.diameter
                for own in kind.fields
            ]
        )

    shallowest, removed = depths("objects").min(), depths("negatives")
    removed = removed[removed < min(shallowest, WHOLE)]
    usual = 0.0 if shallowest < _PLAINLY_CUT else _HALF_IN_VIEW
    return float(max(usual, np.median(removed))) if len(removed) > 1 else usual


def calibrated(guess: Cutoffs, checked: Sequence[tuple[Peaks, np.ndarray]]) -> Cutoffs:
    """The cutoffs with the fewest errors on held-out peaks, each field's beside its true boxes.

    An error that the others don't cancel counts more, since it is an error in the count too.
    """
    hits = []
    for peaks, truth in checked:
        hit = np.zeros(len(peaks.heights), bool)
        hit[match(peaks.points, truth, peaks.heights)[0]] = True
        hits.append(hit)

    def cost(cutoffs: Cutoffs) -> float:
        total = _DOUBT * ((cutoffs.height - guess.height) ** 2 + (cutoffs.depth - guess.depth) ** 2)
        for (peaks, truth), hit in zip(checked, hits, strict=True):
            passed = cutoffs.passed(peaks)
            missed, false = len(truth) - (passed & hit).sum(), (passed & ~hit).sum()
            total += missed + false + abs(missed - false) / 2
        return float(total)

    depths = _DEPTHS if guess.depth else (0.0,)
    options = [Cutoffs(height, depth) for height in _HEIGHTS.tolist() for depth in depths]
    return min([guess, *options], key=cost)
