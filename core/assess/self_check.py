"""How often the classifier is right on images it has not seen, and what to do about it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import compress

import numpy as np

from core.prediction import Origin

_SUSPECT_BELOW = 0.15


@dataclass(frozen=True)
class ClassCheck:
    label: Hashable
    tested: int
    sensitivity: float | None  # share of this class that was found
    specificity: float | None  # share of the other classes that was not taken for it


@dataclass(frozen=True)
class SelfCheck:
    """`accuracy` counts every class equally. It is None while nothing can be held out."""

    accuracy: float | None
    interval: tuple[float, float] | None  # 95%
    chance: float
    per_class: tuple[ClassCheck, ...]
    confusion: np.ndarray  # (true, predicted) counts
    labels: np.ndarray  # (images,): each image's true class, as a column number
    probabilities: np.ndarray  # (images, classes); NaN for an image that was not tested
    suspects: tuple[int, ...]  # images whose label may be wrong
    cases: np.ndarray  # (images,): equal for a patient's images, and for copies
    duplicates: tuple[tuple[int, int], ...]  # pairs of images
    origins: tuple[Origin, ...]  # how each image's label came to be
    verdict: str = ""

    @cached_property
    def tested(self) -> np.ndarray:
        return ~np.isnan(self.probabilities).any(1)

    @property
    def rests_on(self) -> dict[Origin, int]:
        """How many of the labels behind the figures are of each kind."""
        return dict(Counter(compress(self.origins, self.tested)))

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


def summarise(
    probabilities: np.ndarray,
    labels: np.ndarray,
    cases: np.ndarray,
    classes: Sequence[Hashable],
    duplicates: Sequence[tuple[int, int]] = (),
    origins: Sequence[Origin] = (),
) -> SelfCheck:
    tested = ~np.isnan(probabilities).any(1)
    confusion = np.zeros((len(classes),) * 2, int)
    np.add.at(confusion, (labels[tested], probabilities[tested].argmax(1)), 1)
    totals, right = confusion.sum(1), confusion.diagonal()
    others, false_alarms = totals.sum() - totals, confusion.sum(0) - right
    per_class = tuple(
        ClassCheck(
            label,
            int(totals[c]),
            float(right[c] / totals[c]) if totals[c] else None,
            float(1 - false_alarms[c] / others[c]) if others[c] else None,
        )
        for c, label in enumerate(classes)
    )
    own = probabilities[np.arange(len(labels)), labels]
    doubted = (own < _SUSPECT_BELOW) & (np.nan_to_num(probabilities).max(1) > 0.6)
    check = SelfCheck(
        accuracy=None,
        interval=None,
        chance=1 / len(classes),
        per_class=per_class,
        confusion=confusion,
        labels=labels,
        probabilities=probabilities,
        suspects=tuple(sorted(np.flatnonzero(doubted).tolist(), key=lambda row: own[row])),
        cases=cases,
        duplicates=tuple(duplicates),
        origins=tuple(origins),
    )
    if len(present := np.flatnonzero(totals)) > 1:
        accuracy = float((right[present] / totals[present]).mean())
        count = len(present) ** 2 / sum(
            1 / check.cases_tested(column) for column in present.tolist()
        )
        check = replace(check, accuracy=accuracy, interval=wilson_interval(accuracy, count))
    return replace(check, verdict=" ".join([*_conflict(check), _verdict(check)]))


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    pull = 1.96**2 / count
    centre, half = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return max(0.0, float((centre - half) / (1 + pull))), min(
        1.0, float((centre + half) / (1 + pull))
    )


def _conflict(check: SelfCheck) -> list[str]:
    if not (conflicts := check.conflicts):
        return []
    first, second = (check.per_class[check.labels[row]].label for row in conflicts[0])
    more = f", as are {len(conflicts) - 1} more in two classes" * (len(conflicts) > 1)
    return [f"The same image is in “{first}” and in “{second}”{more}: keep the right label only."]


def _verdict(check: SelfCheck) -> str:
    if check.accuracy is None or check.interval is None:
        if "test" in check.origins:
            return (
                "It can't tell yet. A test needs images of at least two classes, from other "
                "patients than the examples."
            )
        return (
            "It can't tell yet. Each class needs at least two examples, from different patients, "
            "so that one can be held out."
        )
    sentences = [_headline(check.accuracy, int(check.confusion.sum()))]
    if check.interval[0] <= check.chance:
        sentences.append("That could be luck: don't rely on it until you have added more examples.")
    elif check.interval[1] - check.interval[0] > 0.25:
        sentences.append("With so few images this is a rough figure.")
    mistakes = check.confusion / check.confusion.sum(1, keepdims=True).clip(1)
    np.fill_diagonal(mistakes, 0)
    true, taken = (
        check.per_class[i].label for i in np.unravel_index(mistakes.argmax(), mistakes.shape)
    )
    if mistakes.max() >= 0.2:
        often = "often" if mistakes.max() >= 0.3 else "sometimes"
        sentences.append(f"“{true}” is {often} taken for “{taken}”: add examples there.")
    if untested := [f"“{c.label}”" for c in check.per_class if not c.tested]:
        sentences.append(
            f"Too few images to test: {', '.join(untested[:5])}{'…' * (len(untested) > 5)}."
        )
    return " ".join(sentences)


def _headline(accuracy: float, tested: int) -> str:
    if accuracy == 1:
        return f"All {tested} held-out images were right."
    steps = [Fraction(n, d) for d in (2, 3, 4, 5, 10) for n in range(1, d)]
    near = min([*steps, Fraction(19, 20), Fraction(49, 50)], key=lambda s: abs(s - accuracy))
    return (
        "Hardly any right."
        if accuracy < 0.05
        else f"About {near.numerator} in {near.denominator} right."
    )
