"""What stands in for a head when there is one class: like these, or not."""

import torch
from torch.nn.functional import normalize

from core.stages.heads.base import LinearScores
from core.stages.support import SupportSet

_ALONE_SLOPE, _ALONE_BEST = 4.0, 1.3  # one case gives no scale, so its log-odds stay unsure
_USUAL_SPREAD, _PRIOR_CASES = 0.25, 3  # as a share of the mean distance
_AT_THE_MEAN, _PER_SPREAD = 2.4, 1.9  # log-odds


def likeness(support: SupportSet) -> LinearScores:
    """Log-odds that fall with the distance from the examples' mean. Rows are of unit length.

    The scale is each example's distance from the mean of the other cases.
    """
    rows, cases = support.descriptors.mean(1), support.cases.unique(return_inverse=True)[1]
    totals = torch.zeros(int(cases.max()) + 1, rows.shape[1]).index_add_(0, cases, rows)
    mean = normalize(totals.sum(0), dim=0)[:, None]
    if len(totals) == 1:
        return LinearScores(_ALONE_SLOPE * mean, torch.tensor([_ALONE_BEST - _ALONE_SLOPE]), 1.0)
    others = normalize(totals.sum(0) - totals, dim=1)[cases]
    distances = 1 - (support.originals * others).sum(1)
    usual = max(float(distances.mean()), 1e-3)
    seen = len(totals) * float(distances.var(correction=0))
    variance = (seen + _PRIOR_CASES * (_USUAL_SPREAD * usual) ** 2) / (
        len(totals) + _PRIOR_CASES - 1
    )
    slope = _PER_SPREAD / variance**0.5
    bias = torch.tensor([_AT_THE_MEAN - slope * (1 - usual)])
    return LinearScores(slope * mean, bias, 1.0)
