"""The CSVs of results and of counts, the same from the page and from the command line."""

import csv
import itertools
import re
import shutil
import tempfile
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from core.data.atomic import replacing
from core.prediction import DOUBTS, Outcome, slice_ranges
from core.projects.rows import Result

if TYPE_CHECKING:
    from core.counting.census import Census, Tally

_COLUMNS = ("file", "label", "confidence", "outcome", "unsure", "unfamiliar", "person_label",
            "is_example", "frames", "slices", "reason", "rare", "case")  # fmt: skip
_SIDES = ("left", "top", "right", "bottom")
_COUNT_COLUMNS = ("by", "group", "total", "outcome", "count", "share", "low", "high", "checked",
                  "labelled", "first_file")  # fmt: skip


def write_results(
    results: Iterable[Result],
    classes: Sequence[Hashable],
    out: Path | TextIO,
    with_base: bool = False,
    with_boxes: bool = False,
) -> None:
    header = [
        *_COLUMNS,
        *["label_with_base"] * with_base,
        *_SIDES * with_boxes,
        *(f"p({label})" for label in classes),
    ]
    _write(itertools.chain([header], (_row(result, classes, with_base) for result in results)), out)


def write_counts(results: Sequence[Result], census: Census, out: Path | TextIO) -> None:
    """A row for each outcome: in all, then in each case, folder and field."""
    rows = [list(_COUNT_COLUMNS)]
    whole: dict[Hashable, Tally] = {"": census.total}
    groups = {
        "all": whole,
        "case": census.by_case,
        "folder": census.by_folder,
        "field": census.by_field,
    }
    for by, tallies in groups.items():
        for name, tally in tallies.items():
            before = [by, str(name or ""), str(tally.size)]
            first = results[tally.images[0]].name if tally.images and by != "all" else ""
            after = [str(tally.checked).lower(), str(tally.labelled), first]
            for label, share in tally.shares.items():
                figures = (
                    f"{value:.4f}" * bool(tally.size) for value in (share.estimate, *share.interval)
                )
                outcome = Outcome("class", str(label))
                rows.append([*before, str(outcome), str(share.count), *figures, *after])
            for doubt, count in zip(DOUBTS, (tally.unsure, tally.unfamiliar), strict=True):
                rows.append([*before, str(doubt), str(count), "", "", "", *after])
    _write(rows, out)


def _write(rows: Iterable[Sequence[str]], out: Path | TextIO) -> None:
    """A file appears only once it is complete."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="") as table:
        writer, plain = csv.writer(table, lineterminator="\n"), True
        for row in rows:
            writer.writerow(map(_as_text, row))
            plain = plain and "".join(row).isascii()
        table.seek(0)
        if not isinstance(out, Path):
            shutil.copyfileobj(table, out)
            return
        # Excel needs a byte-order mark to show other alphabets; many programs trip over one.
        with (
            replacing(out) as draft,
            draft.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file,
        ):
            shutil.copyfileobj(table, file)


def _row(result: Result, classes: Sequence[Hashable], with_base: bool) -> list[str]:
    """The model's columns are empty for an image that was labelled before it had answered."""
    answer = result.prediction
    shares = answer.probabilities if answer else {}
    return [
        result.name,
        str(answer.label) if answer else "",
        f"{answer.confidence:.4f}" if answer else "",
        str(result.outcome or ""),
        str(answer.unsure).lower() if answer else "",
        str(answer.unfamiliar).lower() if answer else "",
        result.person_label or "",
        str(answer.is_example).lower() if answer else "",
        str(result.frames),
        _slices(answer.slices) if answer else "",
        answer.reason if answer else "",
        str(answer.rare).lower() if answer else "",
        result.case or "",
        *[result.label_with_base or ""] * with_base,
        *map(str, result.box or ()),
        *(f"{shares[label]:.4f}" if shares else "" for label in classes),
    ]


def _slices(numbers: Sequence[int]) -> str:
    """It starts with a word, or a spreadsheet would take "3, 12" for a date or a number."""
    return f"slice{'s' * (len(numbers) > 1)} {slice_ranges(numbers)}" if numbers else ""


def _as_text(cell: str) -> str:
    """An apostrophe stops a spreadsheet from running a name as a formula.

    Where Excel splits at semicolons, a formula can start in the middle of a name too.
    """
    cell = cell.replace("\r", " ")
    return (
        cell
        if re.fullmatch(r"-\d+", cell)
        else re.sub(r'(^|[;\t\n])(?=[\s"]*[=+\-@])', r"\1'", cell)
    )
