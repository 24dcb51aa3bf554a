"""A project's fitted classifier, with what it has answered so far."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from core.prediction import Prediction
from core.projects.contents import Contents, Window
from core.projects.records import Mark

if TYPE_CHECKING:
    from core.answering import Judged
    from core.classifier import Classifier
    from core.surveying.survey import Survey


@dataclass(frozen=True, eq=False)
class Batch:
    """The queries that were asked about, as a survey's indices count them."""

    marks: list[Mark]
    survey: Survey
    basis: object  # all that the survey depends on, besides the classifier


@dataclass(eq=False)
class Fit:
    """A classifier, the examples that it was fitted to, and what it has answered so far."""

    classifier: Classifier
    basis: tuple[object, ...]
    examples: list[Mark]
    lacking: frozenset[str]  # the damaged pictures that it had to do without
    judged: dict[Window, Judged] = field(default_factory=dict)  # each on its own
    answers: dict[Window, Prediction] = field(default_factory=dict)  # with their batch's doubts
    batch: Batch | None = None
    scarce: dict[Window, float] = field(default_factory=dict)  # objects that may be of a rare class

    def urgency(self, window: Window, answer: Prediction | None) -> float:
        if answer and answer.reason == "must not miss":
            return 1 + answer.probabilities.get(self.classifier.must_not_miss, 0)
        return self.scarce.get(window) or float(bool(answer and answer.rare))


def take_cautions(classifier: Classifier, contents: Contents, given: Collection[str]) -> None:
    """The project's, except those that were `given` as options."""
    settings, fitted = contents.settings, classifier.fitted
    labels = {str(label): label for label in fitted.classes}
    marked = fitted.check.shortcut and str(fitted.check.shortcut.label)
    own = {
        "accept_shortcut": bool(marked)
        and marked == contents.name_of_class(settings.accepted_shortcut),
        "must_not_miss": labels.get(contents.name_of_class(settings.must_not_miss) or ""),
        "sensitivity": settings.sensitivity,
    }
    vars(classifier).update({name: value for name, value in own.items() if name not in given})
