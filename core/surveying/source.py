"""Whether images differ from the examples by more than their mix of classes explains.

docs/methods.md derives the test.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from core.surveying.places import unit

Likeness = Literal["same", "adapted", "other"]

_DIFFERS, _PER_LOG_TRIAL = 1.7, 0.1  # times what sampling alone would give
_HARMLESS = 0.02  # a share of one image's variance, however many images show it
_WITHIN_CASE = 0.2  # the correlation of a case's images
_SPREAD_OVER = 8  # examples, or two for each class, for a mix to stand for a source
_EXPLAINED, _CLOSER = 0.9, 0.55


@dataclass(frozen=True, eq=False)
class Reference:
    """The examples."""

    places: np.ndarray  # float32 (examples, dimensions)
    labels: np.ndarray
    cases: np.ndarray

    def compare(self, places: np.ndarray, cases: np.ndarray, trials: int = 1) -> Likeness:
        """It is adapted to if some examples explain what the classes' means don't."""
        rows, counts = places.astype(np.float32), np.bincount(self.labels)
        mean, axes = rows.mean(0), self._axes
        along = np.linalg.lstsq((self._means[1:] - self._means[0]).T, mean - self._means[0])[0]
        mix = np.concatenate([[1 - along.sum()], along])
        rows = rows - mean
        own = (np.square(rows).sum() - np.square(rows @ axes).sum()) / max(len(rows) - 1, 1)
        variance = max(own if self._variance is None else (own + self._variance) / 2, 1e-3)
        load = _load(np.full(len(rows), 1 / len(rows)), cases) + _HARMLESS

        def gap(weights: np.ndarray) -> tuple[float, float]:
            length = float(np.square(mean - weights.astype(np.float32) @ self.places).sum())
            return length, length / (variance * (_load(weights, self.cases) + load))

        length, ratio = gap((mix / counts)[self.labels])
        if ratio <= _DIFFERS + _PER_LOG_TRIAL * np.log(trials):
            return "same"
        caps = 1 / counts.clip(max=min(_SPREAD_OVER, 2 * len(counts)))[self.labels]
        nearer, ratio = gap(_closest_mix(self.places - mean, caps))
        return "adapted" if ratio < _EXPLAINED and nearer < _CLOSER * length else "other"

    def departure(self, places: np.ndarray) -> np.ndarray:
        """The direction in which these differ from every mix of the classes."""
        gap = places.mean(0, dtype=np.float32) - self._means[0]
        return unit(gap - self._axes @ (gap @ self._axes))

    @cached_property
    def _means(self) -> np.ndarray:
        return np.stack([self.places[self.labels == c].mean(0) for c in np.unique(self.labels)])

    @cached_property
    def _axes(self) -> np.ndarray:
        return np.linalg.qr((self._means[1:] - self._means[0]).T).Q

    @cached_property
    def _variance(self) -> float | None:
        scatter = np.square(self.places - self._means[self.labels]).sum()
        freedom = len(self.labels) - len(self._means)
        return float(scatter / freedom) if freedom else None


def _load(weights: np.ndarray, cases: np.ndarray) -> float:
    """The variance of a weighted sum of images, in units of one image's."""
    by_case = np.bincount(np.unique(cases, return_inverse=True)[1], weights)
    return float((1 - _WITHIN_CASE) * weights @ weights + _WITHIN_CASE * by_case @ by_case)


def _closest_mix(rows: np.ndarray, caps: np.ndarray) -> np.ndarray:
    """Weights up to their caps that sum to 1 and give the shortest sum, by Frank and Wolfe."""
    weights = np.full(len(rows), 1 / len(rows), np.float32)
    for _ in range(60):
        total = weights @ rows
        order, corner = np.argsort(rows @ total), np.zeros_like(weights)
        corner[order] = np.diff(caps[order].cumsum().clip(max=1), prepend=0)
        move = (corner - weights) @ rows
        weights += np.clip(-(total @ move) / (move @ move + 1e-12), 0, 1) * (corner - weights)
    return weights
