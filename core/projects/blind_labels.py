"""Labels that are given without seeing an answer, and the images that are picked for them."""

from collections.abc import Collection, Generator, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.errors import UnreadableError
from core.prediction import HELD_BACK, Origin, Prediction
from core.progress import Step
from core.projects.contents import Contents
from core.projects.edits import as_class, class_for, kept_answer, teachable
from core.projects.fit import Fit
from core.projects.records import Label, Mark
from core.projects.store import Project

if TYPE_CHECKING:
    from core.projects.results import ProjectResults

TEST_SIZE, _FEWEST_CASES_TO_SPARE = 30, 6
_SUGGESTED = 40  # enough for someone who labels faster than new ones are chosen
_FIRST_POOL, _MORE_PER_EXAMPLE, _LARGEST_POOL = 250, 50, 1500  # so that the first come soon


@dataclass(frozen=True)
class Suggestions:
    mark_ids: tuple[str, ...]
    levelled_off: bool  # more labels have stopped helping


def give_label(
    project: Project, mark_id: str, class_name: str, origin: Origin, guess: Prediction | None
) -> None:
    """A new name makes a class. `guess` is what the model would have said."""
    with project.editing("label") as draft:
        contents = teachable(draft.contents) if origin == "blind" else draft.contents
        mark, category = contents.mark(mark_id), class_for(project, draft, class_name)
        draft.description = f"label 1 image “{category.name}”"
        said = (
            kept_answer(contents, guess)
            if guess and not guess.unfamiliar and origin == "blind"
            else None
        )
        first = Label(
            class_id=category.id, origin=origin, model_said=said, drawn=origin in HELD_BACK
        )
        label = mark.label or first
        if (label.origin, origin) == ("checked", "test"):
            label = label.but(origin=origin)
        label = as_class(label, category.id, answer_seen=label.model_said is not None)
        draft.put(mark.but(label=label, skipped=None))


def skip(project: Project, mark_id: str, origin: Origin) -> None:
    """A sample that leaves out the hard images flatters, so the report must be able to say so."""
    with project.editing("skip an image") as draft:
        if origin in HELD_BACK and not (mark := draft.contents.mark(mark_id)).label:
            draft.put(mark.but(skipped=origin))


def could_teach(contents: Contents, marks: Iterable[Mark]) -> list[Mark]:
    """Those that lack a label, but none that would spoil a test of its case."""
    tested = _for_testing(contents)
    return [
        mark
        for mark in marks
        if not mark.label
        and contents.can_teach(mark)
        and not (tested and contents.case_of(mark) in tested)
    ]


def suggestions(
    results: ProjectResults, contents: Contents, fit: Fit | None, passed: Collection[str]
) -> Generator[Step, None, Suggestions]:
    """`passed` are the images shown so far. `fit` need not know the latest labels."""
    from core.surveying.next_labels import has_levelled_off, next_labels

    classifier = fit.classifier if fit else results.unfitted(contents)
    size = min(_LARGEST_POOL, _FIRST_POOL + _MORE_PER_EXAMPLE * len(contents.examples))
    learnt = {mark.id for mark in fit.examples} if fit else set()
    taken = {id: contents.marks[id] for id in passed if id in contents.marks and id not in learnt}
    pool = _shuffled(could_teach(contents, (m for m in contents.queries if m.id not in taken)))[
        :size
    ]
    marks, described = [], []
    samples = (results.project.sample(contents, mark) for mark in (*pool, *taken.values()))
    found = zip((*pool, *taken.values()), classifier.describe(samples), strict=True)
    for done, (mark, item) in enumerate(found, 1):
        if not isinstance(item, UnreadableError):
            marks.append(mark)
            described.append(item)
        yield Step("Choosing images to label", done, len(pool) + len(taken))
    results.project.descriptors.flush()
    covered = [row for row, mark in enumerate(marks) if mark.id in taken]
    fitted, examples = (classifier.fitted, classifier.examples) if fit else (None, None)
    rows = next_labels(classifier, fitted, examples, described, _SUGGESTED, covered)
    yield Step("Choosing images to label")
    levelled = False
    if fitted and examples:
        levelled = has_levelled_off(fitted, examples, classifier.learner(fitted.parts), described)
    return Suggestions(tuple(marks[row].id for row in rows), levelled)


def sample_to_test(contents: Contents, fit: Fit) -> list[Mark]:
    """At random, apart from the examples' cases. Leaving out the checked would flatter it."""
    taught = {contents.case_of(mark) for mark in contents.examples} - {None}
    free = [
        mark
        for mark in contents.asked
        if (answer := fit.answers.get(contents.window_of(mark)))
        and not (mark.is_test or answer.is_example or contents.case_of(mark) in taught)
    ]
    return _shuffled(free)[:TEST_SIZE]


def _for_testing(contents: Contents) -> set[str | None]:
    """The tests' cases; or, until there are tests, the last quarter that no example is from."""
    if not (
        contents.finds_objects
        or contents.settings.patient_pattern
        or any(i.case_ids for i in contents.images.values())
    ):
        return set()
    every, taught, tested = (
        {contents.case_of(mark) for mark in marks} - {None}
        for marks in (contents.queries, contents.examples, contents.tests)
    )
    last = len(every) >= _FEWEST_CASES_TO_SPARE and 4 * len(every - taught) <= len(every) + 3
    return tested or (every - taught if last else set())


def _shuffled(marks: list[Mark]) -> list[Mark]:
    """Ids are random, and stay: so asking twice gives no second draw."""
    return sorted(marks, key=lambda mark: mark.id)
