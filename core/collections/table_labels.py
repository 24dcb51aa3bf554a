"""Giving images the labels, ids and splits that tables state."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from core.collections.choices import Report
from core.collections.label_columns import UNCERTAIN, Findings
from core.collections.label_table import LabelTable
from core.data.entry import Entry
from core.data.names import name_key, tidy
from core.identity.case_ids import case_ids


class Source(NamedTuple):
    table: LabelTable
    heading: str


def verdict(rows: Sequence[Findings]) -> tuple[str | None, str]:
    """The one label in an image's rows, or else what they give it."""
    findings = dict.fromkeys(finding for row in rows for finding in row)
    if UNCERTAIN in findings:
        return None, "an uncertain finding"
    if any(len(row) > 1 for row in rows):
        return None, "several findings"
    if len(findings) > 1 and len(set(map(name_key, findings))) > 1:
        return None, "more than one label"
    return next(iter(findings), None), "no label"


def labels_of(sources: Sequence[Source]) -> dict[str, str]:
    """By the image's name."""
    labels = ((image, verdict(rows)[0]) for image, rows in _rows_by_image(sources).items())
    return {image: label for image, label in labels if label}


def label_by_tables(images: list[Entry], sources: list[Source], report: Report) -> list[Entry]:
    for table, _ in sources:
        report.skipped += table.stray_rows
    rows, labelled = _rows_by_image(sources), []
    for image in images:
        label, instead = verdict(rows[image.name])
        if label:
            labelled.append(replace(image, label=label))
        else:
            report.skip(image.name, f"the table gives it {instead}")
    return labelled


def with_ids(entries: list[Entry], tables: Iterable[LabelTable]) -> list[Entry]:
    """From every table, since ids often come in one of their own."""
    stated: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for table in tables:
        for kind, cells in table.ids:
            for image, rows in table.rows_of.items():
                stated[image].update({(kind, tidy(cells[row])): None for row in rows})
    found = []
    for entry in entries:
        ids = [pair for pair in stated.get(entry.name, ()) if case_ids(pair[1])]
        patient = next((value for kind, value in ids if kind == "patient"), None)
        others = tuple(pair for pair in ids if pair != ("patient", patient))
        found.append(replace(entry, patient=patient, other_ids=others) if ids else entry)
    return found


def stated_splits(tables: Iterable[LabelTable]) -> dict[str, str]:
    """By the image's name. An image that tables put in two splits is in neither."""
    stated: dict[str, set[str]] = defaultdict(set)
    for table in tables:
        for image, rows in table.rows_of.items():
            stated[image].update(filter(None, (table.splits[row] for row in rows)))
    return {image: splits.pop() for image, splits in stated.items() if len(splits) == 1}


def _rows_by_image(sources: Sequence[Source]) -> dict[str, list[Findings]]:
    rows: dict[str, list[Findings]] = defaultdict(list)
    for table, heading in sources:
        for image in table.rows_of:
            rows[image] += table.findings(image, heading)
    return rows
