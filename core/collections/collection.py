"""Many files at once: folders, ZIPs and label tables become a list of named, labelled files."""

import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from core.collections.choices import Choices, Question, Report, pick
from core.collections.contents import Contents, contents_of
from core.collections.encodings import Encodings, report_encoding
from core.collections.folders import FolderLevels
from core.collections.listing import Listing, files_of, list_files
from core.collections.masks import A_MASK, find_masks
from core.collections.splits import offer_test
from core.collections.table_choice import choose_sources
from core.collections.table_labels import label_by_tables, stated_splits, with_ids
from core.data.entry import Entry
from core.data.names import class_name, name_key
from core.data.reading import PathLike
from core.data.repeats import first_of_each
from core.errors import InputError, UnreadableError
from core.identity.case_ids import id_in_name

__all__ = [
    "Choices",
    "Collection",
    "Listing",
    "Question",
    "at_most",
    "interpret",
    "list_files",
    "open_collection",
    "without_masks",
]

_NOTHING_SAID = Choices()


@dataclass(frozen=True)
class Collection:
    entries: list[Entry]
    skipped: list[UnreadableError]
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    test_names: frozenset[str] = frozenset()  # of the entries that are offered as the test


@contextmanager
def open_collection(
    *sources: PathLike,
    labelled: bool = True,
    patient_pattern: str | None = None,
    level: str | int | None = None,
    table: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
) -> Iterator[Collection]:
    """Folders, ZIPs, files, or a label table beside its images. ZIPs are unpacked until exit.

    A layout that can be read in two ways raises an InputError naming the option that settles it.
    """
    choices = Choices(None if level is None else str(level), table, column, encoding=encoding)
    files = [file for source in sources for file in files_of(Path(source), labelled)]
    with tempfile.TemporaryDirectory(prefix="fewsight-") as scratch:
        listing = list_files(files, Path(scratch))
        collection = interpret(
            listing, labelled=labelled, choices=choices, patient_pattern=patient_pattern
        )
        if any(question.open for question in collection.questions):
            raise InputError(_as_options(collection))
        yield collection


def interpret(
    listing: Listing,
    *,
    labelled: bool,
    choices: Choices = _NOTHING_SAID,
    patient_pattern: str | None = None,
) -> Collection:
    """The reading under `choices`. Where they are silent, each question's `current` is used."""
    contents = contents_of(listing, Encodings.of(choices.encoding), labelled)
    report = Report(skipped=list(contents.skipped))
    report_encoding(
        choices.encoding, contents.tables_not_in_unicode, not listing.names_are_unicode, report
    )
    entries, test_names = contents.images, frozenset[str]()
    if labelled:
        entries, test_names = _label(contents, choices, report)
    entries = [_with_named_patient(entry, patient_pattern) for entry in entries]
    return Collection(entries, report.skipped, report.questions, report.notes, test_names)


def _label(
    contents: Contents, choices: Choices, report: Report
) -> tuple[list[Entry], frozenset[str]]:
    folders = FolderLevels(contents.images)
    encoding_in_doubt = any(question.choice == "encoding" for question in report.questions)
    sources = choose_sources(
        contents.tables, folders, choices, report, encoding_in_doubt=encoding_in_doubt
    )
    used = {table.name for table, _ in sources}
    for table in contents.tables:
        if table.name not in used:
            report.skip(table.name, table.problem or table.aside or "the labels are not from it")
    if sources:
        entries = label_by_tables(contents.images, sources, report)
    else:
        entries = folders.label(choices.level, report)
    entries = with_ids(entries, contents.tables)
    test_names = offer_test(entries, stated_splits(contents.tables), choices.test_split, report)
    return _one_spelling(_mended(_one_spelling(entries), choices.names)), test_names


def _mended(entries: list[Entry], names: tuple[tuple[str, str], ...]) -> list[Entry]:
    classes = dict.fromkeys(entry.label or "" for entry in entries)
    mended = {pick("class", read, classes): class_name(new) for read, new in names}
    return [replace(e, label=mended[e.label]) if e.label in mended else e for e in entries]


def _one_spelling(entries: list[Entry]) -> list[Entry]:
    first: dict[str, str | None] = {}
    labels = dict.fromkeys(entry.label for entry in entries)
    spelt = {label: first.setdefault(name_key(label or ""), label) for label in labels}
    return [e if spelt[e.label] == e.label else replace(e, label=spelt[e.label]) for e in entries]


def _as_options(collection: Collection) -> str:
    """The first open question, since its answer decides which others there are."""
    question = next(question for question in collection.questions if question.open)
    lines = [f"{question.prompt} Say which:"]
    for value, description in question.answers.items():
        lines.append(f"  --{question.choice} {shlex.quote(value)}  {description}")
    return "\n".join([*lines, *(note for note in collection.notes if "--encoding" in note)])


def _with_named_patient(entry: Entry, pattern: str | None) -> Entry:
    """An id in the file's name joins the table's, and never replaces it."""
    if (named := id_in_name(entry.name, pattern)) is None:
        return entry
    if not entry.patient:
        return replace(entry, patient=named)
    return replace(entry, other_ids=(*entry.other_ids, ("patient", named)))


def without_masks(collection: Collection) -> Collection:
    """For files that were read without labels, and are to be given one."""
    masks = find_masks(collection.entries)
    skipped = [UnreadableError(e.name, A_MASK) for e in collection.entries if e in masks]
    entries = [entry for entry in collection.entries if entry not in masks]
    return replace(collection, entries=entries, skipped=collection.skipped + skipped)


def at_most(entries: list[Entry], per_class: int) -> list[Entry]:
    """The first so many of each class; all, if `per_class` is 0."""
    return first_of_each(entries, lambda entry: entry.label, per_class or len(entries))
