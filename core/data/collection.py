"""Many files at once: folders, ZIPs and label tables become a list of named, labelled files."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from core.data.archives import is_archive, unpack
from core.data.entry import Entry
from core.data.label_table import Row, read_label_table
from core.data.names import name_key, tidy
from core.data.reading import PathLike
from core.errors import FewsightError, InputError, UnreadableError
from core.identity.case_ids import id_in_name

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "dicomdir"}
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_TABLES = (".csv", ".tsv")


@dataclass(frozen=True)
class Collection:
    entries: list[Entry]
    skipped: list[UnreadableError]


@contextmanager
def open_collection(
    *sources: PathLike, labelled: bool = True, patient_pattern: str | None = None
) -> Iterator[Collection]:
    """Folders, ZIPs, files, or a label table beside its images. ZIPs are unpacked until exit."""
    files = [file for source in sources for file in _files_of(Path(source), labelled)]
    with tempfile.TemporaryDirectory(prefix="fewsight-") as scratch:
        yield gather(files, Path(scratch), labelled=labelled, patient_pattern=patient_pattern)


def gather(
    files: Iterable[tuple[str, Path]],
    scratch: Path,
    *,
    labelled: bool,
    patient_pattern: str | None = None,
) -> Collection:
    """From (name, path) pairs. Labels come from a table if there is one, else from folders."""
    found = list(_unpacked(files, scratch))
    skipped = [item for item in found if isinstance(item, UnreadableError)]
    entries = [item for item in found if isinstance(item, Entry)]
    if labelled:
        entries = _one_spelling(_label(entries, skipped))
    return Collection([_with_named_patient(entry, patient_pattern) for entry in entries], skipped)


def _with_named_patient(entry: Entry, pattern: str | None) -> Entry:
    """An id in the file's name joins the table's, and never replaces it."""
    if (named := id_in_name(entry.name, pattern)) is None:
        return entry
    if not entry.patient:
        return replace(entry, patient=named)
    return replace(entry, other_ids=(*entry.other_ids, ("patient", named)))


def at_most(entries: list[Entry], per_class: int) -> list[Entry]:
    """The first so many of each class; all, if `per_class` is 0."""
    seen: Counter[str | None] = Counter()
    kept = []
    for entry in entries:
        seen[entry.label] += 1
        if not per_class or seen[entry.label] <= per_class:
            kept.append(entry)
    return kept


def _files_of(source: Path, labelled: bool) -> Iterator[tuple[str, Path]]:
    if labelled and not source.exists():
        raise InputError(f"There is no folder or file called {source}.")
    if labelled and source.suffix.lower() in _TABLES:
        yield source.name, source
        beside = _files_of(source.parent, labelled)
        yield from ((name, path) for name, path in beside if not name.lower().endswith(_TABLES))
    elif source.is_dir():
        visited = set()
        for folder, subfolders, names in os.walk(source, onerror=_unlisted, followlinks=True):
            visited.add(Path(folder).resolve())
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not _is_clutter(name) and Path(folder, name).resolve() not in visited
            )
            for path in (Path(folder, name) for name in sorted(names) if not _is_clutter(name)):
                yield (path.relative_to(source) if labelled else path).as_posix(), path
    else:
        yield source.name if labelled else source.as_posix(), source


def _unlisted(error: OSError) -> None:
    """A class that went missing would give its images another's label, so this stops the job."""
    raise InputError(f"The folder {error.filename} can't be read: {error.strerror}.")


def _is_clutter(part: str) -> bool:
    return part.casefold() in _CLUTTER or (part.startswith(".") and part not in (".", ".."))


def _unpacked(
    files: Iterable[tuple[str, Path]], scratch: Path
) -> Iterator[Entry | UnreadableError]:
    for name, path in files:
        if _is_clutter(PurePosixPath(name).name):
            continue
        if not is_archive(path):
            yield Entry(name, path)
            continue
        for member in unpack(path, name, scratch):
            if isinstance(member, UnreadableError):
                yield member
            elif not any(map(_is_clutter, member[0].split("/"))):
                # The ZIP counts as a folder, so that benign.zip and malignant.zip are classes.
                yield Entry(f"{os.path.splitext(name)[0]}/{member[0]}", member[1])


def _label(entries: list[Entry], skipped: list[UnreadableError]) -> list[Entry]:
    images = [entry for entry in entries if not entry.name.lower().endswith(_TABLES)]
    in_folders = len({PurePosixPath(entry.name).parent for entry in images}) > 1
    rows: list[Row] = []
    for table in (entry for entry in entries if entry.name.lower().endswith(_TABLES)):
        try:
            rows += read_label_table(table.path, table.name)
        except FewsightError as error:
            if not in_folders:
                raise
            skipped.append(UnreadableError(table.name, str(error)))
    return _label_by_table(images, rows, skipped) if rows else _label_by_folder(images, skipped)


def _label_by_folder(entries: list[Entry], skipped: list[UnreadableError]) -> list[Entry]:
    """The class is the first folder that differs between files, train/test splits aside."""
    folders = [[part for part in entry.name.split("/")[:-1] if tidy(part)] for entry in entries]
    while any(len(parts) > 1 for parts in folders):
        tops = {name_key(parts[0]) for parts in folders if parts}
        if len(tops) > 1 and not tops <= _SPLITS:
            break
        folders = [parts[1:] for parts in folders]
    labelled = []
    for entry, parts in zip(entries, folders, strict=True):
        if parts:
            labelled.append(replace(entry, label=tidy(parts[0])))
        else:
            skipped.append(UnreadableError(entry.name, "it is not inside a class folder"))
    return labelled


def _label_by_table(
    entries: list[Entry], rows: list[Row], skipped: list[UnreadableError]
) -> list[Entry]:
    by_ending: dict[str, list[Entry]] = defaultdict(list)
    whole: dict[str, list[Entry]] = defaultdict(list)
    levels = zip(*(entry.name.split("/")[:-1] for entry in entries), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    for entry in entries:
        endings = _endings(entry.name)
        whole[endings[shared]].append(entry)
        for ending in {*endings, *(os.path.splitext(ending)[0] for ending in endings)}:
            by_ending[ending].append(entry)
    claims: dict[Entry, list[Row]] = defaultdict(list)
    for row in rows:
        # One path must end with the whole of the other: a/1.png is not b/1.png.
        stated_path, *shorter = _endings(row.file)
        matches = by_ending.get(stated_path) or next((whole[e] for e in shorter if e in whole), [])
        if len(matches) == 1:
            claims[matches[0]].append(row)
        else:
            cause = (
                "several files have this name; give its folder too" if matches else "no such file"
            )
            skipped.append(UnreadableError(row.file, f"it is in the table, but {cause}"))
    labelled = []
    for entry in entries:
        stated = {name_key(row.label): row for row in claims[entry] if row.label}
        if len(stated) == 1:
            (row,) = stated.values()
            labelled.append(replace(entry, label=row.label, patient=row.patient))
        else:
            amount = "more than one label" if stated else "no label"
            skipped.append(UnreadableError(entry.name, f"the table gives it {amount}"))
    return labelled


def _endings(name: str) -> list[str]:
    """a/b/c.png, then b/c.png, then c.png."""
    parts = tidy(name).casefold().replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _one_spelling(entries: list[Entry]) -> list[Entry]:
    spellings: dict[str, str | None] = {}
    return [
        replace(entry, label=spellings.setdefault(name_key(entry.label or ""), entry.label))
        for entry in entries
    ]
