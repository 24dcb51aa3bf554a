"""What `classify` says after the results, each with the option or step that deals with it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from demo.wording import (
    adapted_source,
    counts_words,
    likely_real,
    net_words,
    odd_case,
    other_source,
    untaught,
)

if TYPE_CHECKING:
    from core.counting.census import Census
    from core.fitted import Fitted
    from core.surveying.survey import Survey

_MOST_NAMES = 24


def classifier_notes(fitted: Fitted) -> list[str]:
    check, notes = fitted.check, []
    if check.shortcut and check.cue_in_doubt:
        left, top, right, bottom = check.shortcut.box
        notes.append(
            "Answers that don't stand without that mark are Unsure. Cropping every image to "
            f"{left:.0%}–{right:.0%} across and {top:.0%}–{bottom:.0%} down leaves it out. "
            "If it is a real difference, give --accept-shortcut."
        )
    if check.unclear_sides:
        notes.append("Give --side-matters or --no-side-matters, with the examples.")
    return [*notes, net_words(fitted)] if fitted.safety_net else notes


def counts_note(census: Census, names: Sequence[str]) -> str:
    from core.counting.sampling import USUAL_SAMPLE

    if census.total.checked:
        return f"The counts are checked. {counts_words(census)}"
    sample = ", ".join(names[row] for row in census.to_check(USUAL_SAMPLE))
    return (
        f"The counts are unchecked. {counts_words(census)} Without looking at the answers, copy "
        f"these into a folder for each class, and give that as --checked: {sample}"
    )


def batch_notes(survey: Survey, names: Sequence[str]) -> list[str]:
    def listed(rows: list[int], most: int = _MOST_NAMES) -> str:
        return ", ".join(names[row] for row in rows[:most]) + ", …" * (len(rows) > most)

    notes = []
    if survey.other_source:
        cure = f"To adapt, label these and add them to the examples: {listed(survey.to_label)}"
        notes.append(f"{other_source(survey)} {cure}")
    if survey.from_adapted_source:
        notes.append(adapted_source(survey))
    notes += [f"{untaught(len(group))} They are: {listed(group)}" for group in survey.untaught]
    notes += [f"{odd_case(len(case))} They are: {listed(case, 3)}" for case in survey.odd_cases[:5]]
    return notes + [
        f"{likely_real(str(label), calls)} Check them: {listed(calls.images)}"
        for label, calls in survey.rare.items()
    ]
