"""One answer for a volume, from its slices' answers. See docs/methods.md, Volumes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from core.assess.self_check import SelfCheck
from core.prediction import UNSURE_BELOW, Prediction
from core.volumes.evidence import Evidence, SliceErrors, log_odds_against, weigh, worth
from core.volumes.names import all_clear_class

_LEAST_FAMILIAR = 1 / 3  # of the slices that show anything
_DOUBTFUL_CONFIDENCE = UNSURE_BELOW - 0.01


def volume_prediction(
    answers: Sequence[Prediction], empty: Sequence[bool], check: SelfCheck, volume_count: int = 1
) -> Prediction:
    """`empty` marks slices that show nothing. Several volumes of one depth follow one another."""
    classes = list(answers[0].probabilities)
    shares = np.array([list(answer.probabilities.values()) for answer in answers])
    filled = ~np.array(empty)
    familiar = filled & ~np.array([answer.unfamiliar for answer in answers])
    unfamiliar = not familiar.any() or familiar.sum() < _LEAST_FAMILIAR * filled.sum()
    if unfamiliar:
        named, unsure = np.zeros(len(answers), bool), False
        behind = filled if filled.any() else ~filled
    else:
        clear = all_clear_class(classes)
        column = None if clear is None else classes.index(clear)
        named, unsure = _decide(shares, familiar, filled, check, column, volume_count)
        behind = named if named.any() else familiar
    best, weight = int(_pooled(shares[behind]).argmax()), 1.0
    if not unsure and not unfamiliar:
        scores = log_odds_against(shares[familiar], best)
        weight = worth(scores, int(behind.sum()), SliceErrors.of(check, best))
    pooled = _pooled(shares[behind], weight)
    if unsure and pooled[best] > _DOUBTFUL_CONFIDENCE:  # so that it sorts among the doubtful
        even = 1 / len(classes)
        pooled = even + (pooled - even) * (_DOUBTFUL_CONFIDENCE - even) / (pooled[best] - even)
    telling = int(np.where(behind, shares[:, best], -1).argmax())
    return replace(
        answers[telling],
        label=classes[best],
        confidence=float(pooled[best]),
        probabilities=dict(zip(classes, pooled.tolist(), strict=True)),
        unsure=bool(pooled[best] < UNSURE_BELOW),
        reason="low confidence" if pooled[best] < UNSURE_BELOW else "",
        unfamiliar=bool(unfamiliar),
        is_example=any(answer.is_example for answer in compress(answers, behind)),
        frames=len(answers),
        slices=tuple((np.flatnonzero(named) + 1).tolist()),
        slice_probabilities=tuple(answer.probabilities for answer in answers),
        telling_slice=telling + 1,
    )


def one_class_prediction(answers: Sequence[Prediction], empty: Sequence[bool]) -> Prediction:
    """A volume is as like the examples as its least like three adjacent slices."""
    shares = np.array([[answer.confidence] for answer in answers])
    likeness = in_threes(np.where(np.array(empty)[:, None] & (not all(empty)), 1, shares))[:, 0]
    first, least = int(likeness.argmin()), float(likeness.min())
    worst = np.arange(len(answers))[first : first + 3]
    telling, unsure = int(worst[shares[worst].argmin()]), least < UNSURE_BELOW
    return replace(
        answers[telling],
        confidence=least,
        probabilities={answers[0].label: least},
        unsure=unsure,
        reason="low confidence" if unsure else "",
        unfamiliar=least < 1 - UNSURE_BELOW,
        frames=len(answers),
        slices=tuple((worst + 1).tolist()) if unsure else (),
        slice_probabilities=tuple(answer.probabilities for answer in answers),
        telling_slice=telling + 1,
    )


def in_threes(shares: np.ndarray) -> np.ndarray:
    """The means of adjacent rows of (slices, classes)."""
    return sliding_window_view(shares, min(3, len(shares)), axis=0).mean(2)


def _decide(
    shares: np.ndarray,
    familiar: np.ndarray,
    filled: np.ndarray,
    check: SelfCheck,
    clear: int | None,
    volume_count: int,
) -> tuple[np.ndarray, bool]:
    """The slices to name, and whether they only raise a doubt."""
    parts = np.array_split(np.arange(len(shares)), volume_count)
    spans = [span[filled[span]] for part in parts if len(span := _within(part, familiar))]

    def against(column: int) -> Evidence:
        scores, errors = log_odds_against(shares, column), SliceErrors.of(check, column)
        shown, possible = np.zeros((2, len(shares)), bool)
        for span in spans:
            found = weigh(scores[span], errors, len(spans))
            shown[span], possible[span] = found.shown & familiar[span], found.possible
        # Flanks that merely share a window with a finding are not named.
        leaning = possible & (scores > 0)
        return Evidence(shown, leaning if leaning.any() else possible)

    background = int(shares[familiar].mean(0).argmax()) if clear is None else clear
    found = against(background)
    if found.shown.any():
        if clear is None:  # either class could be the finding, and the other the all-clear
            return found.shown, True
        finding = _pooled(shares[found.shown]).argmax()
        rival = found.shown & (np.delete(shares, finding, 1).max(1) >= UNSURE_BELOW)
        return found.shown, bool((rival & _beside(rival) & against(int(finding)).shown).any())
    strange = np.zeros(len(shares), bool)
    for span in spans:
        strange[span] = ~familiar[span]
    # Inside a volume, a run of slices unlike every example may be a finding that wasn't taught.
    doubted = found.possible | (strange & _beside(strange))
    return doubted, bool(doubted.any())


def _within(part: np.ndarray, familiar: np.ndarray) -> np.ndarray:
    """From its first familiar slice to its last."""
    known = part[familiar[part]]
    return np.arange(known[0], known[-1] + 1) if len(known) else known


def _beside(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, 1)
    return padded[:-2] | padded[2:]


def _pooled(shares: np.ndarray, weight: float = 1) -> np.ndarray:
    """Their geometric mean, counted as `weight` independent slices."""
    pooled = np.exp(weight * np.log(shares.clip(1e-12)).mean(0))
    return pooled / pooled.sum()
