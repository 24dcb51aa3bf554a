"""What one table says about the images, or why it says nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from core.collections.file_index import FileIndex, Fit
from core.collections.headings import Role, role_of
from core.collections.id_columns import grouping_ids, holds_ids
from core.collections.kinds import IMAGE_SUFFIX, NESTED_TEXT
from core.collections.label_columns import LabelColumn, Standing, label_columns
from core.collections.sheets import Sheet
from core.collections.splits import split_in_folders
from core.collections.table_layout import Layout, find_layout
from core.collections.wording import split_of
from core.data.names import tidy
from core.errors import InputError, UnreadableError

_RESULT_HEADINGS = {"outcome", "person_label"}
_SUBMISSION = re.compile(r"submission|submit", re.IGNORECASE)


@dataclass(frozen=True)
class LabelTable:
    name: str
    problem: str = ""  # why it isn't understood
    aside: str = ""  # why, though understood, it is not taken as labels
    rows_of: dict[str, list[int]] = field(default_factory=dict)  # by the image's name
    columns: dict[str, LabelColumn] = field(default_factory=dict)  # the likeliest first
    ids: list[tuple[str, Sequence[str]]] = field(default_factory=list, repr=False)
    splits: Sequence[str | None] = ()
    stray_rows: list[UnreadableError] = field(default_factory=list)
    has_headings: bool = True

    @property
    def standing(self) -> Standing:
        return max((column.standing for column in self.columns.values()), default=Standing.UNLIKELY)

    def findings(self, image: str, heading: str) -> list[tuple[str, ...]]:
        return [self.columns[heading].findings[row] for row in self.rows_of.get(image, ())]


def understand(sheet: Sheet, index: FileIndex, *, may_be_document: bool) -> LabelTable | None:
    """None for what may be a document, and is not about the images."""
    if any(_RESULT_HEADINGS.issubset(row) for row in sheet.rows[:30]):
        aside = "it holds the model's guesses, which are not labels to teach"
        return LabelTable(sheet.name, aside=aside)
    try:
        layout = find_layout(sheet, index)
    except InputError as error:
        return LabelTable(sheet.name, problem=str(error))
    if may_be_document and not (layout and _lists_images(sheet, layout)):
        return None
    if sheet.name.lower().endswith(NESTED_TEXT):
        return LabelTable(sheet.name, problem="it names the images, but is not a CSV or a workbook")
    if layout is not None:
        return _table(sheet, layout, index)
    if sum(map(any, sheet.rows)) == 0:
        return LabelTable(sheet.name, aside="it is empty")
    if _SUBMISSION.search(sheet.name.rpartition("/")[2]):
        return LabelTable(sheet.name, aside="it is a form for a competition's answers")
    return LabelTable(sheet.name, problem="none of its columns names these images")


def _lists_images(sheet: Sheet, layout: Layout) -> bool:
    """A README may mention a file, and a list of boxes may hold numbers that fit by chance."""
    named = [cell for cell, match in layout.matches.items() if match.fit > Fit.FOLDER]
    if (
        any(role_of(heading) is Role.LABEL for heading in layout.headings)
        and sheet.separator != " "
    ):
        return True
    if sheet.name.lower().endswith(NESTED_TEXT):
        return sum(bool(IMAGE_SUFFIX.search(cell)) for cell in named) > 1
    if sheet.separator == " " and all(map(str.isdecimal, named)):
        return False
    cells = [row[layout.file_column] for row in layout.rows.values()]
    like_files = sum(cell in layout.matches or bool(IMAGE_SUFFIX.search(cell)) for cell in cells)
    return len(named) > 1 and 2 * like_files > sum(map(any, sheet.rows))


def _table(sheet: Sheet, layout: Layout, index: FileIndex) -> LabelTable:
    file_heading = layout.headings[min(layout.file_column, len(layout.headings) - 1)]
    if role_of(file_heading) is Role.LABEL:
        return LabelTable(sheet.name, aside="it lists the classes, not the images")
    cells = dict(zip(layout.headings, zip(*layout.rows.values(), strict=False), strict=False))
    ids = {heading: column for heading, column in cells.items() if holds_ids(heading, column)}
    split_heading = next((h for h, column in cells.items() if _holds_splits(h, column)), None)
    others: dict[str, Sequence[str]] = {
        heading: column
        for heading, column in cells.items()
        if heading not in (file_heading, split_heading, *ids)
        and not any(map(IMAGE_SUFFIX.search, column[:30]))
    }
    columns = label_columns(others, sheet.separator)
    rows_of, stray_rows = _claims(sheet.name, layout, index, role_of(file_heading))
    own_split = split_of(sheet.name.rpartition("/")[2])
    splits = [own_split] * len(layout.rows)
    if split_heading:
        splits = [split_of(cell) for cell in cells[split_heading]]
    return LabelTable(
        sheet.name,
        aside=_why_aside(sheet.name, columns, rows_of),
        rows_of=rows_of,
        columns=columns,
        ids=grouping_ids(dict(ids)),
        splits=splits,
        stray_rows=stray_rows,
        has_headings=layout.has_headings,
    )


def _holds_splits(heading: str, cells: Sequence[str]) -> bool:
    values = set(cells) - {""}
    if role_of(heading) is Role.LABEL or not 0 < len(values) < 10:
        return False
    return all(map(split_of, values))


def _claims(
    table: str, layout: Layout, index: FileIndex, role: Role | None
) -> tuple[dict[str, list[int]], list[UnreadableError]]:
    """Each image's rows, of which only the best fitting count, and the rows that fit no image."""
    claims: dict[str, dict[Fit, list[int]]] = defaultdict(lambda: defaultdict(list))
    stray = []
    for position, (number, row) in enumerate(layout.rows.items()):
        cell = row[layout.file_column]
        match = layout.matches.get(cell)
        if match and len(match.places) > 1:
            match = index.find_within(row, cell) or match
        if any(row[len(layout.headings) :]):
            cause = "its row has more cells than there are headings"
        elif match is None:
            cause = "no such file"
        elif len(match.places) > 1:
            cause = "several files have this name; give its folder too"
        else:
            for image in index.images_at(match.places[0]):
                claims[image][match.fit].append(position)
            continue
        is_file_name = role is Role.FILE or IMAGE_SUFFIX.search(cell)  # and not somebody's id
        name = tidy(cell) if is_file_name else f"{table}, row {number}"
        stray.append(UnreadableError(name, f"it is in the table, but {cause}"))
    return {image: by_fit[max(by_fit)] for image, by_fit in claims.items()}, stray


def _why_aside(name: str, columns: dict[str, LabelColumn], rows_of: dict[str, list[int]]) -> str:
    if not columns:
        return "it names images, but has no labels"
    file = name.rpartition("/")[2]
    rows = next(iter(columns.values())).findings
    is_constant = len(rows) > 1 and all(
        len(set(column.findings)) == 1
        for column in columns.values()
        if column.findings is rows or column.standing > Standing.POSSIBLE
    )
    for_the_test = split_of(file) == "test" or all(
        split_in_folders(image.split("/")[:-1]) == "test" for image in rows_of
    )
    if _SUBMISSION.search(file) or (is_constant and for_the_test):
        return "its labels are placeholders, as in a form for a competition's answers"
    return ""
