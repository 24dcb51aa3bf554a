"""A project's fitted classifier, with what it has answered so far."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from core.prediction import Prediction
from core.projects.contents import Basis, Contents, Window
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
    basis: Basis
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

    def renamed(self, basis: Basis) -> Fit | None:
        """None unless new class names are all that has changed, and the head can do with them.

        It has yet to be surveyed, since a survey holds folders' names against the classes'.
        """
        from core.renaming import Renaming

        if basis.rest != self.basis.rest or not self.classifier.has_examples:
            return None
        names: dict[Hashable, Hashable] = {
            name: basis.names[id] for id, name in self.basis.names.items()
        }
        renaming = Renaming(self.classifier, names)
        if len(names) < len(basis.names) or renaming.needs_refit:
            return None
        keeps_volumes = renaming.keeps_volumes
        judged = {
            window: replace(one, prediction=renaming.prediction(one.prediction))
            for window, one in self.judged.copy().items()
            if keeps_volumes or not one.prediction.slice_probabilities
        }
        return Fit(renaming.classifier(), basis, self.examples, self.lacking, judged)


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
