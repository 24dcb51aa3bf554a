"""`fewsight classify`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.data.names import name_key
from core.errors import InputError, UnreadableError
from core.progress import Step
from demo.commands.notes import batch_notes, classifier_notes
from demo.commands.options import (
    AcceptShortcut,
    Column,
    Device,
    Encoding,
    Feature,
    Head,
    Level,
    Model,
    MustNotMiss,
    Pages,
    PatientPattern,
    Sensitivity,
    SideMatters,
    Table,
    Weights,
    Window,
    Words,
)
from demo.commands.terminal import Advance, console, progress_bars, report_note, report_skipped

if TYPE_CHECKING:
    from core.classifier import Classifier
    from core.data.entry import Entry
    from core.projects.rows import Result
    from demo.commands.inputs import Inputs


def classify(
    examples: Annotated[
        Path,
        Argument(
            help="A folder or ZIP of class folders, a table of labels, a .fewsight file, "
            "or a saved classifier."
        ),
    ],
    queries: Annotated[
        list[Path] | None, Argument(help="Files, folders or ZIPs. A project can use its own.")
    ] = None,
    out: Annotated[Path | None, Option(help="The CSV to write. By default it is printed.")] = None,
    save: Annotated[
        Path | None, Option(help="Save the classifier, without images or names, to this file.")
    ] = None,
    model: Model = None,
    head: Head = None,
    feature: Feature = None,
    words: Words = None,
    include_base: Annotated[
        bool, Option(help="Add a column that may name one of the checkpoint's base classes.")
    ] = False,
    side_matters: SideMatters = None,
    accept_shortcut: AcceptShortcut = False,
    must_not_miss: MustNotMiss = None,
    sensitivity: Sensitivity = None,
    level: Level = None,
    table: Table = None,
    column: Column = None,
    encoding: Encoding = None,
    pages: Pages = None,
    window: Window = None,
    patient_pattern: PatientPattern = None,
    device: Device = "auto",
    weights: Weights = None,
) -> None:
    """Label images from a few examples, and say which answers not to believe."""
    from core.data.file_kinds import own_kind
    from demo.commands.inputs import Inputs
    from demo.results_table import write_results

    chosen = {"model": model, "head": head, "feature": feature, "words": words, "device": device}
    chosen |= {"pages": pages, "window": window}
    options: dict[str, Any] = {name: value for name, value in chosen.items() if value}
    options |= {"side_matters": side_matters} if side_matters is not None else {}
    said = {"must_not_miss": must_not_miss, "sensitivity": sensitivity}
    cautions: dict[str, Any] = {name: value for name, value in said.items() if value is not None}
    cautions |= {"accept_shortcut": True} if accept_shortcut else {}
    layout = {"level": level, "table": table, "column": column}
    kind, taken = own_kind(examples), {path.resolve() for path in (examples, *(queries or ()))}
    for option, target in {"--out": out, "--save": save}.items():
        if target and target.resolve() in taken:
            raise InputError(f"{target} is one of the inputs or outputs. Choose another {option}.")
        taken |= {target.resolve()} if target else set()
    if include_base and not queries:
        raise InputError("With --include-base, name the images to classify.")
    if kind in ("project", "classifier") and (given := [k for k, v in layout.items() if v]):
        raise InputError(f"{examples.name} has its classes already, so --{given[0]} can't apply.")
    if kind == "project" and not queries and (pages or window):
        raise InputError("A project's images are read already: --pages and --window need files.")
    with ExitStack() as stack:
        advance, own = stack.enter_context(progress_bars()), list["Result"]()
        notes = list[str]()
        inputs = Inputs(advance, **layout, encoding=encoding, patient_pattern=patient_pattern)
        asked = stack.enter_context(inputs.unlabelled(queries or ()))
        if not asked and (queries or not (kind == "project" or save)):
            raise InputError("There are no images to classify. Name some files, folders or ZIPs.")
        if kind == "project":
            classifier, own, notes = _from_project(
                examples, options, cautions, patient_pattern, not queries, advance
            )
        elif kind == "classifier":
            classifier = _from_file(examples, options)
        else:
            classifier = _from_entries(
                stack.enter_context(inputs.labelled(examples)), options, inputs
            )
        if kind != "project":
            _caution(classifier, **cautions)
        if save:
            classifier.save(save)
        if queries or own or not save:
            results = own
            if not own:
                results, notes = _results(classifier, asked, include_base, inputs)
            counted = _counted(results, outcomes := Counter[Any]())
            write_results(counted, classifier.fitted.classes, out or sys.stdout, include_base)
            console.print(", ".join(f"{name}: {count}" for name, count in outcomes.most_common()))
    console.print(f"Self-check: {classifier.self_check().verdict}")
    for note in (*classifier_notes(classifier.fitted), *notes):
        report_note(note)


def _caution(classifier: Classifier, **given: Any) -> None:
    """A class is named as text, whatever its type in a saved classifier."""
    labels = {name_key(str(label)): label for label in classifier.fitted.classes}
    if name := given.get("must_not_miss"):
        given["must_not_miss"] = labels.get(name_key(name), name)
        if len(labels) == 1:
            raise InputError("--must-not-miss needs another class to be mistaken for.")
    vars(classifier).update(given)
    if classifier.fitted.cautions.must_not_miss is None and "sensitivity" in given:
        raise InputError("--sensitivity is for the class that --must-not-miss names.")


def _from_entries(entries: list[Entry], options: dict[str, Any], inputs: Inputs) -> Classifier:
    from core.arguments import ordered_classes
    from core.classifier import Classifier, views_for

    classifier = Classifier(**options)
    classes = ordered_classes([entry.label for entry in entries])
    described, labels = inputs.describe_labelled(classifier, entries, views_for(len(entries)))
    ordered_classes(labels, fewest=2 if len(classes) > 1 else 1)
    return classifier.fit([item.sample for item in described], labels)


def _from_file(path: Path, options: dict[str, Any]) -> Classifier:
    from core.classifier import Classifier

    _refuse_refitting(options)
    return Classifier.load(path, **options)


def _refuse_refitting(options: dict[str, Any]) -> None:
    if fixed := sorted(options.keys() & {"head", "feature", "words", "side_matters"}):
        option = fixed[0].replace("_", "-")
        raise InputError(f"A saved classifier is fitted already, so --{option} can't change it.")


def _from_project(
    path: Path,
    options: dict[str, Any],
    cautions: dict[str, Any],
    pattern: str | None,
    own_queries: bool,
    advance: Advance,
) -> tuple[Classifier, list[Result], list[str]]:
    from core.projects import edits
    from core.projects.portable import open_copy
    from core.projects.results import ProjectResults

    project = open_copy(path)
    if not project.contents.can_classify:
        raise InputError(f"{path.name} has no examples.")
    if project.contents.settings.classifier:
        _refuse_refitting(options)
    if pattern:
        edits.change_settings(project, patient_pattern=pattern)
    if not own_queries:
        edits.clear(project, "query")
    results = ProjectResults(project, **options)
    _follow(results.refit(project.contents), advance)
    _caution((fit := results.fit_now()).classifier, **cautions)
    _follow(results.catch_up(), advance)
    for message in (*results.notices, *project.damage()):
        report_note(str(message))
    rows = [row for row in results.rows(project.contents) if row.outcome]
    assert fit.batch is not None
    names = [project.contents.name_of(mark) for mark in fit.batch.marks]
    return fit.classifier, rows, batch_notes(fit.batch.survey, names)


def _follow(steps: Iterable[Step], advance: Advance) -> None:
    for step in steps:
        if step.total:
            advance(step.stage, step.done, step.total)


def _results(
    classifier: Classifier, entries: list[Entry], include_base: bool, inputs: Inputs
) -> tuple[list[Result], list[str]]:
    """And what there is to say about the batch."""
    from core.data.entry import with_series_joined
    from core.projects.rows import Result
    from core.surveying.survey import Member, survey_of

    by_slice = classifier.fitted.judges_slices
    entries = with_series_joined(entries) if by_slice else entries
    described = inputs.describe(classifier, entries, 1, whole_stacks=not by_slice)
    members, with_base = list[Member](), list[str | None]()
    for done, (entry, judged) in enumerate(
        zip(entries, classifier.judge(described), strict=True), 1
    ):
        if isinstance(judged, UnreadableError):
            report_skipped(UnreadableError(entry.name, judged.cause))
        else:
            members.append(Member(judged, entry.name))
            with_base.append(
                str(classifier.predict_with_base([entry])[0]) if include_base else None
            )
        inputs.advance("Classifying", done, len(entries))
    survey, names = survey_of(classifier.fitted, members), [member.name for member in members]
    results = [
        Result(name, answer, frames=answer.frames, label_with_base=label)
        for name, answer, label in zip(names, survey.predictions, with_base, strict=True)
    ]
    return results, batch_notes(survey, names)


def _counted(results: Iterable[Result], outcomes: Counter[Any]) -> Iterator[Result]:
    for result in results:
        outcomes[result.outcome] += 1
        yield result
    if not outcomes:
        raise InputError("There was no readable image to classify.")
