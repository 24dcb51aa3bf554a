"""The columns of a table that could hold its labels, and the findings in each row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from core.collections.headings import LABELS, Role, heading_key, role_of
from core.collections.wording import could_be_ids
from core.data.names import name_key, tidy

ONE_HOT = "one-hot"
UNCERTAIN = "?"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "?", "#value!", "#ref!", "#div/0!"}
_FLAGS = {"1": 1, "true": 1, "yes": 1, "x": 1, "0": 0, "false": 0, "no": 0, "-1": -1}
_MEASURE = re.compile(r"-?\d*[.,]\d\d+|\d+[-/.]\d+[-/.]\d+.*")  # or a date
_EXPONENT = re.compile(r"-?\d([.,]\d+)?[eE][+-]\d\d?")
_MOST_CLASSES = 100

Findings = tuple[str, ...]


class Standing(IntEnum):
    UNLIKELY = 0  # measures, free text, or one value throughout
    POSSIBLE = 1  # such as sex, or one finding's 0/1 column
    PLAUSIBLE = 2  # a few values that repeat
    EVIDENT = 3  # by its heading, or by one-hot columns that work as such


@dataclass(frozen=True)
class LabelColumn:
    findings: list[Findings]  # in each row
    standing: Standing


def label_columns(columns: dict[str, Sequence[str]], separator: str) -> dict[str, LabelColumn]:
    """By heading, the likeliest first."""
    findings = {heading: _findings(cells, separator) for heading, cells in columns.items()}
    flags = {
        heading: rows
        for heading, rows in findings.items()
        if role_of(heading) is not Role.LABEL and _holds_flags(heading, rows)
    }
    # An empty column of labels doesn't make the next best one the labels.
    awaits_labels = any(role_of(h) is Role.LABEL and not any(rows) for h, rows in findings.items())
    found = {}
    for heading, rows in findings.items():
        standing = _standing(heading, rows)
        if (heading in flags and len(flags) > 1) or (awaits_labels and standing < Standing.EVIDENT):
            standing = min(standing, Standing.POSSIBLE)
        if any(rows):
            found[heading] = LabelColumn(rows, standing)
    if len(flags) > 1:
        found[ONE_HOT] = _one_hot(flags)
    preference = {key: place for place, key in enumerate(LABELS)}
    order = sorted(
        found, key=lambda h: (-found[h].standing, preference.get(heading_key(h), len(LABELS)))
    )
    return {heading: found[heading] for heading in order}


def same_classes(one: Sequence[object], other: Sequence[object]) -> bool:
    """Whether two columns differ only in what they call the classes."""
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


def _findings(cells: Sequence[str], separator: str) -> list[Findings]:
    whole_number = re.compile(r"(-?\d+)\.0+" if separator == "," else r"(-?\d+)[.,]0+")

    def plain(text: str) -> str:
        text = tidy(text)
        if _EXPONENT.fullmatch(text):
            text = f"{float(text.replace(',', '.')):.15g}"
        number = whole_number.fullmatch(text)
        return number[1] if number else "" if text.casefold() in _MISSING else text

    values = {cell: plain(cell) for cell in set(cells)}
    known = {value.casefold() for value in values.values()} - {""}
    parsed = {
        cell: tuple(dict.fromkeys(filter(None, map(plain, _listed(value, known))))) if value else ()
        for cell, value in values.items()
    }
    return [parsed[cell] for cell in cells]


def _listed(value: str, known: set[str]) -> list[str]:
    if bracketed := re.fullmatch(r'(?:\{"choices": ?)?\[(.*)\]\}?', value):
        quoted = re.findall(r"""(["'])(.*?)\1""", bracketed[1])
        return [text for _, text in quoted] or bracketed[1].split(",")
    if value.endswith(".") and value[:-1].casefold() in known:
        return [value[:-1]]
    if "|" in value or ";" in value:
        return re.split("[|;]", value)
    # One label may hold these too, so they separate only what also stands alone.
    for pattern in (r" ?[,+/&] ?| and ", " "):
        parts = re.split(pattern, value)
        is_score = "+" in value and all(map(str.isdecimal, parts))  # Gleason 3+4
        if len(parts) > 1 and not is_score and all(part.casefold() in known for part in parts):
            return parts
    return [value]


def _holds_flags(heading: str, rows: list[Findings]) -> bool:
    values = {"|".join(row).casefold() for row in set(rows) if row}
    return bool(values) and values <= _FLAGS.keys() and role_of(heading) is not Role.BACKGROUND


def _one_hot(flags: dict[str, list[Findings]]) -> LabelColumn:
    def findings_in(row: tuple[Findings, ...]) -> Findings:
        marks = [_FLAGS[cell[0].casefold()] if cell else 0 for cell in row]
        present = [heading for heading, mark in zip(flags, marks, strict=True) if mark == 1]
        return (*present, UNCERTAIN) if -1 in marks else tuple(present)

    patterns = list(zip(*flags.values(), strict=True))
    parsed = {pattern: findings_in(pattern) for pattern in set(patterns)}
    rows = [parsed[pattern] for pattern in patterns]
    single, empty = sum(len(row) == 1 for row in rows), rows.count(())
    # Many rows with no mark mean a class with no column, or columns that have nothing in common.
    works = 2 * single > len(rows) and 5 * empty <= len(rows)
    return LabelColumn(rows, Standing.EVIDENT if works else Standing.POSSIBLE)


def _standing(heading: str, rows: list[Findings]) -> Standing:
    role = role_of(heading)
    if role is Role.LABEL:
        return Standing.EVIDENT
    values = {finding for row in set(rows) for finding in row}
    filled = len(rows) - rows.count(())
    if len(values) > _MOST_CLASSES or any(map(_MEASURE.fullmatch, values)):
        return Standing.UNLIKELY
    count = len(set(map(name_key, values)))
    if not 1 < count <= max(filled / 2, 5):
        return Standing.UNLIKELY
    doubtful = role is not None or count == filled > 2 or could_be_ids(values)
    return Standing.POSSIBLE if doubtful else Standing.PLAUSIBLE
