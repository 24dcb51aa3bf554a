"""For a class that must not be missed: how unlikely it has to be before it is ruled out."""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.special import expit, logit, stdtrit

from core.assess.intervals import Interval, wilson_interval
from core.assess.self_check import SelfCheck
from core.prediction import UNSURE_BELOW

_PRIOR_LOG_ODDS, _PRIOR_CASES = 1.5, 3


@dataclass(frozen=True)
class NetEvidence:
    """An image is caught unless it is confidently given another class."""

    caught: int
    tested: int
    interval: Interval | None  # of the sensitivity
    more_cases: int  # that would all have to be caught, for the interval to clear the target
    others_held: float | None  # the share of the other classes that it keeps from an answer


@dataclass(frozen=True)
class SafetyNet:
    column: int
    target: float
    threshold: float  # the class's probability from which no other answer is given

    @classmethod
    def of(cls, check: SelfCheck, column: int, target: float) -> SafetyNet:
        """A prediction bound on the class's held-out log-odds; docs/methods.md has the prior."""
        even = math.log(max(len(check.per_class) - 1, 1))
        own = check.probabilities[check.tested & (check.labels == column), column]
        scores, cases = (
            logit(own.astype(float).clip(1e-6, 1 - 1e-6)) + even,
            check.cases_tested(column),
        )
        seen, scatter = (scores.mean(), scores.var()) if cases else (0.0, 0.0)
        mean = (cases * seen + _PRIOR_LOG_ODDS) / (cases + 1)
        freedom = max(cases - 1, 0) + _PRIOR_CASES
        variance = (cases * scatter + _PRIOR_CASES * max(2 * mean, 1)) / freedom
        reach = stdtrit(freedom, target) * math.sqrt(variance * (1 + 1 / (cases + 1)))
        return cls(column, target, float(expit(mean - reach - even)))

    def evidence(self, check: SelfCheck) -> NetEvidence:
        shares, own = check.probabilities[check.tested], check.labels[check.tested] == self.column
        elsewhere = (shares.argmax(1) != self.column) & (shares.max(1) >= UNSURE_BELOW)
        held = elsewhere & (shares[:, self.column] >= self.threshold)
        caught, cases = int((own & (held | ~elsewhere)).sum()), check.cases_tested(self.column)
        share = caught / own.sum() if cases else 1.0
        missed = (1 - share) * cases
        needed = next(
            n for n in count(max(cases, 1)) if wilson_interval(1 - missed / n, n)[0] >= self.target
        )
        return NetEvidence(
            caught,
            int(own.sum()),
            wilson_interval(share, cases) if cases else None,
            needed - cases,
            float(np.mean(held[~own])) if (~own).any() else None,
        )
