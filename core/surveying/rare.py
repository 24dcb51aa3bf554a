"""How many of a rare class's calls are likely to be real. The head takes classes to be even."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.prediction import Prediction

_FEWEST_IN_BATCH = 40
_RARE_BELOW, _SCARCE_BELOW = 0.35, 0.7  # of an even share
_TRUSTED_FROM = 0.8  # of the calls


@dataclass(frozen=True)
class RareCalls:
    images: list[int]  # that were confidently given the class, the likeliest first
    likely_real: float


def likeliest_scarce(answers: Sequence[Prediction]) -> np.ndarray:
    """Each one's probability of the classes that are seldom called; 0 for all but a tenth."""
    probabilities = np.array([[*answer.probabilities.values()] for answer in answers])
    sure = np.array([answer.settled().kind == "class" for answer in answers])
    guesses, classes = probabilities.argmax(1), probabilities.shape[1]
    for weights in (None, sure):  # doubtful guesses can hide that a class is rare
        calls = np.bincount(guesses, weights, classes)
        if (scarce := calls < _SCARCE_BELOW * calls.mean()).any():
            break
    chances = probabilities[:, scarce].sum(1)
    return chances * (chances >= np.quantile(chances, 0.9))


def rare_calls(probabilities: np.ndarray, calls: np.ndarray) -> dict[int, RareCalls]:
    """By column. `calls` has each image's confident column, or -1.

    The shares come from Saerens et al.'s EM, with one image of each class as a prior.
    """
    count, classes = probabilities.shape
    if count < max(_FEWEST_IN_BATCH, 5 * classes) or classes == 1:
        return {}
    shares = np.full(classes, 1 / classes)
    for _ in range(50):
        shares = (shares * ((1 / (probabilities @ shares)) @ probabilities) + 1) / (count + classes)
    found = {}
    for column in np.flatnonzero(shares < _RARE_BELOW / classes).tolist():
        rows = np.flatnonzero(calls == column)
        real = probabilities[rows, column] * shares[column] / (probabilities[rows] @ shares)
        if real.sum() < _TRUSTED_FROM * len(rows):
            found[column] = RareCalls(rows[np.argsort(-real)].tolist(), float(real.sum()))
    return found
