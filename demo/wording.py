"""Sentences that the page, the report and the command line share."""

from typing import TYPE_CHECKING

from core.data.names import counted
from core.prediction import UNSURE_BELOW, Reason

if TYPE_CHECKING:
    from core.assess.self_check import SelfCheck
    from core.counting.census import Census
    from core.fitted import Fitted
    from core.surveying.rare import RareCalls
    from core.surveying.survey import Survey

# Under a picture, and in full.
REASONS: dict[Reason, tuple[str, str]] = {
    "shortcut": ("rests on a mark", "Its answer does not stand without the edge of the picture."),
    "side unclear": ("does side matter?", "It is unsure until you say whether side matters."),
    "tight box": (
        "a tight box",
        "Its box is a closer view than any example. Loosen it, or box the examples likewise.",
    ),
    "must not miss": ("not ruled out", "The class that must not be missed can't be ruled out."),
    "other source": (
        "another source",
        "Its batch seems to come from another source than the examples.",
    ),
    "new source": ("a new source", "Few examples come from its source, so an answer needs 90%."),
    "untaught class": (
        "a new class?",
        "The images most like it are far from every example, or doubtful.",
    ),
}


def likely_real(name: str, calls: RareCalls) -> str:
    real = f"about {round(calls.likely_real)}" if calls.likely_real >= 0.5 else "perhaps none"
    return (
        f"“{name}” is rare here, so its calls are less sure than their percentages: "
        f"{real} of the {len(calls.images)} may be real."
    )


def batch_warnings(survey: Survey) -> list[str]:
    """Without the names of files."""
    found = [other_source(survey)] if survey.other_source else []
    found += [adapted_source(survey)] if survey.from_adapted_source else []
    found += [untaught(len(group)) for group in survey.untaught]
    found += [odd_case(len(case)) for case in survey.odd_cases[:3]]
    found += (
        [f"So do {counted(more, 'more case')}."] if (more := len(survey.odd_cases) - 3) > 0 else []
    )
    return found + [likely_real(str(label), calls) for label, calls in survey.rare.items()]


def other_source(survey: Survey) -> str:
    return (
        f"{counted(len(survey.from_other_source))} differ from the examples by more than their "
        "classes explain, as those of another scanner, stain or site do. What was learnt may not "
        "hold for them, so none gets a confident answer."
    )


def adapted_source(survey: Survey) -> str:
    return (
        f"{counted(len(survey.from_adapted_source))} come from a source that only a few examples "
        "share. Those have adapted the classifier, but an answer needs 90% until there are more."
    )


def untaught(count: int) -> str:
    return f"{count} images look alike, and like none of your classes."


def odd_case(count: int) -> str:
    return (
        f"The {count} images of one case differ from the examples. "
        "That may be the patient, so their answers stand."
    )


def counts_words(census: Census) -> str:
    sample = counted(len(census.sample), "object" if census.fields else "image")
    if not census.items:
        return "There is nothing to count."
    if not census.unlabelled:
        return "Every image is labelled or is an example, so the shares are exact."
    if census.total.checked:
        return f"The shares allow for the mistakes found by checking {sample}."
    if census.sample:
        return (
            f"The {sample} checked so far are too few for all these images: "
            f"it needs at least {census.checks_lacking} more."
        )
    return "A few wrong answers can make 8% of a true 2%, so check a sample before you quote these."


def net_words(fitted: Fitted, test: SelfCheck | None = None) -> str:
    """By the test images, where they hold the class that must not be missed."""
    if (net := fitted.safety_net) is None:
        return ""
    name = fitted.classes[net.column]
    tested = test if test and test.cases_tested(net.column) else None
    evidence = net.evidence(tested or fitted.check)
    source = "of the test" if tested else "among the held-out examples, by which it was set"
    least = (
        f"{100 * min(net.threshold, 1 - UNSURE_BELOW):.2g}%" if net.threshold > 1e-4 else "0.01%"
    )
    sentences = [f"No other answer is given unless the probability of “{name}” is under {least}."]
    if evidence.interval:
        low, high = evidence.interval
        sentences.append(
            f"That caught {evidence.caught} of {counted(evidence.tested)} {source}: "
            f"a sensitivity of {low:.0%} to {high:.0%}."
        )
    if evidence.more_cases:
        sentences.append(
            f"To show {100 * net.target:g}%, it needs {counted(evidence.more_cases, 'more case')} "
            f"of “{name}”, all caught."
        )
    if evidence.others_held:
        sentences.append(
            f"It makes {evidence.others_held:.0%} of the other classes' images unsure."
        )
    return " ".join(sentences)
