"""`fewsight classify`."""

import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.errors import InputError
from demo.commands.notes import classifier_notes, counts_note
from demo.commands.options import (
    AcceptShortcut,
    Column,
    Device,
    Encoding,
    Feature,
    Head,
    Level,
    Models,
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
from demo.commands.targets import check_targets
from demo.commands.terminal import Advance, console, progress_bars, report_note

if TYPE_CHECKING:
    from demo.commands.answers import Answers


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
    summary: Annotated[
        bool, Option("--summary", help="Print each class's share: in all, per case and per folder.")
    ] = False,
    checked: Annotated[
        Path | None,
        Option(
            help="Class folders, or a table, with your labels for the images that it asked for."
        ),
    ] = None,
    sort_into: Annotated[
        Path | None, Option(help="Copy the images into a folder for each class, in this folder.")
    ] = None,
    model: Models = None,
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
    from demo.commands.answers import answers_for, checked_labels
    from demo.commands.inputs import Inputs
    from demo.commands.sources import caution, from_entries, from_file, from_project

    if len(model or ()) > 1:
        raise InputError("classify takes one --model. To compare several, use evaluate.")
    chosen = {
        "model": model and model[0],
        "head": head,
        "feature": feature,
        "words": words,
        "device": device,
    }
    chosen |= {"pages": pages, "window": window}
    options: dict[str, Any] = {name: value for name, value in chosen.items() if value}
    options |= {"side_matters": side_matters} if side_matters is not None else {}
    said = {"must_not_miss": must_not_miss, "sensitivity": sensitivity}
    cautions: dict[str, Any] = {name: value for name, value in said.items() if value is not None}
    cautions |= {"accept_shortcut": True} if accept_shortcut else {}
    layout = {"level": level, "table": table, "column": column}
    kind, sources = own_kind(examples), [examples, *(queries or ()), *filter(None, [checked])]
    check_targets(sources, {"--out": out, "--save": save}, {"--sort-into": sort_into})
    if checked and not queries:
        raise InputError(
            "With --checked, name the images to classify. A project has its own checks."
        )
    if include_base and not queries:
        raise InputError("With --include-base, name the images to classify.")
    if kind in ("project", "classifier") and (given := [k for k, v in layout.items() if v]):
        raise InputError(f"{examples.name} has its classes already, so --{given[0]} can't apply.")
    if kind == "project" and not queries and (pages or window):
        raise InputError("A project's images are read already: --pages and --window need files.")
    with ExitStack() as stack:
        advance, answers, notes = stack.enter_context(progress_bars()), None, list[str]()
        inputs = Inputs(advance, **layout, encoding=encoding, patient_pattern=patient_pattern)
        asked = stack.enter_context(inputs.unlabelled(queries or ()))
        if not asked and (queries or not (kind == "project" or save)):
            raise InputError("There are no images to classify. Name some files, folders or ZIPs.")
        if kind == "project":
            classifier, answers = from_project(
                examples, options, cautions, patient_pattern, not queries, advance
            )
        elif kind == "classifier":
            classifier = from_file(examples, options)
        else:
            classifier = from_entries(
                stack.enter_context(inputs.labelled(examples)), options, inputs
            )
        if kind != "project":
            caution(classifier, **cautions)
        if save:
            classifier.save(save)
        if queries or not (answers and answers.rows):
            with inputs.checks(checked) as entries:
                labels = checked_labels(classifier, entries)
            answers = answers_for(classifier, asked, labels, include_base, inputs)
        if answers.rows or queries or summary or sort_into or not save:
            notes = _deliver(answers, classifier.fitted.classes, out, summary, include_base)
        if sort_into:
            _sort(answers, sort_into, advance)
    console.print(f"Self-check: {classifier.self_check().verdict}")
    for note in (*classifier_notes(classifier.fitted), *notes):
        report_note(note)


def _deliver(
    answers: Answers, classes: Sequence[Hashable], out: Path | None, summary: bool, with_base: bool
) -> list[str]:
    """Gives what there is to say."""
    from core.projects.rows import census_of
    from demo.results_table import write_counts, write_results

    if not (rows := answers.rows):
        raise InputError("There was no readable image to classify.")
    if out or not summary:
        write_results(rows, classes, out or sys.stdout, with_base)
    outcomes = Counter(row.outcome for row in rows).most_common()
    console.print(", ".join(f"{name}: {count}" for name, count in outcomes))
    if not summary:
        return answers.notes
    write_counts(rows, census := census_of(rows, classes), sys.stdout)
    return [*answers.notes, counts_note(census, [row.name for row in rows])]


def _sort(answers: Answers, folder: Path, advance: Advance) -> None:
    from demo.sorting import copy_into

    files = list(answers.files())
    for done, _ in enumerate(copy_into(folder, files), 1):
        advance("Sorting", done, len(files))
