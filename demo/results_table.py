"""The results CSV, the same from the page and from the command line."""

import csv
import itertools
import re
import shutil
import tempfile
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import TextIO

from core.data.atomic import replacing
from core.prediction import slice_ranges
from core.projects.rows import Result

_COLUMNS = ("file", "label", "confidence", "outcome", "unsure", "unfamiliar", "person_label",
            "is_example", "frames", "slices", "reason", "rare")  # fmt: skip


def write_results(
    results: Iterable[Result],
    classes: Sequence[Hashable],
    out: Path | TextIO,
    with_base: bool = False,
) -> None:
    """A file appears only once it is complete."""
    header = [*_COLUMNS, *["label_with_base"] * with_base, *(f"p({label})" for label in classes)]
    rows = itertools.chain([header], (_row(result, classes, with_base) for result in results))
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
        *[result.label_with_base or ""] * with_base,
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
