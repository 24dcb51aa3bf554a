"""The classifier that `classify` answers with: from examples, a saved file or a project."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from core.arguments import ordered_classes
from core.classifier import Classifier, views_for
from core.classifier_file import read_classifier
from core.data.entry import Entry
from core.data.names import class_meant
from core.errors import InputError
from core.progress import Step
from core.projects import edits
from core.projects.portable import open_copy
from core.projects.results import ProjectResults
from demo.commands.answers import Answers
from demo.commands.inputs import Inputs
from demo.commands.notes import batch_notes
from demo.commands.terminal import Advance, report_note
from demo.sorting import project_files


def caution(classifier: Classifier, **given: Any) -> None:
    """A class is named as text, whatever its type in a saved classifier."""
    classes = classifier.fitted.classes
    if name := given.get("must_not_miss"):
        given["must_not_miss"] = class_meant(name, classes)
        if len(classes) == 1:
            raise InputError("--must-not-miss needs another class to be mistaken for.")
    vars(classifier).update(given)
    if classifier.fitted.cautions.must_not_miss is None and "sensitivity" in given:
        raise InputError("--sensitivity is for the class that --must-not-miss names.")


def from_entries(entries: list[Entry], options: dict[str, Any], inputs: Inputs) -> Classifier:
    classifier = Classifier(**options)
    classes = ordered_classes([entry.label for entry in entries])
    described, labels = inputs.describe_labelled(classifier, entries, views_for(len(entries)))
    ordered_classes(labels, fewest=2 if len(classes) > 1 else 1)
    return classifier.fit([item.sample for item in described], labels)


def from_file(path: Path, options: dict[str, Any]) -> Classifier:
    _refuse_refitting(options)
    if (saved := read_classifier(path)).locator:
        raise InputError(f"{path.name} finds objects in fields. Use count for it.")
    return Classifier.of(saved, **options)


def _refuse_refitting(options: dict[str, Any]) -> None:
    if fixed := sorted(options.keys() & {"head", "feature", "words", "side_matters"}):
        option = fixed[0].replace("_", "-")
        raise InputError(f"A saved classifier is fitted already, so --{option} can't change it.")


def opened_project(path: Path, options: dict[str, Any], pattern: str | None) -> ProjectResults:
    project = open_copy(path)
    if not project.contents.can_classify:
        raise InputError(f"{path.name} has no examples.")
    if project.contents.settings.classifier:
        _refuse_refitting(options)
    if pattern:
        edits.change_settings(project, patient_pattern=pattern)
    return ProjectResults(project, **options)


def from_project(
    path: Path,
    options: dict[str, Any],
    cautions: dict[str, Any],
    pattern: str | None,
    own_queries: bool,
    advance: Advance,
) -> tuple[Classifier, Answers]:
    results = opened_project(path, options, pattern)
    if (project := results.project).contents.finds_objects:
        raise InputError(f"{path.name} finds objects in fields. Use count for it.")
    if not own_queries:
        edits.remove_marks(project, [mark.id for mark in project.contents.asked])
        edits.clear(project, "query")
    follow(results.refit(project.contents), advance)
    caution((fit := results.fit_now()).classifier, **cautions)
    follow(results.catch_up(), advance)
    for message in (*results.notices, *project.damage()):
        report_note(str(message))
    rows = [row for row in results.rows(project.contents) if row.outcome]
    assert fit.batch is not None
    names = [project.contents.name_of(mark) for mark in fit.batch.marks]
    files = partial(project_files, project, project.contents, rows)
    return fit.classifier, Answers(rows, batch_notes(fit.batch.survey, names), files)


def follow(steps: Iterable[Step], advance: Advance) -> None:
    for step in steps:
        if step.total:
            advance(step.stage, step.done, step.total)
