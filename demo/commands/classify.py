"""`fewsight classify`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.errors import InputError, UnreadableError
from demo.commands.options import (
    Column,
    Device,
    Encoding,
    Feature,
    Head,
    Level,
    Model,
    Pages,
    PatientPattern,
    Table,
    Weights,
    Window,
    Words,
)
from demo.commands.terminal import Advance, console, progress_bars, report_note, report_skipped

if TYPE_CHECKING:
    from core.classifier import Classifier
    from core.data.entry import Entry
    from core.projects.results import Result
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
    options = {name: value for name, value in chosen.items() if value}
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
        inputs = Inputs(advance, **layout, encoding=encoding, patient_pattern=patient_pattern)
        asked = stack.enter_context(inputs.unlabelled(queries or ()))
        if not asked and (queries or not (kind == "project" or save)):
            raise InputError("There are no images to classify. Name some files, folders or ZIPs.")
        if kind == "project":
            classifier, own = _from_project(
                examples, options, patient_pattern, not queries, advance
            )
        elif kind == "classifier":
            classifier = _from_file(examples, options)
        else:
            classifier = _from_entries(
                stack.enter_context(inputs.labelled(examples)), options, inputs
            )
        if save:
            classifier.save(save)
        if queries or own or not save:
            results = own or _results(classifier, asked, include_base, inputs)
            counted = _counted(results, outcomes := Counter[Any]())
            write_results(counted, classifier.fitted.classes, out or sys.stdout, include_base)
            console.print(", ".join(f"{name}: {count}" for name, count in outcomes.most_common()))
    console.print(f"Self-check: {classifier.self_check().verdict}")


def _from_entries(entries: list[Entry], options: dict[str, Any], inputs: Inputs) -> Classifier:
    from core.arguments import ordered_classes
    from core.classifier import Classifier, views_for

    classifier = Classifier(**options)
    ordered_classes([entry.label for entry in entries])
    described, labels = inputs.describe_labelled(classifier, entries, views_for(len(entries)))
    ordered_classes(labels)
    return classifier.fit([item.sample for item in described], labels)


def _from_file(path: Path, options: dict[str, Any]) -> Classifier:
    from core.classifier import Classifier

    if fixed := sorted(options.keys() & {"head", "feature", "words"}):
        raise InputError(f"A saved classifier is fitted already, so --{fixed[0]} can't change it.")
    return Classifier.load(path, **options)


def _from_project(
    path: Path, options: dict[str, Any], pattern: str | None, own_queries: bool, advance: Advance
) -> tuple[Classifier, list[Result]]:
    from core.projects import edits
    from core.projects.portable import open_copy
    from core.projects.results import ProjectResults

    project = open_copy(path)
    if not project.contents.can_classify:
        raise InputError(f"{path.name} needs examples of at least two classes.")
    if pattern:
        edits.change_settings(project, patient_pattern=pattern)
    if not own_queries:
        edits.clear(project, "query")
    results = ProjectResults(project, **options)
    for step in results.catch_up():
        if step.total:
            advance(step.stage, step.done, step.total)
    for message in (*results.notices, *project.damage()):
        report_note(str(message))
    rows = [row for row in results.rows(project.contents) if row.outcome]
    return results.fit_now().classifier, rows


def _results(
    classifier: Classifier, entries: list[Entry], include_base: bool, inputs: Inputs
) -> Iterator[Result]:
    from core.data.entry import with_series_joined
    from core.prediction import Prediction
    from core.projects.results import Result

    by_slice = classifier.fitted.judges_slices
    entries = with_series_joined(entries) if by_slice else entries
    described = inputs.describe(classifier, entries, 1, whole_stacks=not by_slice)
    answers = zip(entries, classifier.answers(described), strict=True)
    for done, (entry, answer) in enumerate(answers, 1):
        if isinstance(answer, Prediction):
            with_base = str(classifier.predict_with_base([entry])[0]) if include_base else None
            yield Result(entry.name, answer, frames=answer.frames, label_with_base=with_base)
        else:
            report_skipped(UnreadableError(entry.name, answer.cause))
        inputs.advance("Classifying", done, len(entries))


def _counted(results: Iterable[Result], outcomes: Counter[Any]) -> Iterator[Result]:
    for result in results:
        outcomes[result.outcome] += 1
        yield result
    if not outcomes:
        raise InputError("There was no readable image to classify.")
