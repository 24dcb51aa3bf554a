"""Bringing files into a visitor's project."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel

from core.data.collection import Entry, gather
from core.data.limits import MAX_FILE_BYTES
from core.errors import InputError, UnreadableError
from core.projects import edits
from core.projects.analysis import Step
from core.projects.portable import is_project_file, load_project
from core.projects.records import Item, Role
from core.projects.store import Project
from demo.example_sets import example_sets
from demo.visit import Visit


class Upload(BaseModel):
    name: str  # a label, never a path
    path: str | None = None  # none if the browser found the file too large to send


def upload(
    visit: Visit, files: list[Upload], role: Role, label: str | None = None
) -> Iterator[Step]:
    """Into one class, if `label` is given. A project file is opened, wherever it is dropped."""
    project = visit.project
    with visit.transfers.scratch() as scratch:
        named = []
        for number, file in enumerate(files):
            try:
                if file.path is None:
                    raise InputError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
                named.append((file.name, visit.transfers.claim(file.path, scratch / str(number))))
            except InputError as error:
                visit.skipped.append(UnreadableError(file.name, str(error)))
        if len(named) == 1 and (named[0][0].endswith(".fewsight") or is_project_file(named[0][1])):
            name, path = named[0]
            yield Step("Opening the project")
            visit.switch_to(visit.workspace.create(lambda folder: load_project(path, folder, name)))
            return
        found = gather(named, scratch, labelled=role != "query" and label is None)
        visit.skipped += found.skipped
        if not found.entries and not visit.skipped:
            raise InputError("There were no images in that.")
        entries = [replace(entry, label=label or entry.label) for entry in found.entries]
        yield from _add(visit, project, entries, role)


def load_example(visit: Visit, value: str) -> Iterator[Step]:
    """Into a new project, unless the open one is empty."""
    chosen = example_sets(visit.config.example_folders, not visit.config.public_demo).get(value)
    if chosen is None:
        raise InputError("There is no such example.")
    yield Step(f"Downloading ({chosen.download}, the first time)" if chosen.download else "Opening")
    with visit.transfers.scratch() as scratch, chosen.open(scratch) as (examples, queries):
        if visit.project.items:
            visit.switch_to(visit.workspace.create())
        project = visit.project
        edits.change_setup(project, name=chosen.title)
        yield from _add(visit, project, examples, "example")
        yield from _add(visit, project, queries, "query")
    visit.notices.append(f"{chosen.title}: {chosen.origin}")


def _add(visit: Visit, project: Project, entries: Sequence[Entry], role: Role) -> Iterator[Step]:
    items: list[Item] = []
    for done, result in enumerate(edits.take_in(project, entries, role), 1):
        if isinstance(result, Item):
            items.append(result)
        else:
            visit.skipped.append(result)
        if visit.paused and done < len(entries):
            visit.skipped += [UnreadableError(e.name, "you pressed Stop") for e in entries[done:]]
            break
        yield Step("Reading files", done, len(entries))
    if items:
        edits.add_items(project, items)
    if clips := sum(item.frames > 1 for item in items):
        visit.notices.append(
            f"{clips} of these {'are clips or stacks' if clips > 1 else 'is a clip or stack'}. "
            "Each is judged as a whole, from up to 8 evenly spaced frames."
        )
    if role == "query" and len(items) == 1:
        visit.view.choose("selected", items[0].id)
