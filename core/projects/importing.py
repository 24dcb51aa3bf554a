"""Adding files to a project: their pictures are read one by one, and join it in one edit."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from core.data.decoded import Pages, ReadOptions
from core.data.entry import Entry, with_series_joined
from core.data.limits import MAX_PROJECT_IMAGES, check_limit
from core.data.names import counted, name_key, reading_order, tidy
from core.data.parallel import in_threads
from core.errors import InputError, UnreadableError
from core.progress import Step
from core.projects.contents import Contents, next_order
from core.projects.edits import teachable
from core.projects.records import Category, Image, Label, Mark, Role, new_id
from core.projects.staging import Staging
from core.projects.store import Draft, Project, spare_classes
from core.projects.storing import store_entry

Setting = Literal["pages", "window"]

_PER_PROJECT = "images in one project"
_FURTHER_PICTURES = ("full", "frames", "slices", "volumes", "channels")


@dataclass
class Imported:
    marks: list[Mark] = field(default_factory=list)
    skipped: list[UnreadableError] = field(default_factory=list)
    already_there: int = 0


class Import:
    """Each entry goes to the class that its label names now, or to `class_id` if that is given.

    It follows that class through a rename or a merge, and never brings back one that was removed.
    """

    def __init__(
        self, project: Project, entries: Sequence[tuple[Entry, Role]], class_id: str | None = None
    ) -> None:
        project.refresh()
        contents = project.contents
        if any(role == "example" for _, role in entries) and teachable(contents).finds_objects:
            raise InputError(
                "This project learns from boxes. Drop fields on the right, and box objects in them."
            )
        check_limit(len(entries), MAX_PROJECT_IMAGES, _PER_PROJECT)
        self._project, self._entries, self._batch = project, entries, new_id()
        self._class_ids = [
            None if role == "query" else class_id or _id_of(contents, entry.label)
            for entry, role in entries
        ]
        self._read: dict[int, Image | UnreadableError] = {}
        self._settings, self._chosen = contents.settings, dict[str, str]()
        # Rows stay here even if a choice makes them unreadable, so that it can be changed again.
        self._depends_on: dict[Setting, set[int]] = {"pages": set(), "window": set()}
        self._may_hold_series = not contents.taught_on_clips
        self._staging = Staging(project)
        project.awaited.update(filter(None, self._class_ids))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._project.awaited.subtract(filter(None, self._class_ids))
        self._staging.close()

    def read(self) -> Generator[Step]:
        """Called again after an interruption, it carries on."""
        if self._may_hold_series:
            self._join_series()
        waiting = [row for row in range(len(self._entries)) if row not in self._read]
        for _ in in_threads(self._read_one, waiting):
            yield Step("Reading files", len(self._read), len(self._entries))

    @property
    def questions(self) -> dict[Setting, int]:
        """How many of the files read so far depend on each setting that the project lacks."""
        return {
            setting: sum(len(self._entries[row][0].files) for row in list(rows))
            for setting, rows in self._depends_on.items()
            if rows and getattr(self._settings, setting) is None
        }

    def choose(self, *, pages: Pages | None = None, window: str | None = None) -> None:
        """The next `read` reads again the files that this changes. The window "" is their own."""
        ReadOptions(pages, window or None)  # which refuses an unknown value
        given: dict[Setting, str | None] = {"pages": pages, "window": window}
        for setting, value in given.items():
            if value is None:
                continue
            if (value or None) != getattr(self._settings.but(**self._chosen).read_options, setting):
                for row in self._depends_on[setting]:
                    self._read.pop(row, None)
            self._chosen[setting] = value

    def previews(self, kind: Setting, count: int) -> list[np.ndarray]:
        """The middle frames of a few files that depend on this setting, as they are now read."""
        results = (self._read.get(row) for row in sorted(self._depends_on[kind]))
        images = [image for image in results if isinstance(image, Image)]
        places = np.linspace(0, len(images) - 1, min(count, len(images))).round().astype(int)
        clips = (self._staging.frames(images[place]) for place in places)
        return [frames[len(frames) // 2] for frames in clips]

    def commit(self, project_name: str | None = None) -> Imported:
        """The same file in the same place is not added twice, but it mends its own damage."""
        for _ in self.read():  # whatever is left, as after a choice
            pass
        report, files = Imported(), list[str]()
        with self._staging.editing("", files) as draft:
            contents, classes = draft.contents, self._classes(draft)
            present = defaultdict(list)
            for mark in contents.marks.values():
                if mark.made_by == "file":
                    image = contents.images[mark.image_id]
                    present[image.content_id, *_place(mark)].append(image)
            order = max(next_order(contents.images), next_order(contents.stored_marks))
            for row, (entry, role) in enumerate(self._entries):
                found = self._read[row]
                if isinstance(found, Image) and role != "query" and classes[row] is None:
                    removed = self._class_ids[row]
                    cause = "its class was removed meanwhile" if removed else "it has no label"
                    found = UnreadableError(entry.name, cause)
                if isinstance(found, UnreadableError):
                    report.skipped.append(found)
                    continue
                mark = _mark(found.id, order + row, role, classes[row])
                files += found.files
                twins = present[found.content_id, *_place(mark)]
                if twin := next((i for i in twins if _is_twin(i, found)), None):
                    ids = tuple(sorted({*twin.case_ids, *found.case_ids}))
                    pictures = {name: getattr(found, name) for name in _FURTHER_PICTURES}
                    draft.put(twin.but(case_ids=ids, **pictures))
                    report.already_there += 1
                else:
                    twins.append(found := found.but(order=mark.order))
                    draft.put(found, mark)
                    report.marks.append(mark)
                    draft.discard(_damaged_records_of(found.name, contents))
            if report.marks:
                total = len(contents.images) + len(report.marks)
                check_limit(total, MAX_PROJECT_IMAGES, _PER_PROJECT)
            draft.description = (
                f"add {counted(len(report.marks))}" if report.marks else "add the same files again"
            )
            if changes := self._chosen | ({"name": tidy(project_name)} if project_name else {}):
                draft.put(contents.settings.but(**changes))
        return report

    def _join_series(self) -> None:
        queries = [entry for entry, role in self._entries if role == "query"]
        series = {entry.path: entry for entry in with_series_joined(queries) if entry.series}
        joined = {path for entry in series.values() for path in entry.files} - series.keys()
        rows = [
            ((series.get(entry.path, entry) if role == "query" else entry, role), class_id)
            for (entry, role), class_id in zip(self._entries, self._class_ids, strict=True)
            if role != "query" or entry.path not in joined
        ]
        self._entries, self._class_ids = [row[0] for row in rows], [row[1] for row in rows]
        self._may_hold_series = False

    def _read_one(self, row: int) -> None:
        entry, settings = self._entries[row][0], self._settings.but(**self._chosen)
        try:
            image, about = store_entry(
                entry.under(settings.read_options), self._staging, settings.salt
            )
        except UnreadableError as error:
            self._read[row] = UnreadableError(entry.name, error.cause)
            return
        if about.pages_unexplained and not entry.options.pages:
            self._depends_on["pages"].add(row)
        if about.is_ct and not entry.options.window:
            self._depends_on["window"].add(row)
        self._read[row] = image.but(batch=self._batch)

    def _classes(self, draft: Draft) -> list[Category | None]:
        """Each entry's. New ones take the place of the empty ones that a project starts with."""
        contents, rows = (
            draft.contents,
            list(enumerate(zip(self._entries, self._class_ids, strict=True))),
        )
        unknown = {
            name_key(entry.label): tidy(entry.label)
            for row, ((entry, role), known) in rows
            if entry.label and role != "query" and not known and isinstance(self._read[row], Image)
        }
        named, order = {}, next_order(contents.classes)
        for number, key in enumerate(sorted(unknown, key=reading_order)):
            new = Category(id=new_id(), order=order + number, name=unknown[key])
            named[key] = contents.class_named(key) or new
        draft.put(*named.values())
        if any(category.id not in contents.classes for category in named.values()):
            draft.remove(
                *(c for c in spare_classes(self._project, contents) if c not in named.values())
            )
        return [
            contents.heir(known) if known else named.get(name_key(entry.label or ""))
            for _, ((entry, _), known) in rows
        ]


def add_files(project: Project, entries: Sequence[Entry], role: Role) -> Imported:
    """An import with no one watching."""
    with Import(project, [(entry, role) for entry in entries]) as adding:
        return adding.commit()


def _id_of(contents: Contents, name: str | None) -> str | None:
    category = contents.class_named(name or "")
    return category.id if category else None


def _mark(image_id: str, order: int, role: Role, category: Category | None) -> Mark:
    label = None
    if category and role != "query":
        label = Label(class_id=category.id, origin="test" if role == "test" else "given")
    return Mark(id=new_id(), order=order, image_id=image_id, role=role, label=label)


def _place(mark: Mark) -> tuple[Role, str | None]:
    return mark.role, mark.label.class_id if mark.label and mark.role != "query" else None


def _damaged_records_of(name: str, contents: Contents) -> list[str]:
    return [
        key
        for key, damage in contents.set_aside.items()
        if key.startswith((Image.kind, Mark.kind)) and _same_file(damage.name, name)
    ]


def _is_twin(kept: Image, found: Image) -> bool:
    """For equal working copies. A stack that was kept without its slices now gains them."""
    return _same_file(kept.name, found.name) and kept.slices in ((), found.slices)


def _same_file(first: str, second: str) -> bool:
    """A file, and that file with its folder or in a ZIP of its folder."""
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")
