"""Weighted ridge regression, solved for each fold held out as cheaply as for the whole."""

import numpy as np
import torch

_INTERCEPT = 10  # so large a constant feature that the penalty hardly touches it


class FoldedRidge:
    """The rows stay the same while the targets change, so their products are computed once."""

    def __init__(
        self, rows: np.ndarray, weights: np.ndarray, folds: np.ndarray, penalty: float, blocks: int
    ) -> None:
        """The features are in equal `blocks`, each of which is scaled to unit variance."""
        some = rows[np.flatnonzero(weights)[:: 1 + len(rows) // 2000]]
        spreads = np.sqrt(some.var(0).reshape(blocks, -1).mean(1)) + np.float32(1e-6)
        self._centre, self._spread = some.mean(0), spreads.repeat(rows.shape[1] // blocks)
        self._members = [np.flatnonzero((folds == k) & (weights > 0)) for k in np.unique(folds)]
        self.folds = np.unique(folds, return_inverse=True)[1]
        self._roots = [np.sqrt(weights[own, None], dtype=np.float32) for own in self._members]
        self._parts = []
        for own, root in zip(self._members, self._roots, strict=True):
            part = np.empty((len(own), rows.shape[1] + 1), np.float32)
            np.subtract(rows[own], self._centre, out=part[:, :-1])
            part[:, :-1] /= self._spread
            part[:, -1] = _INTERCEPT
            part *= root
            self._parts.append(part)
        grams = [_product(part.T, part) for part in self._parts]
        whole = np.sum(grams, 0)
        whole[np.diag_indices_from(whole)] += penalty * weights.sum()
        held_out = [whole - gram for gram in grams] if len(grams) > 1 else []
        self._factors = [torch.linalg.cholesky(torch.from_numpy(g)) for g in (*held_out, whole)]

    def solve(self, targets: np.ndarray) -> list[np.ndarray]:
        """Coefficients without each fold in turn, then with all. A single fold is never held out.

        Each is (features + 1, outputs), for `predicted`.
        """
        moments = [
            _product(part.T, targets[own] * root)
            for part, own, root in zip(self._parts, self._members, self._roots, strict=True)
        ]
        whole = np.sum(moments, 0)
        held_out = [whole - moment for moment in moments] if len(moments) > 1 else []
        solutions = []
        for factor, moment in zip(self._factors, (*held_out, whole), strict=True):
            solution = _solved(factor, moment)
            slopes = solution[:-1] / self._spread[:, None]
            solutions.append(
                np.vstack([slopes, _INTERCEPT * solution[-1] - _product(self._centre, slopes)])
            )
        return solutions


def predicted(rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return _product(rows, coefficients[:-1]) + coefficients[-1]


def fit_few(rows: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Coefficients for `predicted`, in the dual form, which suits fewer rows than features."""
    centre, mean = rows.mean(0), targets.mean(0)
    rows = rows - centre
    kernel = _product(rows, rows.T)
    kernel[np.diag_indices_from(kernel)] += penalty * np.trace(kernel) / rows.shape[1] + 1e-3
    slopes = _product(
        rows.T, _solved(torch.linalg.cholesky(torch.from_numpy(kernel)), targets - mean)
    )
    return np.vstack([slopes, mean - _product(centre, slopes)]).astype(np.float32)


def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """By torch: NumPy's and SciPy's threads would spin on the cores that the backbone needs."""
    left = torch.from_numpy(first)
    return (left @ torch.from_numpy(second).to(left.dtype)).numpy()


def _solved(factor: torch.Tensor, right: np.ndarray) -> np.ndarray:
    half = torch.linalg.solve_triangular(
        factor, torch.from_numpy(right).to(factor.dtype), upper=False
    )
    return torch.linalg.solve_triangular(factor.T, half, upper=True).numpy()
