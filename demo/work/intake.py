"""The jobs that bring files into a project."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from core.collections.box_tables import read_boxes
from core.collections.collection import (
    Choices,
    Collection,
    Question,
    interpret,
    list_files,
    without_masks,
)
from core.collections.listing import Listing
from core.data.decoded import CT_WINDOWS
from core.data.entry import Entry
from core.data.file_kinds import own_kind
from core.data.limits import MAX_FILE_BYTES
from core.data.names import counted
from core.data.sample import shrink
from core.errors import InputError, UnreadableError
from core.identity.case_ids import case_ids, id_in_name
from core.progress import Step
from core.projects.importing import Import, Imported
from core.projects.portable import load_project
from core.projects.records import Role
from demo.work.box_intake import add_boxes, box_tables
from demo.work.engine import import_engine
from demo.work.example_sets import ExampleSet
from demo.work.jobs import Job, Steps, through_pauses
from demo.work.open_project import Delivery, OpenProject
from demo.work.reading import Reading, read_classes, thumbnails
from demo.work.workspace import Workspace

# Each depends on those before it, so a new answer voids the later ones.
_CHOICES = ("encoding", "table", "column", "level", "test_split", "names")
_FILE_QUESTIONS = {
    "pages": (
        "These files have several pages, and don't say what they are. What are they?",
        {
            "slices": "slices of one scan",
            "channels": "colour channels of one picture",
            "frames": "frames of a clip",
        },
    ),
    "window": (
        "Which window should CT images be seen in?",
        {"": "as saved in each file"}
        | {
            name: f"level {level:g}, width {width:g}" for name, (level, width) in CT_WINDOWS.items()
        },
    ),
}


@dataclass(frozen=True)
class Intake:
    """Files on their way into a project, from one browser tab."""

    workspace: Workspace
    opened: OpenProject
    tab: str
    scratch: Path
    job: Job

    def take(
        self, files: Sequence[tuple[str, Path | None]], role: Role, class_id: str | None
    ) -> Steps[None]:
        """Into one class, if that is given. One of our own files is opened, wherever it lands."""
        sent = [(name, path) for name, path in files if path]
        if len(files) == len(sent) == 1 and (kind := own_kind(sent[0][1], sent[0][0])):
            return (yield from self._open(*sent[0], kind))
        too_large = f"it is over the limit of {MAX_FILE_BYTES:,} bytes"
        left_out = [UnreadableError(name, too_large) for name, path in files if not path]
        listing = yield from self._at_once("Unpacking", lambda: list_files(sent, self.scratch))
        tables, listing = box_tables(self.opened, listing, role)
        role, class_id = ("query", None) if tables else (role, class_id)
        collection, reading = yield from self._interpreted(
            listing, role, role != "query" and not class_id
        )
        left_out += collection.skipped
        if not (collection.entries or left_out or tables):
            raise InputError("There were no images in that.")
        tests = collection.test_names if role == "example" else ()
        entries = [(e, "test" if e.name in tests else role) for e in collection.entries]
        if reading.classes:
            self.opened.readings[role] = reading
        try:
            imported = yield from self._add(self.opened, entries, class_id, left_out)
        finally:
            self.opened.readings.pop(role, None)
        for table in tables:
            add_boxes(self.opened, table)
        if reading.classes and imported.marks:
            self.opened.readings[role] = self._as_added(collection, reading, imported)
        if role == "query" and imported.marks:
            self.opened.deliveries.append(Delivery(self.tab, "mark", imported.marks[0].id))

    def take_example(self, chosen: ExampleSet) -> Steps[None]:
        """Into a new project, unless the open one is empty."""
        with chosen.open(self.scratch, self._report) as (examples, queries):
            yield Step("Opening")
            opened, contents = self.opened, self.opened.project.contents
            importing = any(job.resumable for job in opened.jobs)
            if contents.images or contents.settings.classifier or importing:
                opened = self.workspace.create()
            entries: list[tuple[Entry, Role]] = [(entry, "example") for entry in examples]
            entries += [(entry, "query") for entry in queries]
            yield from self._add(opened, entries, None, [], chosen.title)
        if chosen.boxes and (table := read_boxes(chosen.boxes, chosen.boxes.name)):
            add_boxes(opened, table)
            opened.notices.clear()
        opened.tell(f"{chosen.title}: {chosen.origin}")
        self._hand_over(opened)

    def _open(self, name: str, path: Path, kind: str) -> Steps[None]:
        folder, options = self.workspace.new_folder(), self.workspace.options
        yield Step(f"Opening the {kind}")
        if kind == "project":
            project = yield from through_pauses(lambda: load_project(path, folder, name))
        else:
            import_engine(options.device)
            from core.projects.saved_classifier import project_for

            project = project_for(path, folder, name, options.models)
        project.close()
        opened = self.workspace.open(folder.name)
        opened.project.pictures.damaged = project.pictures.damaged
        self._hand_over(opened)

    def _hand_over(self, opened: OpenProject) -> None:
        opened.edited()
        if opened is not self.opened:
            self.opened.deliveries.append(Delivery(self.tab, "project", opened.id, opened))

    def _interpreted(
        self, listing: Listing, role: Role, labelled: bool
    ) -> Steps[tuple[Collection, Reading]]:
        """Waits for the visitor wherever the files could be read in another way."""
        pattern = self.opened.project.contents.settings.patient_pattern
        thumbnail, asked = thumbnails(), False

        def read(choices: Choices) -> tuple[Collection, Reading]:
            found = interpret(listing, labelled=labelled, choices=choices)
            if role != "query" and not labelled:
                found = without_masks(found)
            if role != "example":
                questions = [q for q in found.questions if q.choice != "test_split"]
                found = replace(found, questions=questions, test_names=frozenset())
            ids = {
                e.name: e.case_ids | case_ids(id_in_name(e.name, pattern)) for e in found.entries
            }
            return found, Reading(
                "Check how these files were read",
                read_classes(found, thumbnail, ids),
                names=tuple(e.name for e in found.entries if not e.name.isascii())[:4],
                notes=tuple(found.notes),
                skipped=tuple(found.skipped),
                questions=tuple(found.questions),
                choices=choices,
                images=len(found.entries),
            )

        found, reading = yield from self._at_once("Looking at the files", lambda: read(Choices()))
        while asked := asked or any(map(_needs_asking, found.questions)):
            if (answer := (yield from self.job.ask(reading))) is None:
                if any(question.open for question in found.questions):
                    continue
                break
            choices = _with_choice(reading.choices or Choices(), *answer)
            try:
                found, reading = yield from self._at_once("Looking", lambda c=choices: read(c))  # type: ignore[misc]
            except InputError as error:
                reading = replace(reading, problem=str(error))
        return found, reading

    def _add(
        self,
        opened: OpenProject,
        entries: Sequence[tuple[Entry, Role]],
        class_id: str | None,
        left_out: list[UnreadableError],
        project_name: str | None = None,
    ) -> Steps[Imported]:
        with Import(opened.project, entries, class_id) as adding:
            yield from through_pauses(adding.read)
            for name in list(adding.questions):
                yield from self._settled(adding, name)
            yield Step("Saving")  # the last chance to stop
            imported = adding.commit(project_name)
        if skipped := [*left_out, *imported.skipped]:
            opened.tell(f"Skipped: {counted(len(skipped), 'file')}", True, *skipped)
        if imported.already_there:
            opened.tell(f"Not added twice: {counted(imported.already_there)} that the project has.")
        images = (opened.project.contents.images.get(mark.image_id) for mark in imported.marks)
        if clips := sum(image.frames > 1 and not image.slices for image in images if image):
            opened.tell(
                f"{counted(clips, 'clip')}: each is judged whole, from up to 8 of its frames."
            )
        opened.edited()
        return imported

    def _settled(self, adding: Import, name: Any) -> Steps[None]:
        """Asks once for a project, since its examples and the rest must be read alike."""
        prompt, answers = _FILE_QUESTIONS[name]
        answer: tuple[str, str] | None = name, next(iter(answers))
        while answer:
            choice: dict[str, Any] = {name: answer[1]}
            adding.choose(**choice)
            yield from through_pauses(adding.read)
            reading = Reading(
                "One question about these files",
                pictures=tuple(shrink(frame, 160) for frame in adding.previews(name, 5)),
                notes=("The answer holds for all such files in this project.",),
                questions=(Question(name, prompt, answers, answer[1], open=False),),
                images=adding.questions[name],
            )
            answer = yield from self.job.ask(reading)

    def _as_added(self, collection: Collection, reading: Reading, imported: Imported) -> Reading:
        """Without the files that could not be read, and with the cases that headers gave."""
        contents = self.opened.project.contents
        ids = {i.name: contents.case_ids[i.id] for i in contents.images.values()}
        added = replace(collection, entries=[e for e in collection.entries if e.name in ids])
        pictures = {found.name: found.pictures for found in reading.classes}
        classes = read_classes(added, lambda entry: None, ids)
        return replace(
            reading,
            classes=tuple(replace(found, pictures=pictures[found.name]) for found in classes),
            skipped=(*reading.skipped, *imported.skipped),
            images=len(added.entries),
        )

    def _at_once(self, stage: str, work: Callable[[], Any]) -> Steps[Any]:
        def step() -> Steps[Any]:
            yield Step(stage)
            return work()

        return through_pauses(step)

    def _report(self, step: Step) -> None:
        self.job.step = step


def _needs_asking(question: Question) -> bool:
    """A table that was understood outranks folder names, and needs no question."""
    return question.open or question.choice not in ("table", "column")


def _with_choice(choices: Choices, name: str, value: Any) -> Choices:
    if name == "names":  # (a class as it is shown, its new name)
        shown, new = value
        mended = {read: new if now == shown else now for read, now in choices.names}
        known = shown in dict(choices.names).values()
        return replace(choices, names=tuple((mended if known else mended | {shown: new}).items()))
    if name not in _CHOICES:
        return choices
    earlier = {field: getattr(choices, field) for field in _CHOICES[: _CHOICES.index(name)]}
    return Choices(**earlier, **{name: value})
