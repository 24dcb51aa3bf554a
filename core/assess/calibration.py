"""Scores to honest probabilities."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

_PRIOR_SPREAD = 0.3  # of the temperature's logarithm


def fit_temperature(held_out: Tensor, labels: Tensor, prior: float) -> float:
    """The posterior mean, given held-out scores; NaN rows are left out.

    The prior is heavy-tailed below, so that a handful of examples can't make the classifier bold
    but can make it doubtful.
    """
    known = ~held_out.isnan().any(1)
    held_out, labels = held_out[known], labels[known]
    if not len(labels):
        return prior
    shifts = torch.linspace(-4, 2, 49)
    log_prior = -(shifts / _PRIOR_SPREAD).abs() - (shifts.relu() / _PRIOR_SPREAD).square() / 8
    loss = [cross_entropy(prior * s.exp() * held_out, labels, reduction="sum") for s in shifts]
    return prior * float(((log_prior - torch.stack(loss)).softmax(0) @ shifts).exp())
