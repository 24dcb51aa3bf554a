"""A project's classifier and its answers, kept in step with its edits."""

from collections.abc import Callable, Collection, Generator, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.assess.self_check import SelfCheck
from core.errors import InputError, ModelError, UnreadableError
from core.prediction import Prediction
from core.progress import Step, finish
from core.projects.answers import Waves, answer_all, surveyed
from core.projects.contents import Contents, Window
from core.projects.fields import FieldSearch
from core.projects.fit import Fit, take_cautions
from core.projects.records import Mark
from core.projects.rows import Result, row_of
from core.projects.store import Project

if TYPE_CHECKING:  # torch is slow to import, and a project opens without it
    from core.classifier import Classifier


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
        self.search = FieldSearch(project, str(options.get("device", "auto")))
        self.changed: Callable[[], object] = lambda: None  # called when a field has more to show

    def current(self, contents: Contents) -> Fit | None:
        """None until `catch_up` has fitted these contents."""
        fit = self._unmended()
        return fit if fit and fit.basis == contents.basis else None

    @property
    def last_fit(self) -> Fit | None:
        """Even if it is out of date."""
        return self._fit

    def waiting(self, contents: Contents) -> list[Mark]:
        """The queries that `catch_up` has yet to answer."""
        fit = self.current(contents)
        return [
            mark
            for mark in contents.asked
            if not (fit and contents.window_of(mark) in fit.answers)
            and not self.project.is_damaged(contents.images[mark.image_id])
        ]

    def rows(self, contents: Contents, or_earlier: bool = False) -> list[Result]:
        """One for each query. `or_earlier` lets an earlier fit's answer stand in for the moment."""
        fit = self.current(contents)
        answers = (
            self.latest if or_earlier and contents.can_classify else fit.answers if fit else {}
        )
        urgency = latest.urgency if (latest := fit or self._fit) else lambda *_: 0
        # A damaged field can't be searched, and its few labels would pass for its count.
        fields = (contents.images[mark.image_id] for mark in contents.fields)
        lost = {image.id for image in fields if self.project.is_damaged(image)}
        marks = (mark for mark in contents.queries if mark.image_id not in lost)
        return [row_of(contents, mark, answers, urgency) for mark in marks]

    def catch_up(self) -> Iterator[Step]:
        """Does whatever is out of date. It can be abandoned at any step and loses no encoding."""
        contents = self.project.contents
        if not contents.can_classify:
            return
        if contents.finds_objects:
            yield from self._count(contents)
        else:
            fit = self.current(contents) or (yield from self.refit(contents))
            yield from answer_all(self.project, contents, fit, self.waiting(contents), self._survey)
            self._survey(contents, fit)
        self.project.descriptors.flush()

    def _count(self, contents: Contents) -> Iterator[Step]:
        """Field by field. The one on screen goes first, and is outlined before it is classified."""
        fields, waves = {mark.image_id: mark for mark in contents.fields}, Waves()
        total, fit = len(fields), self.current(contents)
        while fields:
            field = fields.pop(self.search.first, None) or fields.pop(next(iter(fields)))
            step = Step("Finding objects, in fields", total - len(fields) - 1, total)
            yield step
            self.search.search(contents, field)
            self.changed()
            yield step
            fit = fit or (yield from self.refit(contents))
            now = self.project.contents
            own = [mark for mark in self.waiting(now) if mark.image_id == field.image_id]
            yield from (step for _ in answer_all(self.project, now, fit, own, None))
            if field.image_id == self.search.first or not step.done or waves.due:
                with waves.one():
                    self._survey(now, fit)
                self.changed()
        self._survey(self.project.contents, fit or (yield from self.refit(contents)))
        self.search.locator(contents)  # for its figures, even if every field was found before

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
        self.latest |= surveyed(contents, fit)

    def refit(self, contents: Contents) -> Generator[Step, None, Fit]:
        """A class's new name keeps the fit and its answers, where it can."""
        # An option names its class by its text, which may now be another's.
        earlier = None if "must_not_miss" in self._options else self._unmended()
        if earlier and (renamed := earlier.renamed(contents.basis)):
            self._fit = renamed
            return renamed
        if not self._fit or self._fit.classifier.model != contents.settings.model:
            yield Step("Loading the model (the first time, it is downloaded)")
        self._fit = yield from self.fit(contents)
        return self._fit

    def _unmended(self) -> Fit | None:
        """The last fit, unless a picture that it had to do without is whole again."""
        fit = self._fit
        return fit if fit and fit.lacking <= self.project.pictures.damaged else None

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
