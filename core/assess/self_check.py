"""How often the classifier is right on images it has not seen, and what to do about it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from core.assess.intervals import Interval, wilson_interval
from core.assess.verdict import Tone, summary_of, tone_of, warnings_of
from core.data.cutting import Box
from core.prediction import UNSURE_BELOW, Origin

EXPLORING_UNTIL = 5  # examples per class: so far, suggestions seek out odd images
_SUSPECT_BELOW = 0.15
_HELD_OUT_WORTH = 0.65  # of a test case: held-out examples taught each other's classifiers


@dataclass(frozen=True)
class ClassCheck:
    label: Hashable
    tested: int
    sensitivity: float | None  # share of this class that was found
    specificity: float | None  # share of the other classes that was not taken for it
    sensitivity_interval: Interval | None
    specificity_interval: Interval | None


@dataclass(frozen=True)
class Shortcut:
    """Something at the edge of one class's examples that the others lack. Boxes are in shares."""

    label: Hashable
    spots: tuple[tuple[int, Box], ...]  # where it shows: an example's index, and a box in it
    box: Box  # that leaves it out, within what the model sees


@dataclass(frozen=True)
class SelfCheck:
    """`accuracy` counts every class equally. It is None while nothing can be held out."""

    accuracy: float | None
    interval: Interval | None  # 95%
    chance: float
    per_class: tuple[ClassCheck, ...]
    confusion: np.ndarray  # (true, predicted) counts
    labels: np.ndarray  # (images,): each image's true class, as a column number
    probabilities: np.ndarray  # (images, classes); NaN for an image that was not tested
    suspects: tuple[int, ...]  # images whose label may be wrong
    cases: np.ndarray  # (images,): equal for a patient's images, and for copies
    duplicates: tuple[tuple[int, int], ...]  # pairs of images
    origins: tuple[Origin, ...]  # how each image's label came to be
    shortcut: Shortcut | None = None
    shortcut_accepted: bool = False  # the user says that the difference is real
    unclear_sides: tuple[Hashable, ...] = ()  # classes that may differ only by side or turn

    @cached_property
    def verdict(self) -> str:
        return " ".join([*self.warnings.values(), self.summary])

    @property
    def summary(self) -> str:
        return summary_of(self)

    @property
    def warnings(self) -> dict[str, str]:
        return warnings_of(self)

    @property
    def tone(self) -> Tone:
        return tone_of(self)

    @property
    def cue_in_doubt(self) -> bool:
        return bool(self.shortcut) and not self.shortcut_accepted

    @cached_property
    def one_case_classes(self) -> tuple[Hashable, ...]:
        """Those that have several examples, all of one case."""
        if "test" in self.origins:
            return ()
        alone = of_one_case(self.labels, self.cases)
        return tuple(row.label for row in compress(self.per_class, alone))

    @cached_property
    def tested(self) -> np.ndarray:
        return ~np.isnan(self.probabilities).any(1)

    @property
    def rests_on(self) -> dict[Origin, int]:
        """How many of the labels behind the figures are of each kind."""
        return dict(Counter(compress(self.origins, self.tested)))

    @property
    def scored(self) -> float | None:
        """`accuracy` before any allowance for suggested images."""
        shares = [row.sensitivity for row in self.per_class if row.sensitivity is not None]
        return None if self.accuracy is None else float(np.mean(shares))

    @property
    def conflicts(self) -> tuple[tuple[int, int], ...]:
        """The duplicates that are in two classes."""
        return tuple((a, b) for a, b in self.duplicates if self.labels[a] != self.labels[b])

    def cases_tested(self, column: int) -> int:
        """A case's images are not independent, so intervals count cases."""
        return len(set(self.cases[self.tested & (self.labels == column)]))

    def images_in(self, true: int, predicted: int) -> list[int]:
        """The images counted in one cell of the confusion matrix."""
        cell = (self.labels == true) & (np.nan_to_num(self.probabilities).argmax(1) == predicted)
        return np.flatnonzero(cell & self.tested).tolist()


def of_one_case(labels: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """For each class, whether it has several images and only one case."""
    distinct = np.unique(np.stack([labels, cases]), axis=1)[0]
    return (np.bincount(distinct) == 1) & (np.bincount(labels) > 1)


def summarise(
    probabilities: np.ndarray,
    labels: np.ndarray,
    cases: np.ndarray,
    classes: Sequence[Hashable],
    duplicates: Sequence[tuple[int, int]] = (),
    origins: Sequence[Origin] = (),
) -> SelfCheck:
    tested = ~np.isnan(probabilities).any(1)
    guesses, per_class = np.nan_to_num(probabilities).argmax(1), []
    if len(classes) == 1:  # like it, or not
        guesses[~(probabilities[:, 0] >= UNSURE_BELOW)] = -1
    confusion, placed = np.zeros((len(classes),) * 2, int), tested & (guesses >= 0)
    np.add.at(confusion, (labels[placed], guesses[placed]), 1)
    totals, right = np.bincount(labels[tested], minlength=len(classes)), confusion.diagonal()
    for column, label in enumerate(classes):
        own, others = tested & (labels == column), tested & (labels != column)
        found, found_within = _share(guesses[own] == column, cases[own])
        cleared, cleared_within = _share(guesses[others] != column, cases[others])
        per_class.append(
            ClassCheck(label, int(totals[column]), found, cleared, found_within, cleared_within)
        )
    own = probabilities[np.arange(len(labels)), labels]
    doubted = (own < _SUSPECT_BELOW) & (np.nan_to_num(probabilities).max(1) > 0.6)
    check = SelfCheck(
        accuracy=None,
        interval=None,
        chance=1 / len(classes),
        per_class=tuple(per_class),
        confusion=confusion,
        labels=labels,
        probabilities=probabilities,
        suspects=tuple(sorted(np.flatnonzero(doubted).tolist(), key=lambda row: own[row])),
        cases=cases,
        duplicates=tuple(duplicates),
        origins=tuple(origins),
    )
    if len(present := np.flatnonzero(totals)) < 2:
        return check
    accuracy = float((right[present] / totals[present]).mean())
    count = len(present) ** 2 / sum(1 / check.cases_tested(column) for column in present.tolist())
    count *= 1 if "test" in origins else _HELD_OUT_WORTH
    low, high = wilson_interval(accuracy, count)
    explored = min(check.rests_on.get("blind", 0), EXPLORING_UNTIL * len(present)) / int(
        tested.sum()
    )
    accuracy, high = (_eased(share, 1 / len(present), explored) for share in (accuracy, high))
    return replace(check, accuracy=accuracy, interval=(low, high))


def _eased(accuracy: float, chance: float, explored: float) -> float:
    """Allows for the first suggested images, which are harder than most. Chance stays chance."""
    if accuracy <= chance or not explored:
        return accuracy
    return 1 - (1 - chance) * ((1 - accuracy) / (1 - chance)) ** (1 + explored**2)


def _share(hits: np.ndarray, cases: np.ndarray) -> tuple[float | None, Interval | None]:
    if not len(hits):
        return None, None
    return float(hits.mean()), wilson_interval(float(hits.mean()), len(np.unique(cases)))
