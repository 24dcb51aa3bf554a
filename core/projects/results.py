"""A project's classifier and its answers, kept in step with its edits."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.assess.self_check import SelfCheck
from core.errors import InputError, ModelError, UnreadableError
from core.prediction import Outcome, Prediction
from core.progress import Step, finish
from core.projects.contents import Contents, Window
from core.projects.records import Mark
from core.projects.store import Project

if TYPE_CHECKING:  # torch is slow to import, and a project opens without it
    from core.classifier import Classifier


@dataclass(frozen=True, eq=False)
class Fit:
    """A classifier, the examples that it was fitted to, and what it has answered so far."""

    classifier: Classifier
    basis: tuple[object, ...]
    examples: list[Mark]
    lacking: frozenset[str]  # the damaged pictures that it had to do without
    answers: dict[Window, Prediction] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    """One row of the results."""

    name: str
    prediction: Prediction | None  # for a labelled query, what the model said beforehand
    person_label: str | None = None
    frames: int = 1
    mark: Mark | None = None
    label_with_base: str | None = None

    @property
    def outcome(self) -> Outcome | None:
        """The final answer: a person's label outranks the model's."""
        if self.person_label is not None:
            return Outcome("class", self.person_label)
        return self.prediction.settled() if self.prediction else None


class ProjectResults:
    """`options` go to the classifier, and override the project's own settings.

    A project can come from anyone. Given `models`, it may name no other.
    """

    def __init__(
        self,
        project: Project,
        models: Collection[str] | None = None,
        make: type[Classifier] | None = None,
        **options: Any,
    ) -> None:
        self.project, self._models, self._make, self._options = project, models, make, options
        self.notices: list[str] = []
        self.latest: dict[Window, Prediction] = {}  # from this fit or an earlier one
        self._fit: Fit | None = None

    def current(self, contents: Contents) -> Fit | None:
        """None until `catch_up` has fitted these contents."""
        fit = self._fit
        mended = fit and not fit.lacking <= self.project.pictures.damaged
        return fit if fit and not mended and fit.basis == contents.basis else None

    @property
    def last_fit(self) -> Fit | None:
        """Even if it is out of date."""
        return self._fit

    def waiting(self, contents: Contents) -> list[Mark]:
        """The queries that `catch_up` has yet to answer."""
        fit, damaged = self.current(contents), self.project.pictures.damaged
        return [
            mark
            for mark in contents.queries
            if not mark.label
            and not (fit and contents.window_of(mark) in fit.answers)
            and not (damaged and damaged.intersection(contents.images[mark.image_id].files))
        ]

    def rows(self, contents: Contents, or_earlier: bool = False) -> list[Result]:
        """One for each query. `or_earlier` lets an earlier fit's answer stand in for the moment."""
        fit = self.current(contents)
        answers = (
            self.latest if or_earlier and contents.can_classify else fit.answers if fit else {}
        )
        return [
            Result(
                contents.name_of(mark),
                _said(contents, mark) if mark.label else answers.get(contents.window_of(mark)),
                contents.label_of(mark),
                contents.frames_of(mark),
                mark,
            )
            for mark in contents.queries
        ]

    def catch_up(self) -> Iterator[Step]:
        """Does whatever is out of date. It can be abandoned at any step and loses no encoding."""
        contents = self.project.contents
        if not contents.can_classify:
            return
        fit = self.current(contents) or (yield from self._refit(contents))
        classifier, waiting = fit.classifier, self.waiting(contents)
        samples = {mark.id: self.project.sample(contents, mark) for mark in waiting}
        is_volume = classifier.fitted.is_volume
        waiting.sort(key=lambda mark: is_volume(samples[mark.id]))  # quick answers first
        answers = classifier.stream(sample for sample in samples.values() if not is_volume(sample))
        for done, mark in enumerate(waiting, 1):
            sample = samples[mark.id]
            try:
                answer = (
                    (yield from classifier.judge_volume(sample))
                    if is_volume(sample)
                    else next(answers)
                )
            except UnreadableError as error:
                answer = error
            if isinstance(answer, Prediction):
                window = contents.window_of(mark)
                fit.answers[window] = self.latest[window] = answer
            yield Step("Classifying", done, len(waiting))
        self.project.descriptors.flush()

    def fit_now(self) -> Fit:
        contents = self.project.contents
        if not contents.can_classify:
            raise InputError("Give examples of at least two classes.")
        return self.current(contents) or finish(self._refit(contents))

    def fit(self, contents: Contents, **changes: Any) -> Generator[Step, None, Fit]:
        """A classifier for these contents, with `changes` to their model, head or feature."""
        from core.classifier import Classifier, views_for

        settings, make = contents.settings, self._make or Classifier
        own = {"model": settings.model, "head": settings.head, "feature": settings.feature}
        own |= asdict(settings.read_options)
        chosen: dict[str, Any] = own | self._options | changes | {"store": self.project.descriptors}
        if self._models is not None and chosen["model"] not in self._models:
            raise ModelError(
                f"This project uses {Path(settings.model).name}, which is not offered here. "
                "Choose a model, or start Fewsight with that one as --model."
            )
        if settings.classifier:
            try:
                path = self.project.pictures.checked(settings.classifier, "The saved classifier")
            except UnreadableError as error:
                cause = "its file is damaged; open the original again, as a new project"
                raise UnreadableError(error.name, cause) from None
            del chosen["head"], chosen["feature"]
            classifier = make.load(path, **chosen)
            _ = classifier.fitted
            return Fit(classifier, contents.basis, [], frozenset())
        classifier = make(**chosen, region=settings.region)
        fingerprint = classifier.encoder.fingerprint
        if self.project.descriptors.note_fingerprint(str(classifier.model), fingerprint):
            self.notices.append(
                "The model has changed since this project was saved, so its images were encoded "
                "again. Results may differ a little."
            )
        marks, views = contents.examples, views_for(len(contents.examples))
        # Leaving a damaged example out can give the others more views, which need their pictures.
        while True:
            whole = yield from self._readable(
                classifier, contents, marks, views, "Learning the examples"
            )
            marks, before, views = whole, views, views_for(len(whole))
            if views == before:
                break
        classifier.fit(
            [self.project.sample(contents, mark, with_case=True) for mark in marks],
            list(map(contents.label_of, marks)),
            origins=[mark.label.origin for mark in marks if mark.label],
        )
        self.project.descriptors.flush()
        lacking = self.project.pictures.damaged if marks != contents.examples else frozenset()
        return Fit(classifier, contents.basis, marks, lacking)

    def test(
        self, contents: Contents, fit: Fit
    ) -> Generator[Step, None, tuple[SelfCheck | None, list[Mark]]]:
        """The score on the test images of the classes that were taught, and those images."""
        classifier, taught = fit.classifier, {str(c): c for c in fit.classifier.fitted.classes}
        marks = [mark for mark in contents.tests if contents.label_of(mark) in taught]
        marks = yield from self._readable(classifier, contents, marks, 1, "Classifying the tests")
        samples = [self.project.sample(contents, mark, with_case=True) for mark in marks]
        labels = [taught[str(contents.label_of(mark))] for mark in marks]
        return classifier.self_check(samples, labels) if marks else None, marks

    def _refit(self, contents: Contents) -> Generator[Step, None, Fit]:
        if not self._fit or self._fit.classifier.model != contents.settings.model:
            yield Step("Loading the model (the first time, it is downloaded)")
        self._fit = yield from self.fit(contents)
        return self._fit

    def _readable(
        self, classifier: Classifier, contents: Contents, marks: list[Mark], views: int, stage: str
    ) -> Generator[Step, None, list[Mark]]:
        """Encodes the marks, and gives those that could be."""
        samples, whole = (self.project.sample(contents, mark) for mark in marks), []
        results = zip(marks, classifier.describe(samples, views), strict=True)
        for done, (mark, result) in enumerate(results, 1):
            whole += [] if isinstance(result, UnreadableError) else [mark]
            yield Step(stage, done, len(marks))
        return whole


def doubtful_first(results: Iterable[Result]) -> list[Result]:
    """The unfamiliar, then by rising confidence, then the unanswered, and the labelled last."""

    def rank(result: Result) -> tuple[bool, bool, float]:
        answer = result.prediction
        doubt = (not answer.unfamiliar, answer.confidence) if answer else (True, 2.0)
        return result.person_label is not None, *doubt

    return sorted(results, key=rank)


def _said(contents: Contents, mark: Mark) -> Prediction | None:
    """It follows a class's new name, but not a merge: the model never said the other class."""
    if not (said := mark.label and mark.label.model_said):
        return None
    label = category.name if (category := contents.classes.get(said.class_id)) else said.label
    taught = not contents.is_final_answer(mark)
    return Prediction(label, said.confidence, {}, (), said.unsure, said.unfamiliar, taught)
