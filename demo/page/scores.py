"""An accuracy figure, with what it rests on, as Check and the report word it."""

from dataclasses import dataclass

from core.assess.self_check import ClassCheck, SelfCheck
from core.data.names import counted

_ORIGINS = {
    "given": "given beforehand",
    "blind": "given without seeing an answer",
    "reviewed": "given on seeing the model's answer",
    "test": "held back as a test",
}


@dataclass(frozen=True)
class Score:
    summary: str
    tone: str
    accuracy: float | None
    interval: tuple[float, float] | None
    chance: float
    per_class: tuple[ClassCheck, ...]
    tested: int
    on_tests: bool
    rests_on: str


def score(check: SelfCheck) -> Score:
    kinds = [
        f"{counted(count, 'label')} {_ORIGINS[kind]}" for kind, count in check.rests_on.items()
    ]
    cases = counted(len(set(check.cases[check.tested])), "separate case")
    words = f"It rests on {' and '.join(kinds)}, from {cases}." if kinds else ""
    if reviewed := check.origins.count("reviewed"):
        words += f" Left out: {counted(reviewed, 'label')} {_ORIGINS['reviewed']}."
    return Score(
        check.summary,
        check.tone,
        check.accuracy,
        check.interval,
        check.chance,
        check.per_class,
        int(check.tested.sum()),
        "test" in check.origins,
        words,
    )
