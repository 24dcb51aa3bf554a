"""An accuracy figure, with what it rests on, as Check and the report word it."""

from dataclasses import dataclass

from core.assess.self_check import ClassCheck, SelfCheck
from core.assess.verdict import Tone
from core.data.names import counted
from core.projects.contents import Contents
from core.projects.fit import Fit

ORIGINS = {
    "given": "given beforehand",
    "blind": "given blind to suggested images",
    "reviewed": "given on seeing the model's answer",
    "test": "held back as a test",
    "checked": "given blind to check the counts",
}


@dataclass(frozen=True)
class Score:
    summary: str
    accuracy: float | None
    interval: tuple[float, float] | None
    chance: float
    per_class: tuple[ClassCheck, ...]
    tested: int
    on_tests: bool
    rests_on: str


def tone(check: SelfCheck, fit: Fit) -> Tone:
    """A good score is no good news while the examples or the batch undermine it."""
    undermined = fit.classifier.self_check().warnings or (
        fit.batch and fit.batch.survey.other_source
    )
    return "fair" if check.tone == "good" and undermined else check.tone


def sample_warnings(contents: Contents) -> list[str]:
    """What a person did that makes the tests or the checks less than a blind, fair sample."""
    found = []
    for origin, sample in (("test", "the test"), ("checked", "the check of the counts")):
        marks = contents.marks.values()
        if skipped := sum(mark.skipped == origin and not mark.label for mark in marks):
            found.append(f"Drawn for {sample}, but skipped: {counted(skipped)}.")
        labels = (mark.label for mark in marks if mark.label)
        if revised := sum(label.origin == origin and label.revised for label in labels):
            found.append(
                f"Changed in {sample} once the model's answer could be seen: "
                f"{counted(revised, 'label')}."
            )
    return found


def score(check: SelfCheck) -> Score:
    kinds = [f"{counted(count, 'label')} {ORIGINS[kind]}" for kind, count in check.rests_on.items()]
    cases = counted(len(set(check.cases[check.tested])), "separate case")
    words = f"It rests on {' and '.join(kinds)}, from {cases}." if kinds else ""
    if check.accuracy and check.scored and check.accuracy - check.scored >= 0.005:
        words += (
            f" They scored {check.scored:.0%}, and the figure allows for suggested images being "
            "harder than most. Only a test gives one to quote."
        )
    if reviewed := check.origins.count("reviewed"):
        words += f" Left out: {counted(reviewed, 'label')} {ORIGINS['reviewed']}."
    return Score(
        check.summary,
        check.accuracy,
        check.interval,
        check.chance,
        check.per_class,
        int(check.tested.sum()),
        "test" in check.origins,
        words,
    )
