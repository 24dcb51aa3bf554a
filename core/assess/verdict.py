"""A self-check in plain words: how it went, and what undermines it."""

from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

import numpy as np

from core.data.names import counted

if TYPE_CHECKING:
    from core.assess.self_check import SelfCheck

Tone = Literal["good", "fair", "poor", "unknown"]


def tone_of(check: SelfCheck) -> Tone:
    if check.cue_in_doubt or (check.interval and check.interval[0] <= check.chance):
        return "poor"
    if check.accuracy is None or check.interval is None:
        return "unknown"
    weakest = min(row.sensitivity or 0 for row in check.per_class)
    sound = check.accuracy >= 0.85 and check.interval[0] >= 0.7 and weakest >= 0.7
    return "good" if sound and not warnings_of(check) else "fair"


def warnings_of(check: SelfCheck) -> dict[str, str]:
    """By kind, the gravest first."""
    found = {}
    if check.shortcut and check.cue_in_doubt:
        found["shortcut"] = (
            f"Something near the edge of the picture marks “{check.shortcut.label}”, "
            "so it may be right for the wrong reason."
        )
    if check.unclear_sides:
        found["sides"] = (
            f"{quoted(check.unclear_sides)} may differ only by side or turn, "
            "so they are unsure until you say whether that matters."
        )
    if conflicts := check.conflicts:
        first, second = (check.per_class[check.labels[row]].label for row in conflicts[0])
        more = f", as are {len(conflicts) - 1} more in two classes" * (len(conflicts) > 1)
        found["conflict"] = (
            f"The same image is in “{first}” and in “{second}”{more}: keep the right label only."
        )
    if check.one_case_classes and len(check.per_class) > 1:
        found["one case"] = (
            f"The examples of {quoted(check.one_case_classes)} come from one case"
            f"{' each' * (len(check.one_case_classes) > 1)}, so it may have learnt that case "
            "and not the class. Its confidence is lowered to allow for that."
        )
    return found


def summary_of(check: SelfCheck) -> str:
    if check.accuracy is None or check.interval is None:
        return _without_accuracy(check)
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
    if untested := [row.label for row in check.per_class if not row.tested]:
        sentences.append(f"Too few images to test: {quoted(untested)}.")
    return " ".join(sentences)


def quoted(labels: Sequence[Hashable]) -> str:
    *first, last = [f"“{label}”" for label in labels[:5]] + ["more"] * (len(labels) > 5)
    return f"{', '.join(first)} and {last}" if first else last


def _without_accuracy(check: SelfCheck) -> str:
    if "test" in check.origins:
        row = next((row for row in check.per_class if row.sensitivity_interval), None)
        if row is None or row.sensitivity_interval is None:
            return "It can't tell yet. A test needs images from other patients than the examples."
        low, high = row.sensitivity_interval
        return (
            f"It found {check.confusion.trace()} of {counted(row.tested, 'test image')} of "
            f"“{row.label}” (95% interval {low:.0%} to {high:.0%}). "
            "A test of one class says nothing about false alarms."
        )
    if len(check.per_class) == 1:
        return (
            f"With one class, it says only whether an image is like “{check.per_class[0].label}”. "
            + "That needs examples of at least two cases. " * (len(set(check.cases)) == 1)
            + "Add a second class to teach it a difference."
        )
    if "reviewed" in check.origins:
        return (
            "It can't tell yet. Labels given on seeing its answer can't count: each class needs "
            "two from different patients that were given blind, as suggested images and tests are."
        )
    return (
        "It can't tell yet. Each class needs at least two examples, from different patients, "
        "so that one can be held out."
    )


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
