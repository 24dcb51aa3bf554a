"""Where a sheet has its headings, and which of its columns names the images."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from core.collections.file_index import FileIndex, Fit, Match
from core.collections.headings import Role, role_of
from core.collections.kinds import IMAGE_SUFFIX
from core.collections.sheets import Sheet
from core.data.names import tidy
from core.errors import InputError

_TITLE_ROWS = 30
_SAMPLED_ROWS = 300


@dataclass(frozen=True)
class Layout:
    headings: list[str]  # distinct; "column 2" where there is none
    has_headings: bool
    rows: dict[int, list[str]]  # below the headings, by the number that a spreadsheet shows
    file_column: int
    matches: dict[str, Match]  # by the file column's cell


def find_layout(sheet: Sheet, index: FileIndex) -> Layout | None:
    """None if no column names any image."""
    columns = list(zip_longest(*sheet.rows, fillvalue=""))
    found = {
        number: matches
        for number, cells in enumerate(columns)
        if (matches := {c: m for c in set(cells) if c and (m := index.find(c, sheet.name))})
    }
    if not found:
        return None
    fullest = max(found, key=lambda number: _reach(found[number]))
    start = _first_row(sheet.rows, fullest, found[fullest])
    written = sheet.rows[start - 1] if start else [""] * len(columns)
    headings = _distinct(written)
    file_column = _file_column(found, [cells[start:] for cells in columns], headings)
    if file_column is None:
        return None
    rows = {
        number: row if len(row) >= len(headings) else row + [""] * (len(headings) - len(row))
        for number, row in enumerate(sheet.rows[start:], start + 1)
        if row != written and len(row) > file_column and row[file_column]
    }
    return Layout(headings, start > 0, rows, file_column, found[file_column])


def _reach(matches: dict[str, Match]) -> tuple[bool, int]:
    """Whether a column names files with their extensions, and how many names it has."""
    return any(map(IMAGE_SUFFIX.search, matches)), len(matches)


def _first_row(rows: list[list[str]], file_column: int, matches: dict[str, Match]) -> int:
    """The index of the row below the headings, or 0 if there are none."""
    sample = {tuple(row) for row in rows[:_SAMPLED_ROWS]}
    uses = Counter(place for row in sample for place in enumerate(row))
    best, start = (0, 0), 0
    for number, row in enumerate(rows[:_TITLE_ROWS], 1):
        cell = row[file_column] if file_column < len(row) else ""
        if role_of(cell) is not Role.FILE and (cell in matches or IMAGE_SUFFIX.search(cell)):
            break
        if re.search(r"\d\d", cell) and not cell.casefold().endswith("id"):
            continue  # a title with a date, or the row of a missing image
        # Unlike values, headings don't come again further down.
        fresh = [text for n, text in enumerate(row) if text and uses[n, text] == 1]
        known = sum(role_of(text) not in (None, Role.BACKGROUND) for text in fresh)
        if fresh and (score := (len(fresh) + known, known)) >= best:
            best, start = score, number
    return start


def _distinct(written: list[str]) -> list[str]:
    headings: dict[str, None] = {}
    for number, heading in enumerate(map(tidy, written), 1):
        if heading in headings:
            heading = f"{heading} {number}"
        headings[heading or f"column {number}"] = None
    return list(headings)


def _file_column(
    found: dict[int, dict[str, Match]], columns: list[tuple[str, ...]], headings: list[str]
) -> int | None:
    """Grades and row numbers can fit files called 1.png by chance, so fitting isn't enough."""
    roles = dict(enumerate(map(role_of, headings)))
    has_file_names = any(IMAGE_SUFFIX.search(c) for cells in columns for c in cells[:_TITLE_ROWS])
    ranks = {}
    for number, matches in found.items():
        has_extensions, count = _reach(matches)
        is_headed = roles.get(number) is Role.FILE
        by_chance = all(map(str.isdecimal, matches)) and not is_headed
        is_counter = by_chance and _counts_up(columns[number])
        if (by_chance and has_file_names) or (is_counter and Role.FILE in roles.values()):
            continue
        names_files = any(match.fit > Fit.FOLDER for match in matches.values())
        is_label = roles.get(number) is Role.LABEL
        if is_label and names_files:
            continue
        most = 2 * count > max(map(len, found.values()))
        ranks[number] = has_extensions, not is_label, names_files, most, is_headed, not is_counter
    best = [number for number, rank in ranks.items() if rank == max(ranks.values())]
    best.sort(key=lambda number: -len(found[number]))
    for other in best[1:]:
        if roles.get(other) is not Role.FILE and _disagree(best[0], other, found, columns):
            raise InputError("more than one of its columns names images; call the right one file")
    return best[0] if best else None


def _counts_up(cells: tuple[str, ...]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return all(after == before + 1 for before, after in pairwise(numbers))


def _disagree(
    one: int, other: int, found: dict[int, dict[str, Match]], columns: list[tuple[str, ...]]
) -> bool:
    if len(found[other]) < len(found[one]):
        return False
    pairs = zip(columns[one], columns[other], strict=True)
    both = ((found[one].get(a), found[other].get(b)) for a, b in pairs)
    return any(
        a and b and len(a.places) == len(b.places) == 1 and a.places != b.places for a, b in both
    )
