"""N-way K-shot episodes: the field's usual measure of few-shot accuracy."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch

from core.assess.intervals import Z
from core.data.parallel import Progress
from core.errors import InputError
from core.stages.learner import Learner
from core.stages.support import SupportSet

QUERIES = 15  # per class
CURVE_WAYS = 20  # the most classes in an episode of the learning curve
_SPLIT_ATTEMPTS = 300


@dataclass(frozen=True)
class Estimate:
    """A mean, and half the width of its 95% interval; both as shares of 1."""

    mean: float
    margin: float
    values: tuple[float, ...] = field(default=(), repr=False, compare=False)  # one for each episode

    @classmethod
    def of(cls, values: list[float]) -> Estimate:
        spread = float(np.std(values, ddof=1)) if len(values) > 1 else 1.0
        return cls(float(np.mean(values)), min(1.0, Z * spread / len(values) ** 0.5), tuple(values))

    def minus(self, other: Estimate) -> Estimate:
        """Episode by episode, so both must come from the same ones."""
        return Estimate.of([a - b for a, b in zip(self.values, other.values, strict=True)])

    def __str__(self) -> str:
        return f"{100 * self.mean:.1f} ± {100 * self.margin:.1f}"


@dataclass(frozen=True)
class Episode:
    support: SupportSet
    query_rows: torch.Tensor
    query_labels: torch.Tensor


def draw_episodes(
    data: SupportSet, shots: int, ways: int | None, count: int, seed: int = 0
) -> Iterator[Episode]:
    """No case is ever on both sides of an episode."""
    ways = ways or len(data.names)
    labels, cases = data.labels.numpy(), data.cases.unique(return_inverse=True)[1].numpy()
    members = [np.flatnonzero(labels == label) for label in range(len(data.names))]
    if shots < 1 or count < 1 or not 2 <= ways <= len(members):
        raise InputError(
            f"Shots and episodes are at least 1, and ways run from 2 to the {len(members)} "
            "classes that there are."
        )
    for name, rows in zip(data.names, members, strict=True):
        if len(rows) <= shots:
            raise InputError(f"{shots} shots need {shots + 1} images; {name!r} has {len(rows)}.")
    rng = np.random.default_rng(seed)
    for _ in range(count):
        classes = rng.permutation(len(members))[:ways]
        support, queries = _split([members[c] for c in classes], cases, shots, rng)
        yield Episode(
            data.take(torch.from_numpy(np.concatenate(support))).among(torch.from_numpy(classes)),
            torch.from_numpy(np.concatenate(queries)),
            torch.arange(ways).repeat_interleave(torch.tensor([len(rows) for rows in queries])),
        )


def _split(
    members: list[np.ndarray], cases: np.ndarray, shots: int, rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    members = [rng.permutation(rows) for rows in members]
    may_teach = np.ones(cases.max() + 1, bool)
    for _ in range(_SPLIT_ATTEMPTS):
        support = [rows[may_teach[cases[rows]]][:shots] for rows in members]
        used = np.zeros_like(may_teach)
        used[cases[np.concatenate(support)]] = True
        queries = [rows[~used[cases[rows]]][:QUERIES] for rows in members]
        if all(len(rows) == shots for rows in support) and all(map(len, queries)):
            return support, queries
        may_teach = rng.random(len(may_teach)) < 0.6  # few patients: set some aside first
    raise InputError(
        f"There are too few patients to draw {shots} examples per class and test on other patients."
    )


def episode_accuracy(
    data: SupportSet,
    learner: Learner,
    shots: int,
    ways: int | None = None,
    episodes: int = 600,
    seed: int = 0,
    progress: Progress | None = None,
) -> Estimate:
    """Accuracy with every class counting equally, over seeded episodes."""
    results, originals = [], data.originals.contiguous()
    for episode in draw_episodes(data, shots, ways, episodes, seed):
        truth = episode.query_labels
        queries = originals.index_select(0, episode.query_rows)
        guesses = learner.fit(episode.support)(queries).argmax(1)
        results.append(
            float((truth.bincount((guesses == truth).float()) / truth.bincount()).mean())
        )
        if progress:
            progress(len(results), episodes)
    return Estimate.of(results)


def learning_curve(data: SupportSet, learner: Learner) -> dict[int, Estimate]:
    """Accuracy by examples per class, as far as the smallest class allows."""
    episodes = min(12, learner.head.most_folds)
    ways, curve = min(len(data.names), CURVE_WAYS), {}
    for shots in (1, 2, 3, 4, 7, 10, 15, 20):
        try:
            curve[shots] = episode_accuracy(data, learner, shots, ways, episodes)
        except InputError:
            break
    return curve
