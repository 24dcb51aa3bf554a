"""Answering a project's marks. Answers are shown only once their batch has had its say."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from core.errors import UnreadableError
from core.prediction import Prediction
from core.progress import Step
from core.projects.contents import Contents, Window
from core.projects.fit import Batch, Fit
from core.projects.records import Mark
from core.projects.store import Project
from core.surveying.rare import likeliest_scarce

_FIRST_WAVE = 25  # images, since fewer can hide another source
_WAVE_SECONDS, _PER_SURVEY = 0.8, 50


class Waves:
    """Answers come in waves, so that surveys cost little."""

    def __init__(self) -> None:
        self._next = time.monotonic() + _WAVE_SECONDS

    @property
    def due(self) -> bool:
        return time.monotonic() > self._next

    @contextmanager
    def one(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._next = time.monotonic() + max(_WAVE_SECONDS, _PER_SURVEY * (time.monotonic() - start))


def answer_all(
    project: Project,
    contents: Contents,
    fit: Fit,
    marks: Sequence[Mark],
    survey: Callable[[Contents, Fit], None] | None,
) -> Iterator[Step]:
    """Each on its own, into `fit.judged`. `survey` is called for each wave but the last."""
    if _has_one_kind(contents, fit):
        return
    classifier, waves = fit.classifier, Waves()
    is_volume = classifier.fitted.is_volume
    marks = [mark for mark in marks if contents.window_of(mark) not in fit.judged]
    samples = {mark.id: project.sample(contents, mark) for mark in marks}
    marks.sort(key=lambda mark: is_volume(samples[mark.id]))  # quick answers first
    stills = (sample for sample in samples.values() if not is_volume(sample))
    answers = classifier.judge(classifier.describe(stills))
    for done, mark in enumerate(marks, 1):
        sample = samples[mark.id]
        try:
            judged = (
                (yield from classifier.judge_volume(sample)) if is_volume(sample) else next(answers)
            )
        except UnreadableError as error:
            judged = error
        if not isinstance(judged, UnreadableError):
            fit.judged[contents.window_of(mark)] = judged
        if survey and _FIRST_WAVE <= done < len(marks) and waves.due:
            with waves.one():
                survey(contents, fit)
        yield Step("Classifying", done, len(marks))


def surveyed(contents: Contents, fit: Fit) -> dict[Window, Prediction]:
    """Brings the fit's answers and batch up to date, and gives the answers that are new."""
    from core.surveying.survey import Member, survey_of

    fitted, answers = fit.classifier.fitted, dict[Window, Prediction]()
    if _has_one_kind(contents, fit):
        sole = Prediction.certain(fitted.classes[0], fitted.classes)
        answers = dict.fromkeys(map(contents.window_of, contents.asked), sole)
    marks = [m for m in contents.asked if contents.window_of(m) in fit.judged]
    windows, members = list(map(contents.window_of, marks)), []
    images = [contents.images[mark.image_id] for mark in marks]
    basis = windows, images, [mark.id for mark in marks]
    if not (fit.batch and fit.batch.basis == basis):  # as it is after a label that is held back
        for mark, image, window in zip(marks, images, windows, strict=True):
            ids = contents.case_ids[image.id].union([image.id] * mark.is_object)
            members.append(
                Member(replace(fit.judged[window], case_ids=ids), image.name, image.batch)
            )
        survey = survey_of(fitted, members)
        for window, answer in zip(windows, survey.predictions, strict=True):
            answers[window] = answers.get(window, answer).doubted(answer.reason)
        if contents.finds_objects and members:
            chances = likeliest_scarce(survey.predictions).tolist()
            fit.scarce = dict(zip(windows, chances, strict=True))
        fit.batch = Batch(marks, survey, basis)
    fit.answers = fit.answers | answers
    return answers


def _has_one_kind(contents: Contents, fit: Fit) -> bool:
    """With one class of object, whatever is found is of it."""
    return contents.finds_objects and len(fit.classifier.fitted.classes) == 1
