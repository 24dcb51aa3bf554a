"""Bringing files into a visitor's project."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from core.data.collection import Entry, gather
from core.data.limits import MAX_FILE_BYTES
from core.errors import InputError, UnreadableError
from core.projects import edits
from core.projects.analysis import Step
from core.projects.portable import is_project_file, load_project
from core.projects.records import Item, Role
from demo.example_sets import example_sets
from demo.visit import Visit


class Upload(BaseModel):
    name: str  # a label, never a path
    path: str | None = None  # none if the browser found the file too large to send


def upload(
    visit: Visit, files: list[Upload], role: Role, label: str | None = None
) -> Iterator[Step]:
    """Into one class, if `label` is given. A project file is opened, wherever it is dropped."""
    named = [(file.name, visit.transfers.uploaded(file.path)) for file in files if file.path]
    too_large = f"it is over the limit of {MAX_FILE_BYTES:,} bytes"
    visit.skipped = [UnreadableError(file.name, too_large) for file in files if not file.path]
    try:
        yield Step("Reading files")
        if len(named) == 1 and (named[0][0].endswith(".fewsight") or is_project_file(named[0][1])):
            name, path = named[0]
            visit.switch_to(visit.workspace.create(lambda folder: load_project(path, folder, name)))
            return
        with visit.transfers.scratch() as scratch:
            found = gather(named, scratch, labelled=role != "query" and label is None)
            visit.skipped += found.skipped
            if not found.entries and not visit.skipped:
                raise InputError("There were no images in that.")
            yield from _add(
                visit, [replace(e, label=label or e.label) for e in found.entries], role
            )
    finally:
        for _, path in named:
            _remove_upload(path)


def load_example(visit: Visit, value: str) -> Iterator[Step]:
    """Into a new project, unless the open one is empty."""
    chosen = example_sets(visit.config.example_folders, not visit.config.public_demo).get(value)
    if chosen is None:
        raise InputError("There is no such example.")
    yield Step(f"Downloading ({chosen.download}, the first time)" if chosen.download else "Opening")
    with visit.transfers.scratch() as scratch, chosen.open(scratch) as (examples, queries):
        if visit.project.items:
            visit.switch_to(visit.workspace.create())
        edits.change_setup(visit.project, name=chosen.title)
        yield from _add(visit, examples, "example")
        yield from _add(visit, queries, "query")
    visit.notices.append(f"{chosen.title}: {chosen.origin}")


def _add(visit: Visit, entries: Sequence[Entry], role: Role) -> Iterator[Step]:
    project, items = visit.project, list[Item]()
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


def _remove_upload(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):  # another visitor's copy of the same file may share the folder
        path.parent.rmdir()
