"""A project's classifier and its answers, kept in step with its edits."""

from __future__ import annotations

import time
from collections.abc import Collection, Generator, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.assess.self_check import SelfCheck
from core.errors import InputError, ModelError, UnreadableError
from core.prediction import Prediction
from core.progress import Step, finish
from core.projects.contents import Contents, Window
from core.projects.fit import Batch, Fit, take_cautions
from core.projects.records import Mark
from core.projects.rows import Result, said_before
from core.projects.store import Project

if TYPE_CHECKING:  # torch is slow to import, and a project opens without it
    from core.classifier import Classifier

_FIRST_WAVE = 25  # images, since fewer can hide another source
_WAVE_SECONDS, _PER_SURVEY = 0.8, 50  # answers come in waves, so that surveys cost little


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
            for mark in contents.asked
            if not (fit and contents.window_of(mark) in fit.answers)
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
            window = contents.window_of(mark)
            answer = said_before(contents, mark) if mark.teaches else answers.get(window)
            rows.append(
                Result(
                    contents.name_of(mark),
                    answer,
                    contents.label_of(mark),
                    contents.frames_of(mark),
                    mark,
                    urgency=latest_fit.urgency(answer) if latest_fit else 0,
                    case=contents.case_names[mark.image_id],
                    sampled=mark.held_back,
                    delivery=contents.images[mark.image_id].batch,
                )
            )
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

    def unfitted(self, contents: Contents, **changes: Any) -> Classifier:
        """Set up as the project says, with `changes` to its model, head or feature."""
        from core.classifier import Classifier

        settings = contents.settings
        own: dict[str, Any] = {"side_matters": settings.side_matters, "region": settings.region}
        return (self._make or Classifier)(**own | self._chosen(contents, changes))

    def fit(self, contents: Contents, **changes: Any) -> Generator[Step, None, Fit]:
        from core.classifier import Classifier, views_for

        settings, chosen = contents.settings, self._chosen(contents, changes)
        if settings.classifier:
            try:
                path = self.project.pictures.checked(settings.classifier, "The saved classifier")
            except UnreadableError as error:
                cause = "its file is damaged; open the original again, as a new project"
                raise UnreadableError(error.name, cause) from None
            del chosen["head"], chosen["feature"]
            classifier = (self._make or Classifier).load(path, **chosen)
            take_cautions(classifier, contents, self._options)
            return Fit(classifier, contents.basis, [], frozenset())
        classifier = self.unfitted(contents, **changes)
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
        take_cautions(classifier, contents, self._options)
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

    def _chosen(self, contents: Contents, changes: dict[str, Any]) -> dict[str, Any]:
        settings = contents.settings
        own = {"model": settings.model, "head": settings.head, "feature": settings.feature}
        own |= asdict(settings.read_options)
        chosen: dict[str, Any] = own | self._options | changes | {"store": self.project.descriptors}
        if self._models is not None and chosen["model"] not in self._models:
            raise ModelError(
                f"This project uses {Path(settings.model).name}, which is not offered here. "
                "Choose a model, or start Fewsight with that one as --model."
            )
        return chosen

    def _survey(self, contents: Contents, fit: Fit) -> None:
        """Answers are shown only once their batch has had its say."""
        from core.surveying.survey import Member, survey_of

        marks = [m for m in contents.asked if contents.window_of(m) in fit.judged]
        windows, members = list(map(contents.window_of, marks)), []
        images = [contents.images[mark.image_id] for mark in marks]
        basis = windows, images, [mark.id for mark in marks]
        if fit.batch and fit.batch.basis == basis:  # as after a label that is held back
            return
        for image, window in zip(images, windows, strict=True):
            judged = replace(fit.judged[window], case_ids=contents.case_ids[image.id])
            members.append(Member(judged, image.name, image.batch))
        survey, answers = survey_of(fit.classifier.fitted, members), dict[Window, Prediction]()
        for window, answer in zip(windows, survey.predictions, strict=True):
            answers[window] = answers.get(window, answer).doubted(answer.reason)
        fit.answers, fit.batch = fit.answers | answers, Batch(marks, survey, basis)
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
