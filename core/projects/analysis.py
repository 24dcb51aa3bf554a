"""A project's classifier and results, kept in step with its examples."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Container, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.assess.self_check import SelfCheck
from core.data.names import patient_in_name
from core.data.sample import Region, Sample, patient_group
from core.errors import ModelError
from core.prediction import Prediction
from core.projects import edits
from core.projects.portable import load_project
from core.projects.records import Item, Setup
from core.projects.store import Project

if TYPE_CHECKING:  # torch is slow to import, and a project opens without it
    from core.classifier import FewShotClassifier


@dataclass(frozen=True)
class Step:
    stage: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True, eq=False)
class Lesson:
    """A classifier, the examples that it was fitted to, and the queries it has answered so far."""

    classifier: FewShotClassifier
    examples: list[Item]
    answers: dict[tuple[str, Region], Prediction]


class Analysis:
    """`options` go to `FewShotClassifier`, and override the project's own settings.

    A project can come from anyone. Given `models`, it may name no other.
    """

    def __init__(
        self, project: Project, models: Container[str] | None = None, **options: Any
    ) -> None:
        self.project, self.models, self.options = project, models, options
        self._notices: list[str] = []
        self._lesson: tuple[tuple[list[Item], Setup], Lesson] | None = None

    @property
    def queries(self) -> list[Item]:
        return [item for item in self.project.items.values() if item.role == "query"]

    @property
    def examples(self) -> list[Item]:
        return [item for item in self.project.items.values() if item.teaches]

    @property
    def tests(self) -> list[Item]:
        """Labelled test images, of the classes that have examples."""
        taught = {item.label for item in self.examples}
        return [i for i in self.project.items.values() if i.role == "test" and i.label in taught]

    @property
    def can_classify(self) -> bool:
        return len({item.label for item in self.examples}) > 1

    @property
    def lesson(self) -> Lesson | None:
        """None until `catch_up` has fitted the examples as they now are."""
        known = self._lesson
        return known[1] if known and known[0] == self._state() else None

    def sample(self, item: Item) -> Sample:
        setup = self.project.setup
        return Sample(
            item.content_id,
            (item.height, item.width),
            partial(self.project.pixels.frames, item.content_id, item.frames),
            item.frames,
            item.region.over(setup.region),
            patient_group(patient_in_name(item.name, setup.patient_pattern)) or item.patient,
        )

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def test_check(self) -> SelfCheck | None:
        lesson, tests = self.lesson, self.tests
        if lesson is None or not tests:
            return None
        return lesson.classifier.self_check(map(self.sample, tests), [item.label for item in tests])

    def set_label(self, item_id: str, label: str) -> None:
        """Reviewing a query records what the model made of it beforehand."""
        item, said = self.project.item(item_id), {}
        if item.role == "query" and not item.reviewed and self.can_classify:
            lesson = self.lesson or _exhausted(self.fit())
            answer = lesson.classifier.classify([self.sample(item)])[0]
            fields = ("label", "confidence", "unsure", "unfamiliar")
            said = {f"model_{name}": getattr(answer, name) for name in fields}
        edits.set_label(self.project, item_id, label, **said)

    def results(self) -> dict[str, Prediction]:
        """By item id, for the queries answered so far. Reviewed ones are not asked again."""
        answers = lesson.answers if (lesson := self.lesson) else {}
        return {
            item.id: answers[item.content_id, item.region]
            for item in self.queries
            if (item.content_id, item.region) in answers and not item.reviewed
        }

    def catch_up(self) -> Iterator[Step]:
        """Does whatever is out of date. It can be abandoned at any step and loses no encoding."""
        if not self.can_classify:
            return
        lesson = self.lesson or (yield from self.fit())
        waiting = [
            item
            for item in self.queries
            if not item.reviewed and (item.content_id, item.region) not in lesson.answers
        ]
        results = lesson.classifier.stream(self.sample(item) for item in waiting)
        for done, (item, result) in enumerate(zip(waiting, results, strict=True), 1):
            assert isinstance(result, Prediction)
            lesson.answers[item.content_id, item.region] = result
            yield Step("Classifying", done, len(waiting))

    def new_classifier(self, **changes: Any) -> FewShotClassifier:
        from core.classifier import FewShotClassifier

        setup = self.project.setup
        own = {"model": setup.model, "head": setup.head, "feature": setup.feature}
        chosen: dict[str, Any] = own | self.options | changes
        if self.models is not None and chosen["model"] not in self.models:
            raise ModelError(
                f"This project uses {setup.model}, which is not offered here. Choose a model."
            )
        return FewShotClassifier(**chosen, region=setup.region, store=self.project)

    def teach(self, classifier: FewShotClassifier, examples: list[Item]) -> Iterator[Step]:
        from core.classifier import views_for

        if self.project.note_fingerprint(str(classifier.model), classifier.encoder.fingerprint):
            self._notices.append(
                "The model has changed since this project was saved, so its images were encoded "
                "again. Results may differ a little."
            )
        samples = [self.sample(item) for item in examples]
        for done, _ in enumerate(classifier.describe(samples, views_for(len(samples))), 1):
            yield Step("Learning the examples", done, len(samples))
        classifier.fit(
            samples, [i.label for i in examples], reviewed=[i.reviewed for i in examples]
        )

    def fit(self) -> Generator[Step, None, Lesson]:
        if not self._lesson or self._lesson[0][1].model != self.project.setup.model:
            yield Step("Loading the model (the first time, it is downloaded)")
        state, classifier = self._state(), self.new_classifier()
        yield from self.teach(classifier, state[0])
        self._lesson = state, (lesson := Lesson(classifier, state[0], {}))
        return lesson

    def _state(self) -> tuple[list[Item], Setup]:
        return self.examples, self.project.setup.model_copy(update={"name": "", "classes": ()})


def _exhausted(steps: Generator[Step, None, Lesson]) -> Lesson:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def open_analysis(path: str | Path, **options: Any) -> Analysis:
    """On a private copy of a `.fewsight` file, which is removed once it is no longer in use."""
    scratch = tempfile.mkdtemp(prefix="fewsight-")
    try:
        project = load_project(Path(path), Path(scratch, "project"))
    except BaseException:
        shutil.rmtree(scratch)
        raise
    weakref.finalize(project, shutil.rmtree, scratch, ignore_errors=True)
    return Analysis(project, **options)


def open_project(path: str | Path, **options: Any) -> FewShotClassifier:
    """The classifier of a `.fewsight` file, fitted and ready. The file itself is not changed."""
    return _exhausted(open_analysis(path, **options).fit()).classifier
