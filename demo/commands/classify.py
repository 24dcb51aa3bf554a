"""`fewsight classify`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.errors import InputError
from demo.commands.options import Device, Feature, Head, Model, PatientPattern, Weights, Words
from demo.commands.terminal import Advance, console, progress_bars, report_skipped

if TYPE_CHECKING:
    from core.classifier import FewShotClassifier
    from core.data.collection import Entry
    from demo.results_table import Result


def classify(
    examples: Annotated[
        Path,
        Argument(help="A folder or ZIP of class folders, a CSV of labels, or a .fewsight file."),
    ],
    queries: Annotated[
        list[Path] | None, Argument(help="Files, folders or ZIPs. A project can use its own.")
    ] = None,
    out: Annotated[Path | None, Option(help="The CSV to write. By default it is printed.")] = None,
    model: Model = None,
    head: Head = None,
    feature: Feature = None,
    words: Words = None,
    include_base: Annotated[
        bool, Option(help="Add a column that may name one of the checkpoint's base classes.")
    ] = False,
    patient_pattern: PatientPattern = None,
    device: Device = "auto",
    weights: Weights = None,
) -> None:
    """Label images from a few examples, and say which answers not to believe."""
    from core.data.collection import open_collection
    from core.projects.portable import is_project_file
    from demo.results_table import write_results

    chosen = {"model": model, "head": head, "feature": feature, "words": words, "device": device}
    options = {name: value for name, value in chosen.items() if value}
    from_project = is_project_file(examples)
    if out and out.resolve() in {path.resolve() for path in (examples, *(queries or ()))}:
        raise InputError(f"{out} is one of the inputs. Choose another --out.")
    if include_base and not queries:
        raise InputError("With --include-base, name the images to classify.")
    with ExitStack() as stack:
        asked = stack.enter_context(open_collection(*(queries or ()), labelled=False))
        for error in asked.skipped:
            report_skipped(error)
        if not asked.entries and (queries or not from_project):
            raise InputError("There are no images to classify. Name some files, folders or ZIPs.")
        advance = stack.enter_context(progress_bars())
        if from_project:
            classifier, own = _from_project(
                examples, options, patient_pattern, not queries, advance
            )
        else:
            classifier, own = (
                _from_collection(examples, options, patient_pattern, stack, advance),
                [],
            )
        results = own or _results(classifier, asked.entries, include_base, advance)
        outcomes: Counter[str] = Counter()
        write_results(
            _counted(results, outcomes), classifier.classes_, out or sys.stdout, include_base
        )
    console.print(", ".join(f"{outcome}: {count}" for outcome, count in outcomes.most_common()))
    console.print(f"Self-check: {classifier.self_check().verdict}")


def _from_collection(
    source: Path, options: dict[str, Any], pattern: str | None, stack: ExitStack, advance: Advance
) -> FewShotClassifier:
    from core.classifier import FewShotClassifier, views_for
    from core.data.collection import open_collection
    from core.teaching import ordered_classes
    from demo.commands.labelled import describe_readable

    collection = stack.enter_context(open_collection(source, patient_pattern=pattern))
    for error in collection.skipped:
        report_skipped(error)
    entries, classifier = collection.entries, FewShotClassifier(**options)
    ordered_classes([entry.label for entry in entries])
    described, labels = describe_readable(classifier, entries, views_for(len(entries)), advance)
    ordered_classes(labels)
    return classifier.fit([item.sample for item in described], labels)


def _from_project(
    path: Path, options: dict[str, Any], pattern: str | None, own_queries: bool, advance: Advance
) -> tuple[FewShotClassifier, list[Result]]:
    from core.projects.analysis import open_analysis
    from core.projects.edits import change_setup, remove_items
    from demo.results_table import project_results

    analysis = open_analysis(path, **options)
    if pattern:
        change_setup(analysis.project, patient_pattern=pattern)
    if not own_queries:
        remove_items(analysis.project, [item.id for item in analysis.queries if not item.reviewed])
    for step in analysis.catch_up():
        if step.total:
            advance(step.stage, step.done, step.total)
    if analysis.lesson is None:
        raise InputError(f"{path.name} needs examples of at least two classes.")
    for notice in analysis.take_notices():
        console.print(notice)
    return analysis.lesson.classifier, project_results(analysis) if own_queries else []


def _results(
    classifier: FewShotClassifier, entries: list[Entry], include_base: bool, advance: Advance
) -> Iterator[Result]:
    from core.prediction import Prediction
    from demo.results_table import Result

    for done, (entry, answer) in enumerate(
        zip(entries, classifier.stream(entries), strict=True), 1
    ):
        if isinstance(answer, Prediction):
            with_base = str(classifier.predict_with_base([entry])[0]) if include_base else None
            yield Result(entry.name, answer, label_with_base=with_base)
        else:
            report_skipped(answer)
        advance("Classifying", done, len(entries))


def _counted(results: Iterator[Result] | list[Result], outcomes: Counter[str]) -> Iterator[Result]:
    for result in results:
        outcomes[result.person_label or result.prediction.outcome] += 1
        yield result
    if not outcomes:
        raise InputError("There was no readable image to classify.")
