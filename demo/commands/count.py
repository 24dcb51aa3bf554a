"""`fewsight count`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from core.errors import InputError
from demo.commands.options import Device, Encoding, Pages, PatientPattern, Weights, Window
from demo.commands.targets import check_targets
from demo.commands.terminal import console, progress_bars, report_note


def count(
    source: Annotated[
        Path,
        Argument(
            help="A .fewsight file, a saved classifier, or a CSV or COCO file of boxes with its "
            "images beside it."
        ),
    ],
    fields: Annotated[
        list[Path] | None, Argument(help="Files, folders or ZIPs. By default, the source's own.")
    ] = None,
    out: Annotated[Path | None, Option(help="A CSV to write, with a row for each object.")] = None,
    overlays: Annotated[Path | None, Option(help="A folder for the fields, outlined.")] = None,
    geojson: Annotated[Path | None, Option(help="A folder for files that QuPath opens.")] = None,
    save: Annotated[
        Path | None, Option(help="Save the finder, without images or names, to this file.")
    ] = None,
    complete: Annotated[
        bool, Option("--complete", help="The table boxes every object in the images that it names.")
    ] = False,
    encoding: Encoding = None,
    pages: Pages = None,
    window: Window = None,
    patient_pattern: PatientPattern = None,
    device: Device = "auto",
    weights: Weights = None,
) -> None:
    """Find and count the objects in microscope fields, from boxes round a few of them."""
    from core.data.file_kinds import own_kind
    from demo.commands import counting
    from demo.commands.inputs import Inputs
    from demo.results_table import write_counts
    from demo.wording import counts_words

    if not source.is_file():
        raise InputError(f"There is no file called {source}.")
    kind, folders = own_kind(source), {"--overlays": overlays, "--geojson": geojson}
    searched = fields or ([] if kind else [source.parent])
    check_targets([source, *searched], {"--out": out, "--save": save}, folders)
    if complete and kind:
        raise InputError("--complete is for a table of boxes.")
    if kind == "classifier" and not fields:
        raise InputError("There are no fields to search. Name some files, folders or ZIPs.")
    options: dict[str, Any] = {"device": device}
    options |= {name: value for name, value in (("pages", pages), ("window", window)) if value}
    with ExitStack() as stack:
        advance = stack.enter_context(progress_bars())
        inputs = Inputs(advance, encoding=encoding, patient_pattern=patient_pattern)
        if kind == "project":
            finder, found = counting.from_project(source, options, not fields, inputs)
        elif kind == "classifier":
            finder = counting.ObjectFinder.load(source, **options)
        else:
            finder = counting.from_table(source, options, complete, inputs)
        if save:
            finder.save(save)
        if searched:
            entries = stack.enter_context(inputs.unlabelled(searched))
            found = counting.search(finder, entries, inputs)
        rows, census = counting.deliver(
            found, finder.classes, patient_pattern, out, overlays, geojson
        )
    write_counts(rows, census, sys.stdout)
    console.print(f"Objects: {len(rows):,}. Fields: {len(census.fields):,}.")
    report_note(str(finder.self_check()))
    if len(finder.classes) > 1:
        console.print(f"Self-check: {finder.classifier.self_check().verdict}")
        state = "checked" if census.total.checked else "unchecked"
        report_note(f"The shares are {state}. {counts_words(census)}")
