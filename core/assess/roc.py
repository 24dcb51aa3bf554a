"""For two classes: the trade between finding cases and raising false alarms."""

from dataclasses import dataclass

import numpy as np

from core.assess.intervals import Interval, area_interval, wilson_interval
from core.assess.self_check import SelfCheck
from core.errors import InputError


@dataclass(frozen=True)
class Roc:
    false_alarms: np.ndarray
    sensitivities: np.ndarray
    area: float
    area_interval: Interval
    sensitivity: float  # at the threshold, as are the rest
    specificity: float
    intervals: tuple[Interval, Interval]  # of those two
    positive_value: float | None  # share of positive calls that are right; None if there are none
    negative_value: float | None
    at_worst: tuple[float | None, float | None]  # those two, at the low ends of the 95% intervals


def roc(check: SelfCheck, positive: int, threshold: float = 0.5, prevalence: float = 0.5) -> Roc:
    """`positive` is the column of the class to find; `prevalence` is how common it really is."""
    from sklearn.metrics import auc, roc_curve

    if len(check.per_class) != 2 or check.accuracy is None:
        raise InputError("A ROC curve needs exactly two classes, each with held-out images.")
    if not (0 <= threshold <= 1 and 0 <= prevalence <= 1):
        raise InputError("The threshold and the prevalence run from 0 to 1.")
    sought, scores = (
        check.labels[check.tested] == positive,
        check.probabilities[check.tested, positive],
    )
    false_alarms, sensitivities, _ = roc_curve(sought, scores)
    sensitivity = float((scores[sought] >= threshold).mean())
    specificity = float((scores[~sought] < threshold).mean())
    found = wilson_interval(sensitivity, check.cases_tested(positive))
    ruled_out = wilson_interval(specificity, check.cases_tested(1 - positive))
    return Roc(
        false_alarms,
        sensitivities,
        area := float(auc(false_alarms, sensitivities)),
        area_interval(area, check.cases_tested(0), check.cases_tested(1)),
        sensitivity,
        specificity,
        (found, ruled_out),
        *_predictive_values(sensitivity, specificity, prevalence),
        _predictive_values(found[0], ruled_out[0], prevalence),
    )


def _predictive_values(
    sensitivity: float, specificity: float, prevalence: float
) -> tuple[float | None, float | None]:
    return (
        _share(sensitivity * prevalence, (1 - specificity) * (1 - prevalence)),
        _share(specificity * (1 - prevalence), (1 - sensitivity) * prevalence),
    )


def _share(right: float, wrong: float) -> float | None:
    return right / (right + wrong) if right + wrong else None
