"""Wang et al.'s protocol: novel classes with few examples, beside well-stocked base classes."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from core.assess.episodes import Estimate
from core.errors import InputError
from core.stages.learner import Learner
from core.stages.support import SupportSet

_TEST_SHARE = 0.25


@dataclass(frozen=True)
class LargeScaleResult:
    """Novel images are ranked among the novel classes; all images, among all classes."""

    novel_top1: Estimate
    novel_top5: Estimate
    all_top1: Estimate
    all_top5: Estimate


def large_scale_accuracy(
    data: SupportSet, is_base: Tensor, learner: Learner, shots: int, trials: int = 5, seed: int = 0
) -> LargeScaleResult:
    """Each trial sets a quarter of each class aside, by patient, and draws new novel examples."""
    if is_base.all() or not is_base.any() or min(shots, trials) < 1:
        raise InputError("The large-scale protocol needs base classes, novel classes and shots.")
    rng, results = np.random.default_rng(seed), []
    for _ in range(trials):
        taught, tested = _split(data, is_base, shots, rng)
        scores = learner.fit(data.take(taught))(data.originals[tested])
        truth = data.labels[tested]
        novel = ~is_base[truth]
        among_novel = scores[novel].masked_fill(is_base, -torch.inf)
        results.append([*_top(among_novel, truth[novel]), *_top(scores, truth)])
    return LargeScaleResult(*(Estimate.of(list(column)) for column in zip(*results, strict=True)))


def with_base_first(base: SupportSet, novel: SupportSet) -> tuple[SupportSet, Tensor]:
    """Two collections as one, and which of its classes are the base classes."""
    joined = replace(
        base,
        descriptors=torch.cat([base.descriptors, novel.descriptors]),
        labels=torch.cat([base.labels, novel.labels + len(base.names)]),
        names=base.names + novel.names,
        cases=torch.cat([base.cases, novel.cases + base.cases.max() + 1]),
    )
    return joined, torch.arange(len(joined.names)) < len(base.names)


def split_classes(data: SupportSet, seed: int) -> tuple[SupportSet, Tensor]:
    """The data, and a random half of its classes to serve as base classes."""
    order = torch.from_numpy(np.random.default_rng(seed).permutation(len(data.names)))
    return data, order < len(order) // 2


def _split(
    data: SupportSet, is_base: Tensor, shots: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    labels, cases = data.labels.numpy(), data.cases.numpy()
    aside = np.zeros(cases.max() + 1, bool)
    members = [rng.permutation(np.flatnonzero(labels == c)) for c in range(len(data.names))]
    for rows in members:
        own = rng.permutation(np.unique(cases[rows]))
        wanted = max(1, round(_TEST_SHARE * len(own))) - int(aside[own].sum())
        aside[own[~aside[own]][: max(0, wanted)]] = True
    taught = []
    for name, rows, base in zip(data.names, members, is_base.tolist(), strict=True):
        rows = rows[~aside[cases[rows]]]
        if len(rows) < (1 if base else shots):
            raise InputError(f"{name!r} has too few images for {shots} shots and a test set.")
        taught.append(rows if base else rows[:shots])
    return torch.from_numpy(np.concatenate(taught)), torch.from_numpy(np.flatnonzero(aside[cases]))


def _top(scores: Tensor, truth: Tensor) -> tuple[float, float]:
    hits = scores.topk(min(5, scores.shape[1])).indices == truth[:, None]
    return float(hits[:, 0].float().mean()), float(hits.any(1).float().mean())
