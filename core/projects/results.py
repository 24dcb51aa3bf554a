"""A project's classifier and its answers, kept in step with its edits."""

from __future__ import annotations

import time
from collections.abc import Collection, Generator, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.assess.self_check import SelfCheck
from core.errors import InputError, ModelError, UnreadableError
from core.prediction import Prediction
from core.progress import Step, finish
from core.projects.contents import Contents, Window
from core.projects.records import Mark
from core.projects.rows import Result, said_before
from core.projects.store import Project

if TYPE_CHECKING:  # torch is slow to import, and a project opens without it
    from core.answering import Judged
    from core.classifier import Classifier
    from core.surveying.survey import Survey

_FIRST_WAVE = 25  # images, since fewer can hide another source
_WAVE_SECONDS, _PER_SURVEY = 0.8, 50  # answers come in waves, so that surveys cost little


@dataclass(frozen=True, eq=False)
class Batch:
    """The unlabelled queries, as a survey's indices count them."""

    marks: list[Mark]
    survey: Survey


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

    def urgency(self, answer: Prediction | None) -> float:
        if answer and answer.reason == "must not miss":
            return 1 + answer.probabilities.get(self.classifier.must_not_miss, 0)
        return float(bool(answer and answer.rare))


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
        rows, latest_fit = [], fit or self._fit
        for mark in contents.queries:
            answer = (
                said_before(contents, mark) if mark.label else answers.get(contents.window_of(mark))
            )
            name, label = contents.name_of(mark), contents.label_of(mark)
            urgency = latest_fit.urgency(answer) if latest_fit else 0
            rows.append(Result(name, answer, label, contents.frames_of(mark), mark, None, urgency))
        return rows

    def catch_up(self) -> Iterator[Step]:
        """Does whatever is out of date. It can be abandoned at any step and loses no encoding."""
        contents = self.project.contents
        if not contents.can_classify:
            return
        fit = self.current(contents) or (yield from self.refit(contents))
        classifier, waiting = fit.classifier, self.waiting(contents)
        samples = {mark.id: self.project.sample(contents, mark) for mark in waiting}
        is_volume = classifier.fitted.is_volume
        waiting.sort(key=lambda mark: is_volume(samples[mark.id]))  # quick answers first
        stills = (sample for sample in samples.values() if not is_volume(sample))
        answers = classifier.judge(classifier.describe(stills))
        due = time.monotonic() + _WAVE_SECONDS
        for done, mark in enumerate(waiting, 1):
            sample = samples[mark.id]
            try:
                judged = (
                    (yield from classifier.judge_volume(sample))
                    if is_volume(sample)
                    else next(answers)
                )
            except UnreadableError as error:
                judged = error
            if not isinstance(judged, UnreadableError):
                fit.judged[contents.window_of(mark)] = judged
            if _FIRST_WAVE <= done < len(waiting) and (start := time.monotonic()) > due:
                self._survey(contents, fit)
                due = time.monotonic() + max(
                    _WAVE_SECONDS, _PER_SURVEY * (time.monotonic() - start)
                )
            yield Step("Classifying", done, len(waiting))
        self._survey(contents, fit)
        self.project.descriptors.flush()

    def fit_now(self) -> Fit:
        contents = self.project.contents
        if not contents.can_classify:
            raise InputError("Give some examples first.")
        return self.current(contents) or finish(self.refit(contents))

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
            _take_cautions(classifier, contents, self._options)
            return Fit(classifier, contents.basis, [], frozenset())
        chosen = {"side_matters": settings.side_matters} | chosen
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
        _take_cautions(classifier, contents, self._options)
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

    def _survey(self, contents: Contents, fit: Fit) -> None:
        """Answers are shown only once their batch has had its say."""
        from core.surveying.survey import Member, survey_of

        marks = [m for m in contents.queries if not m.label and contents.window_of(m) in fit.judged]
        windows, members = list(map(contents.window_of, marks)), []
        for mark, window in zip(marks, windows, strict=True):
            image = contents.images[mark.image_id]
            judged = replace(fit.judged[window], case_ids=contents.case_ids[image.id])
            members.append(Member(judged, image.name, image.batch))
        survey, answers = survey_of(fit.classifier.fitted, members), dict[Window, Prediction]()
        for window, answer in zip(windows, survey.predictions, strict=True):
            answers[window] = answers.get(window, answer).doubted(answer.reason)
        fit.answers, fit.batch = fit.answers | answers, Batch(marks, survey)
        self.latest |= answers

    def refit(self, contents: Contents) -> Generator[Step, None, Fit]:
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


def _take_cautions(classifier: Classifier, contents: Contents, given: Collection[str]) -> None:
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
