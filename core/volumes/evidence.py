"""Which slices tell against a class, given how single slices err. See docs/methods.md, Volumes."""

from dataclasses import dataclass

import numpy as np

from core.assess.self_check import SelfCheck
from core.prediction import UNSURE_BELOW

_FEW = 3  # adjacent slices: the smallest finding that an answer must rule out
_MISSED = 0.02  # how often such a finding may pass for errors
_INVENTED = 0.01  # how often errors may pass for a finding, in one volume
_NEEDLESS_DOUBT = 0.05  # how often errors may stand out enough for a doubt, in one volume
_LONGEST_RUN = 24  # a longer finding is found piece by piece
# The prior: calibrated log-odds that are wrong one time in nine.
_PRIOR_MEAN, _PRIOR_SEPARATION, _PRIOR_FREEDOM = 3.0, 2.45, 2
_LONE_FREEDOM = 4  # single slices err with heavier tails than their means do
_ALWAYS_DOUBTED = float(np.log(2))  # odds in a few slices, however good the self-check
_FAINT_RISE, _FULL_RISE = 0.25, 0.75  # shares of the gap between the classes
_CONFIDENT = float(np.log(UNSURE_BELOW / (1 - UNSURE_BELOW)))
_MAD_TO_SPREAD = 1.4826


@dataclass(frozen=True)
class SliceErrors:
    """The log-odds against the background class that single slices get."""

    background: float  # the mean for its own slices
    finding: float  # the mean for those of the class most like it
    spread: float
    freedom: int  # of that estimate

    @property
    def gap(self) -> float:
        return self.finding - self.background

    @classmethod
    def of(cls, check: SelfCheck, background: int) -> SliceErrors:
        scores = log_odds_against(check.probabilities[check.tested], background)
        labels, means = check.labels[check.tested], []
        squares, freedom = 0.0, _PRIOR_FREEDOM
        for column in range(len(check.per_class)):
            own = scores[labels == column]
            prior = -_PRIOR_MEAN if column == background else _PRIOR_MEAN
            means.append(float(own.sum() + prior) / (len(own) + 1))
            if len(own):
                squares, freedom = squares + len(own) * own.var(), freedom + len(own) - 1
        low, high = means.pop(background), min(means)
        squares += _PRIOR_FREEDOM * (max(high - low, 1) / _PRIOR_SEPARATION) ** 2
        return cls(low, high, float(squares / freedom) ** 0.5, freedom)


@dataclass(frozen=True)
class Evidence:
    """Each is a mask of slices."""

    shown: np.ndarray  # more than errors explain
    possible: np.ndarray  # a finding there can't be ruled out


def log_odds_against(probabilities: np.ndarray, column: int) -> np.ndarray:
    shares = probabilities.astype(float).clip(1e-6)
    return np.log(np.delete(shares, column, 1).sum(1) / shares[:, column])


def weigh(scores: np.ndarray, errors: SliceErrors, volumes: int = 1) -> Evidence:
    """For adjacent slices' log-odds, in one of a file's `volumes`."""
    count, few = len(scores), min(_FEW, len(scores))
    looks, correlation = count * volumes, _correlation(scores, errors.spread)
    # Another patient or scanner can shift all of a volume's slices.
    typical = float(np.median(scores))
    level = typical if errors.background < typical < 0 else errors.background
    shown, own_bar = np.zeros(count, bool), _own_bar(scores, errors, looks)
    for length in range(min(2, count), min(count, _LONGEST_RUN) + 1):
        spread = errors.spread / _independent(length, correlation) ** 0.5
        bar = level + _deviations(_INVENTED * length / looks, errors.freedom) * spread
        shown |= _covered(
            _unbroken(scores, length) & (_means(scores, length) > min(bar, own_bar)), length
        )

    means = _means(scores, few)
    faintest = errors.finding - _deviations(_MISSED) * errors.spread / few**0.5
    possible = _covered((means > min(faintest, _ALWAYS_DOUBTED)) | _unbroken(scores, few), few)
    possible |= _covered(_bumps(scores, few, errors, looks), few)
    for end in (slice(2), slice(-2, None)):  # the rest of a finding may lie beyond
        possible[end] |= scores[end].min() > _ALWAYS_DOUBTED
    alone = errors.background + _deviations(_NEEDLESS_DOUBT / looks, _LONE_FREEDOM) * errors.spread
    return Evidence(shown, shown | possible | (scores > max(alone, 0)))


def worth(scores: np.ndarray, chosen: int, errors: SliceErrors) -> float:
    """How many independent slices some adjacent ones of these count as."""
    return _independent(min(chosen, _FEW), _correlation(scores, errors.spread))


def _independent(length: int, correlation: float) -> float:
    """By the variance of a run's mean, if its errors fade as `correlation` ** distance."""
    places = np.arange(length)
    return float(1 / (correlation ** abs(places[:, None] - places)).mean())


def _correlation(scores: np.ndarray, spread: float) -> float:
    """Of neighbours' errors. A median of their differences ignores a finding's two edges."""
    if len(scores) <= 2 * _FEW:
        return 1.0
    difference = _MAD_TO_SPREAD * np.median(abs(np.diff(scores)))
    return float(np.clip(1 - difference**2 / (2 * spread**2), 0, 1))


def _own_bar(scores: np.ndarray, errors: SliceErrors, looks: int) -> float:
    """A volume that is mostly background shows how its own slices err, whatever the self-check."""
    typical = float(np.median(scores))
    if typical >= 0 or len(scores) <= 2 * _FEW:
        return np.inf
    rise = max(_unusual(scores - typical, _INVENTED / looks), _FULL_RISE * errors.gap)
    return max(typical + rise, _CONFIDENT)


def _unusual(values: np.ndarray, chance: float) -> float:
    """What values like most of these, which centre on 0, exceed with that chance."""
    freedom = len(values) / 3  # a median deviation is about a third as efficient as a variance
    return _deviations(chance, freedom) * _MAD_TO_SPREAD * float(np.median(abs(values)))


def _bumps(scores: np.ndarray, few: int, errors: SliceErrors, looks: int) -> np.ndarray:
    """Where errors drift, a finding can score low throughout, and still rise above its flanks."""
    means = _means(scores, few)
    if len(scores) <= 2 * few:
        return np.zeros(len(means), bool)
    padded = np.pad(scores, 1, constant_values=np.nan)
    rise = means - np.nanmean([padded[: len(means)], padded[few + 1 :]], 0)
    return rise > max(_FAINT_RISE * errors.gap, _unusual(rise, _NEEDLESS_DOUBT / looks))


def _deviations(chance: float, freedom: float = np.inf) -> float:
    from scipy.special import stdtrit  # slow to import, and stills don't need it

    return float(stdtrit(freedom, 1 - chance))


def _means(values: np.ndarray, length: int) -> np.ndarray:
    return np.convolve(values, np.ones(length) / length, "valid")


def _unbroken(scores: np.ndarray, length: int) -> np.ndarray:
    return _means(scores <= 0, length) == 0


def _covered(starts: np.ndarray, length: int) -> np.ndarray:
    return np.convolve(starts, np.ones(length)) > 0
