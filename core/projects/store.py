"""A project's working folder. Each edit is one SQLite transaction, and can be undone."""

import re
import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from core.data.cutting import cut
from core.data.sample import Region, Sample
from core.errors import InputError, StorageError, UnreadableError
from core.projects import history
from core.projects.contents import Contents
from core.projects.database import Database
from core.projects.descriptors import DescriptorFile
from core.projects.format_1 import migrate_folder
from core.projects.history import Edit, History, Texts
from core.projects.pictures import DAMAGED, PictureFolder
from core.projects.records import (
    FORMAT_VERSION,
    Category,
    Image,
    Mark,
    ProjectSettings,
    Record,
    new_id,
    parse,
)
from core.projects.recovery import recovered

DATABASE, PICTURES = "project.sqlite", "pixels"
FIRST_CLASSES = ("Class A", "Class B")


@dataclass
class Draft:
    """An edit in the making. `contents` is the project as it is now, and no one can change that."""

    contents: Contents
    description: str
    changes: dict[str, Record | None] = field(default_factory=dict)

    def put(self, *records: Record) -> None:
        self.changes |= {record.key: record for record in records}

    def remove(self, *records: Record) -> None:
        self.changes |= dict.fromkeys(record.key for record in records)

    def discard(self, keys: Collection[str]) -> None:
        """Removes records that are set aside, with the marks and images that they leave behind."""
        stranded = (key for key, cause in self.contents.stranded.items() if cause in keys)
        self.changes |= dict.fromkeys([*keys, *stranded])


class Project:
    """Opens an existing folder. `contents` is replaced, and only once an edit is on disk."""

    contents: Contents
    undoable: Edit | None
    redoable: Edit | None

    def __init__(self, folder: Path) -> None:
        if not (folder / DATABASE).is_file():
            raise StorageError("That project no longer exists.")
        self.folder, self.pictures = folder, PictureFolder(folder / PICTURES)
        self.awaited: Counter[str] = Counter()  # classes, by id, that imports are on their way to
        self.found: dict[str, list[Mark]] = {}  # objects, by image; they are not stored as records
        self._database = Database(folder / DATABASE)
        self._history, self._seen_version = History(self._database), -1
        with ExitStack() as on_failure:
            on_failure.callback(self._database.close)
            version = self._format()
            self.descriptors = DescriptorFile(folder / "descriptors.sqlite")
            on_failure.callback(self.descriptors.close)
            if version == 1:
                migrate_folder(self._database, self.descriptors)
            self.refresh()
            self.open_files = on_failure.pop_all()  # which don't keep the project alive

    @classmethod
    def create(cls, folder: Path, texts: Mapping[str, str] | None = None) -> Project:
        """With these records, or with two empty classes. There is nothing to undo."""
        if texts is None:
            texts = first_records(ProjectSettings(salt=new_id()), FIRST_CLASSES)
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise StorageError(f"A project can't be started: {error.strerror}.") from error
        with closing(Database(folder / DATABASE)) as database, database.transaction():
            database.run("CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
            database.run(history.SCHEMA)
            database.run_many("INSERT INTO records VALUES (?, ?)", list(texts.items()))
            database.run(f"PRAGMA user_version = {FORMAT_VERSION}")
        return cls(folder)

    def refresh(self) -> bool:
        """Takes up what another process has saved. True if there was any."""
        with self._database.lock:
            if (version := self._database.pragma("data_version")) == self._seen_version:
                return False
            self._records: dict[str, Record] = {}
            self._damaged: dict[str, str] = {}
            rows = self._database.run("SELECT key, value FROM records")
            self._adopt({str(key): str(text) for key, text in rows})
            self._seen_version = version
            return True

    @contextmanager
    def editing(self, description: str) -> Iterator[Draft]:
        """What is read from the draft and what is written to it are one transaction."""
        with self._database.lock:
            with self._transaction():
                yield (draft := Draft(self.contents, description))
                texts = {
                    key: record.model_dump_json() if record else None
                    for key, record in draft.changes.items()
                    if record != self._records.get(key) or key in self._damaged
                }
                if any(text and not parse(key, text) for key, text in texts.items()):
                    raise InputError(f"That value can't be used to {draft.description}.")
                if texts:
                    self._history.add(draft.description, self._swap(texts))
            if texts:
                self._adopt(texts)

    def undo(self, number: int | None = None) -> None:
        """Given the number of the edit that the user was shown, it takes back no other."""
        self._travel(False, number)

    def redo(self, number: int | None = None) -> None:
        self._travel(True, number)

    def show_found(self, image_id: str, marks: list[Mark]) -> None:
        with self._database.lock:
            self.found = self.found | {image_id: marks}
            self.contents = Contents.of(self._kept, self.found)

    def field(self, contents: Contents, image_id: str) -> Sample:
        """All of an image, whatever the project's region."""
        whole = Mark(id=image_id, order=0, image_id=image_id, role="query")
        return replace(self.sample(contents, whole), region=Region())

    def sample(self, contents: Contents, mark: Mark, with_case: bool = False) -> Sample:
        image, content_id = contents.images[mark.image_id], contents.picture_of(mark)
        frames, count = contents.frames_of(mark), len(contents.slices_of(mark))

        def slices() -> Iterator[Sample]:
            return (self.sample(contents, mark.but(slice=index)) for index in range(count))

        whole = Sample(
            content_id,
            (image.height, image.width),
            partial(self.pictures.frames, content_id, frames, image.name),
            frames,
            mark.region.over(contents.settings.region),
            contents.case_ids[image.id] | {image.id} if with_case else frozenset(),
            contents.settings.salt,
            partial(self.pictures.full_size, image.full, image.name) if image.full else None,
            slices if count else None,
            image.volumes if count else 1,
        )
        if not mark.is_object:
            return whole
        own = cut(whole, mark.box)
        return replace(own, region=own.region.over(contents.settings.region))

    def damage(self) -> list[UnreadableError]:
        """Damaged records, and the images whose pictures have been found damaged so far."""
        contents = self.contents
        spoilt = filter(self.is_damaged, contents.images.values())
        return [*contents.set_aside.values(), *(UnreadableError(i.name, DAMAGED) for i in spoilt)]

    def is_damaged(self, image: Image) -> bool:
        damaged = self.pictures.damaged
        return bool(damaged) and not damaged.isdisjoint(image.files)

    def sweep(self, among: Collection[str] | None = None) -> None:
        """Erases pictures and descriptors that neither the project nor its history names.

        `among` confines it to these files, which a failed edit has just brought in.
        """
        with self._transaction():
            if self.contents.set_aside and not among:  # no telling what a damaged record named
                return
            rows = self._database.run("SELECT value FROM records")
            texts = [*(str(text) for (text,) in rows), *self._history.texts()]
            wanted = {id for text in texts for id in re.findall("[0-9a-f]{32}", text)}
            self.pictures.sweep(wanted, among)
            if among is None:
                self.descriptors.sweep(wanted)

    def close(self) -> None:
        self.open_files.close()

    def delete(self) -> None:
        self.close()
        delete_folder(self.folder)

    def _format(self) -> int:
        if not (version := self._database.pragma("user_version")):
            raise StorageError(
                f"This project's database is empty or damaged. Its pictures are untouched, in the "
                f"folder {self.folder.name}/{PICTURES}. Open a saved file of it if you have one."
            )
        if version > FORMAT_VERSION:
            raise StorageError("This project was saved by a newer Fewsight. Please upgrade.")
        return version

    def _travel(self, redo: bool, number: int | None) -> None:
        with self._database.lock:
            with self._transaction():
                edit = self._history.next(redo)
                if number is not None and (edit is None or edit.number != number):
                    raise InputError("The project changed meanwhile, so nothing was done.")
                if edit is None:
                    return
                if (texts := self._history.other_side(edit)) is None:
                    self._history.forget_beyond(redo)
                else:
                    self._history.turn(edit, self._swap(texts))
            self._adopt(texts or {})
        if texts is None:
            raise StorageError("The history is damaged from there on. The project is as it was.")

    def _swap(self, texts: Texts) -> Texts:
        """Writes these records, and gives those that they replace."""
        before: Texts = {}
        for key, text in texts.items():
            rows = self._database.run("DELETE FROM records WHERE key = ? RETURNING value", key)
            before[key] = str(rows[0][0]) if rows else None
            if text is not None:
                self._database.run("INSERT INTO records VALUES (?, ?)", key, text)
        return before

    def _adopt(self, texts: Mapping[str, str | None]) -> None:
        for key, text in texts.items():
            self._records.pop(key, None)
            self._damaged.pop(key, None)
            if text is not None and (record := parse(key, text)):
                self._records[key] = record
            elif text is not None:
                self._damaged[key] = text
        self._kept = recovered(self._records, self._damaged)
        self.contents = Contents.of(self._kept, self.found)
        self.undoable, self.redoable = self._history.next(False), self._history.next(True)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._database.transaction():
            self.refresh()
            yield


def spare_classes(project: Project, contents: Contents) -> list[Category]:
    """Those that a project starts with, while nothing is in them or on its way."""
    used = {mark.label.class_id for mark in contents.stored_marks.values() if mark.label}
    first = [c for c in contents.classes.values() if c.name in FIRST_CLASSES]
    spare = [c for c in first if c.id not in used and project.awaited[c.id] <= 0]
    return [] if contents.settings.classifier else spare


def first_records(settings: ProjectSettings, class_names: Iterable[str]) -> dict[str, str]:
    classes = [Category(id=new_id(), order=n, name=name) for n, name in enumerate(class_names)]
    records: list[Record] = [settings, *classes]
    return {record.key: record.model_dump_json() for record in records}


def delete_folder(folder: Path) -> None:
    """Also for a project that can't be opened."""
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise StorageError(f"The project can't be deleted: {error.strerror}.") from error


def peek(folder: Path) -> tuple[str, int] | None:
    """A project's name and number of images, in either format. None if it can't be opened."""
    name = """SELECT json_extract(value, '$.name') FROM records
              WHERE key IN ('settings', 'setup') AND json_valid(value)"""
    count = "SELECT count(*) FROM records WHERE key GLOB 'image:*' OR length(key) = 32"
    address = f"{(folder / DATABASE).absolute().as_uri()}?mode=rw"
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(address, timeout=30, uri=True)) as database,
    ):
        found = database.execute(name).fetchone() or ("Untitled",)
        return str(found[0]), database.execute(count).fetchone()[0]
    return None
