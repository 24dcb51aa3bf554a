"""The results CSV, the same from the page and from the command line."""

import csv
import itertools
import re
import shutil
import tempfile
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from core.data.atomic import replacing
from core.prediction import Prediction
from core.projects.analysis import Analysis
from core.projects.records import Item

_COLUMNS = ("file", "label", "confidence", "outcome", "unsure", "unfamiliar", "person_label",
            "is_example", "frames")  # fmt: skip


@dataclass(frozen=True)
class Result:
    name: str
    prediction: Prediction
    person_label: str | None = None
    label_with_base: str | None = None
    item: Item | None = None


def project_results(analysis: Analysis) -> list[Result]:
    """A reviewed image keeps what the model said before it was taught the answer."""
    answers = analysis.results()
    return [
        Result(
            item.name,
            _as_reviewed(item) if item.reviewed else answers[item.id],
            item.label,
            item=item,
        )
        for item in analysis.queries
        if item.reviewed or item.id in answers
    ]


def _as_reviewed(item: Item) -> Prediction:
    label, confidence = item.model_label or "", item.model_confidence or 0.0
    return Prediction(
        label, confidence, {}, (), item.model_unsure, item.model_unfamiliar, True, item.frames
    )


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
    answer = result.prediction
    return [
        result.name,
        str(answer.label),
        f"{answer.confidence:.4f}" if answer.label else "",  # reviewed before there was a model
        answer.outcome,
        str(answer.unsure).lower(),
        str(answer.unfamiliar).lower(),
        result.person_label or "",
        str(answer.is_example).lower(),
        str(answer.frames),
        *[result.label_with_base or ""] * with_base,
        *(f"{answer.probabilities[c]:.4f}" if answer.probabilities else "" for c in classes),
    ]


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


def doubtful_first(results: Iterable[Result]) -> list[Result]:
    """The unfamiliar, then by rising confidence; those already reviewed go last."""
    return sorted(
        results,
        key=lambda r: (bool(r.person_label), not r.prediction.unfamiliar, r.prediction.confidence),
    )
