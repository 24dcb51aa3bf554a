"""Sorting a listing into images, tables and the rest: all that depends on the encoding alone."""

from dataclasses import dataclass, field
from os.path import splitext
from pathlib import Path
from weakref import WeakKeyDictionary

from core.collections.encodings import Encodings
from core.collections.file_index import FileIndex
from core.collections.kinds import IMAGE_SUFFIX, Kind
from core.collections.label_table import LabelTable, understand
from core.collections.listing import Listing
from core.collections.masks import A_MASK, find_masks
from core.collections.nested_copies import find_nested_copies
from core.collections.sheets import read_sheets
from core.data.entry import Entry
from core.errors import InputError, UnreadableError
from core.interruption import check_interruption

_NOT_AN_IMAGE = "it is not an image, a video or a DICOM file"


@dataclass
class Contents:
    images: list[Entry] = field(default_factory=list)
    tables: list[LabelTable] = field(default_factory=list)
    skipped: list[UnreadableError] = field(default_factory=list)
    tables_not_in_unicode: list[str] = field(default_factory=list)


_latest: WeakKeyDictionary[Listing, tuple[tuple[Encodings, bool], Contents]] = WeakKeyDictionary()


def contents_of(listing: Listing, encodings: Encodings, labelled: bool) -> Contents:
    """Remembered while the listing lives, so that another choice opens no file."""
    latest = _latest.get(listing)
    if latest is None or latest[0] != (encodings, labelled):
        latest = _latest[listing] = (encodings, labelled), _sort(listing, encodings, labelled)
    return latest[1]


def _sort(listing: Listing, encodings: Encodings, labelled: bool) -> Contents:
    contents = Contents(skipped=list(listing.skipped))
    named = [(file.name(encodings.names), file) for file in listing.files]
    contents.images = [Entry(name, file.path) for name, file in named if file.kind is Kind.IMAGE]
    stems = {IMAGE_SUFFIX.sub("", image.name.rpartition("/")[2]) for image in contents.images}
    tables = []
    for name, file in named:
        # One image's boxes or readings, in a file of the same name.
        is_sidecar = splitext(name.rpartition("/")[2])[0] in stems
        if labelled and (file.kind is Kind.TABLE or (file.kind is Kind.TEXT and not is_sidecar)):
            tables.append((name, file, file.kind is Kind.TEXT or is_sidecar))
        elif file.kind is not Kind.IMAGE:
            contents.skipped.append(UnreadableError(name, _NOT_AN_IMAGE))
    if labelled:
        _leave_out(contents, find_masks(contents.images), A_MASK)
        copies = find_nested_copies(contents.images)
        _leave_out(contents, copies, "it is a second copy of a file that is already here")
    if tables:
        index = FileIndex(contents.images)
        for name, file, may_be_document in tables:
            check_interruption()
            _add_tables(contents, name, file.path, encodings.tables, index, may_be_document)
    return contents


def _leave_out(contents: Contents, unwanted: set[Entry], cause: str) -> None:
    if unwanted:
        contents.skipped += [
            UnreadableError(i.name, cause) for i in contents.images if i in unwanted
        ]
        contents.images = [image for image in contents.images if image not in unwanted]


def _add_tables(
    contents: Contents,
    name: str,
    path: Path,
    encoding: str,
    index: FileIndex,
    may_be_document: bool,
) -> None:
    try:
        sheets = read_sheets(path, name, encoding)
    except InputError as error:
        if may_be_document:
            contents.skipped.append(UnreadableError(name, _NOT_AN_IMAGE))
        else:
            contents.tables.append(LabelTable(name, problem=str(error)))
        return
    for sheet in sheets:
        table = understand(sheet, index, may_be_document=may_be_document)
        if table is None:
            contents.skipped.append(UnreadableError(name, _NOT_AN_IMAGE))
            continue
        contents.tables.append(table)
        if not sheet.is_unicode:
            contents.tables_not_in_unicode.append(name)
