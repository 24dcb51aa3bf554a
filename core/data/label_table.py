"""A table of file names and labels, as spreadsheets save it."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from core.data.limits import MAX_TABLE_BYTES, check_limit
from core.data.names import tidy
from core.errors import InputError

# In order of preference.
_HEADINGS = {
    "file": ("file", "filename", "filepath", "path", "image", "imagename", "imagefile",
             "imagepath", "imageid", "img", "name"),
    "label": ("label", "class", "classname", "diagnosis", "category", "dx", "finding", "target"),
    "patient": ("patient", "patientid", "subject", "subjectid", "case", "caseid", "slide"),
}  # fmt: skip


@dataclass(frozen=True)
class Row:
    file: str
    label: str
    patient: str


def read_label_table(path: Path, name: str) -> list[Row]:
    """Rows below the headings, whatever the separator and whatever title stands above them."""
    check_limit(path.stat().st_size, MAX_TABLE_BYTES, f"bytes in {name}")
    excel_encodings = ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_path(path, cp_isolation=excel_encodings, threshold=1).best()
    for separator in ",;\t|":
        try:
            lines = io.StringIO(str(text or ""), newline=None)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            table = [[tidy(cell) for cell in line] for line in reader]
        except csv.Error as error:
            raise InputError(f"{name} can't be read as a table: {error}.") from error
        for number, line in enumerate(table[:30]):
            file, label, patient = (_column(line, kind) for kind in _HEADINGS)
            if {"outcome", "person_label"} <= set(line):
                raise InputError(
                    f"{name} holds the model's guesses, which are not labels to teach."
                )
            if file is not None and label is not None:
                rows = [dict(enumerate(cells)) for cells in table[number + 1 :] if cells != line]
                return [
                    Row(
                        row[file],
                        row.get(label, ""),
                        "" if patient is None else row.get(patient, ""),
                    )
                    for row in rows
                    if row.get(file)
                ]
    raise InputError(f"{name} needs a row of headings with columns called file and label.")


def _column(line: list[str], kind: str) -> int | None:
    headings = [re.sub(r"[\W_]", "", cell).casefold().removesuffix("s") for cell in line]
    wanted = (heading.removesuffix("s") for heading in _HEADINGS[kind])
    return next((headings.index(heading) for heading in wanted if heading in headings), None)
