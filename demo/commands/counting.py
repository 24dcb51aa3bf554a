"""For `count`: its finder, and its fields one at a time, so that no pixels pile up."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from core.collections.box_tables import fitting, read_boxes
from core.counting.census import Census
from core.data.atomic import replacing
from core.data.cutting import in_pixels, in_shares
from core.data.entry import Entry
from core.errors import InputError, UnreadableError
from core.finding.field import Field
from core.finding.finder import ObjectFinder
from core.identity.cases import case_names
from core.projects.rows import Result, census_of
from demo.commands.inputs import Inputs
from demo.commands.sources import follow, opened_project
from demo.commands.terminal import report_note, report_skipped
from demo.field_exports import FoundField, field_files, fields_of
from demo.page.parts import class_colour
from demo.results_table import write_results


def from_table(path: Path, options: dict[str, Any], complete: bool, inputs: Inputs) -> ObjectFinder:
    if (table := read_boxes(path, path.name)) is None:
        raise InputError(
            f"{path.name} has no boxes. A table needs the columns file, class, left, top, right "
            "and bottom, in pixels."
        )
    finder = ObjectFinder(**options)
    with inputs.unlabelled([path.parent]) as entries:
        named = {entry.name: entry for entry in entries}
        boxes, missing = table.on(named)
        for error in missing:
            report_skipped(error)
        samples = {name: finder.read(named[name]).sample for name in boxes}
        marks = [fitting(boxes[name], name, sample.size) for name, sample in samples.items()]
        if not marks:
            raise InputError(f"{path.name} has no usable box on an image in its folder.")
        inputs.advance("Learning from the boxes", 0, 1)
        finder.fit(samples.values(), marks, checked=range(len(marks)) if complete else ())
        inputs.advance("Learning from the boxes", 1, 1)
    return finder


def from_project(
    path: Path, options: dict[str, Any], own_fields: bool, inputs: Inputs
) -> tuple[ObjectFinder, Iterable[FoundField]]:
    results = opened_project(path, options, inputs.patient_pattern)
    project = results.project
    if not project.contents.finds_objects:
        raise InputError(f"{path.name} classifies whole images. Use classify for it.")
    follow(results.catch_up() if own_fields else results.refit(project.contents), inputs.advance)
    finder = ObjectFinder.of(results.search.locator(project.contents), results.fit_now().classifier)
    for message in (*results.notices, *project.damage()):
        report_note(str(message))
    contents = project.contents
    rows = [row for row in results.rows(contents) if row.outcome]
    return finder, fields_of(project, contents, rows)


def search(finder: ObjectFinder, entries: Sequence[Entry], inputs: Inputs) -> Iterator[FoundField]:
    for done, entry in enumerate(entries, 1):
        try:
            field: Field = finder.read(entry)
            found, size = finder.find(field.sample), field.sample.size
        except (UnreadableError, InputError) as error:
            cause = error.cause if isinstance(error, UnreadableError) else str(error).rstrip(".")
            report_skipped(UnreadableError(entry.name, cause))
            continue
        rows = [
            Result(
                entry.name,
                None if one.marked else replace(one.prediction, neighbours=()),
                str(one.label) if one.marked else None,
                box=in_pixels(in_shares(one.box, size), size),
            )
            for one in sorted(found, key=lambda one: one.box[1::-1])
        ]
        yield FoundField(entry.name, field.sample, rows)
        inputs.advance("Finding objects, in fields", done, len(entries))


def deliver(
    fields: Iterable[FoundField],
    classes: Sequence[Hashable],
    pattern: str | None,
    out: Path | None,
    overlays: Path | None,
    geojson: Path | None,
) -> tuple[list[Result], Census]:
    colours = {str(label): class_colour(number) for number, label in enumerate(classes)}
    folders = {kind: folder for kind, folder in (("jpg", overlays), ("geojson", geojson)) if folder}
    rows, ids = defaultdict[str, list[Result]](list), dict[str, frozenset[str]]()
    known: dict[str, str | None] = {}

    def noted() -> Iterator[FoundField]:
        for field in fields:
            rows[field.name] += field.rows
            ids[field.name], known[field.name] = field.sample.case_ids, field.case
            yield field

    for kind, name, content in field_files(noted(), colours, folders):
        with replacing(folders[kind] / name) as draft:
            draft.write_bytes(content)
    if not ids:
        raise InputError("There was no readable field to search.")
    named = case_names(list(ids.values()), list(ids), pattern)
    cases = {name: known[name] or case for name, case in zip(ids, named, strict=True)}
    every = [replace(r, case=cases[name]) for name, own in rows.items() for r in own]
    if out:
        write_results(every, classes, out, with_boxes=True)
    return every, census_of(every, classes, cases)
