"""Adding files to a project: their pictures are read one by one, and join it in one edit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from core.data.bare_jpeg import bare_jpeg
from core.data.entry import Entry
from core.data.limits import MAX_PROJECT_IMAGES, check_limit
from core.data.names import counted, name_key, reading_order, tidy
from core.data.parallel import in_threads
from core.data.reading import decoding
from core.data.sample import WORKING_SIDE, Sample, has_full_size
from core.errors import UnreadableError
from core.identity.case_ids import salted
from core.progress import Step
from core.projects.contents import Contents, next_order
from core.projects.edits import teachable
from core.projects.pictures import name_for, png_of
from core.projects.records import Category, FileFacts, Image, Label, Mark, Role, new_id
from core.projects.staging import Staging
from core.projects.store import FIRST_CLASSES, Draft, Project

_PER_PROJECT = "images in one project"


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
        if any(role == "example" for _, role in entries):
            teachable(contents)
        check_limit(len(entries), MAX_PROJECT_IMAGES, _PER_PROJECT)
        self._project, self._entries, self._batch = project, entries, new_id()
        self._class_ids = [
            None if role == "query" else class_id or _id_of(contents, entry.label)
            for entry, role in entries
        ]
        self._read: dict[int, Image | UnreadableError] = {}
        self._staging = Staging(project)
        project.awaited.update(filter(None, self._class_ids))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._project.awaited.subtract(filter(None, self._class_ids))
        self._staging.close()

    def read(self) -> Iterator[Step]:
        """Called again after an interruption, it carries on."""
        waiting = [row for row in range(len(self._entries)) if row not in self._read]
        for _ in in_threads(self._read_one, waiting):
            yield Step("Reading files", len(self._read), len(self._entries))

    def commit(self, project_name: str | None = None) -> Imported:
        """The same file in the same place is not added twice, but it mends its own damage."""
        report, files = Imported(), list[str]()
        with self._staging.editing("", files) as draft:
            contents, classes = draft.contents, self._classes(draft)
            present = defaultdict(list)
            for mark in contents.marks.values():
                image = contents.images[mark.image_id]
                present[image.content_id, *_place(mark)].append(image)
            order = max(next_order(contents.images), next_order(contents.marks))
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
                if twin := next((i for i in twins if _same_file(i.name, found.name)), None):
                    ids = tuple(sorted({*twin.case_ids, *found.case_ids}))
                    draft.put(twin.but(case_ids=ids, full=found.full))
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
            if project_name:
                draft.put(contents.settings.but(name=tidy(project_name)))
        return report

    def _read_one(self, row: int) -> None:
        entry = self._entries[row][0]
        try:
            self._read[row] = self._store(entry)
        except UnreadableError as error:
            self._read[row] = UnreadableError(entry.name, error.cause)

    def _store(self, entry: Entry) -> Image:
        salt, full = self._project.contents.settings.salt, None
        with decoding(entry.path, entry.options, WORKING_SIDE) as decoded:
            sample = Sample.of(decoded)
            if has_full_size(sample.size, sample.frame_count):
                content, suffix = (
                    (bare_jpeg(entry.path.read_bytes()), ".full.jpg")
                    if decoded.format in ("JPEG", "MPO")
                    else (png_of(decoded.frames[0][None]), ".full.png")
                )
                full = self._staging.put(name_for(content, suffix), content)
        self._staging.put(f"{sample.content_id}.png", png_of(sample.frames))
        return Image(
            id=new_id(),
            order=0,
            name=entry.name.encode(errors="replace").decode(),
            content_id=sample.content_id,
            height=sample.size[0],
            width=sample.size[1],
            frames=sample.frame_count,
            case_ids=tuple(sorted(salted(sample.case_ids | entry.case_ids, salt))),
            full=full,
            batch=self._batch,
            file=FileFacts(size=entry.path.stat().st_size, format=decoded.format),
        )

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
            used = {mark.label.class_id for mark in contents.marks.values() if mark.label}
            used |= {category.id for category in named.values()} | set(+self._project.awaited)
            first = (c for c in contents.classes.values() if c.name in FIRST_CLASSES)
            draft.remove(
                *(c for c in first if c.id not in used and not contents.settings.classifier)
            )
        return [
            contents.heir(known) if known else named.get(name_key(entry.label or ""))
            for _, ((entry, _), known) in rows
        ]


def add_files(project: Project, entries: Sequence[Entry], role: Role) -> Imported:
    """An import with no one watching."""
    with Import(project, [(entry, role) for entry in entries]) as adding:
        for _ in adding.read():
            pass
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


def _same_file(first: str, second: str) -> bool:
    """A file, and that file with its folder or in a ZIP of its folder."""
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")
