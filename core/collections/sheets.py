"""Delimited text and workbooks as rows of text."""

import csv
import io
import zipfile
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from core.collections.archives import check_expansion, is_archive
from core.collections.encodings import as_unicode
from core.collections.kinds import NESTED_TEXT, UNREAD_TABLES, WORKBOOKS
from core.data.limits import MAX_TABLE_BYTES, check_limit
from core.errors import InputError, LimitError

_SAMPLED_LINES = 200


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[str]]
    is_unicode: bool = True
    separator: str = ""


def read_sheets(path: Path, name: str, encoding: str) -> list[Sheet]:
    """Raises an InputError that says why a file can't be read, without naming it."""
    try:
        check_limit(path.stat().st_size, MAX_TABLE_BYTES, "bytes")
        if name.lower().endswith(UNREAD_TABLES):
            raise InputError("this kind of table can't be read; save it as CSV")
        if name.lower().endswith(WORKBOOKS):
            return _workbook(path, name)
        data = path.read_bytes()
        text = as_unicode(data)
        return [_delimited(name, text or data.decode(encoding, "replace"), text is not None)]
    except (OSError, csv.Error, LimitError) as error:
        raise InputError(f"it can't be read as a table: {error}") from error


def _delimited(name: str, text: str, is_unicode: bool) -> Sheet:
    if name.lower().endswith(NESTED_TEXT):
        # Not read as a table: its strings only serve to tell whether it is about the images.
        strings = text.replace("<", '"').replace(">", '"').replace("\\/", "/").split('"')
        return Sheet(name, [[string] for string in dict.fromkeys(strings)])
    lines = io.StringIO(text, newline=None).readlines()
    separator = max("\t;,|", key=lambda candidate: _regularity(lines, candidate))
    if name.lower().endswith(".txt") and not _regularity(lines, separator)[0]:
        separator = " "
    *rows, end = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True)
    if end:
        raise csv.Error(f"a quotation mark in row {len(rows) + 1} is never closed")
    return Sheet(name, [[cell.strip() for cell in row] for row in rows], is_unicode, separator)


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """How many lines the separator splits, and how many of those into the same number of cells."""
    rows = csv.reader(islice(lines, _SAMPLED_LINES), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.total(), max(widths.values(), default=0)


def _workbook(path: Path, name: str) -> list[Sheet]:
    try:
        if is_archive(path):
            with zipfile.ZipFile(path) as archive:
                check_expansion(archive)
        has_merges = not name.lower().endswith(".ods")  # the reader can't tell them there
        data = io.BytesIO(path.read_bytes())  # an upload's path has no extension to go by
        with CalamineWorkbook.from_filelike(data) as book:
            sheets = {
                sheet.name: _cells(
                    book.get_sheet_by_name(sheet.name, load_merged_cells=has_merges), has_merges
                )
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            }
    except LimitError:
        raise
    except Exception as error:  # each format fails in its own way
        raise InputError("the workbook is damaged, or needs a password") from error
    filled = {title: rows for title, rows in sheets.items() if rows}
    if len(filled) < 2:
        return [Sheet(name, next(iter(filled.values()), []))]
    return [Sheet(f"{name}:{title}", rows) for title, rows in filled.items()]


def _cells(sheet: CalamineSheet, has_merges: bool) -> list[list[str]]:
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    merged = sheet.merged_cell_ranges if has_merges else []
    for (top, column), (bottom, _) in merged:  # one patient or label beside several files
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
