"""The changes that a person can make to a project. Each is one step to undo."""

import hmac
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, TypeVar

from core.data.collection import Entry
from core.data.limits import MAX_PROJECT_IMAGES, check_limit
from core.data.names import name_key, patient_in_name, reading_order, tidy
from core.data.parallel import in_threads
from core.errors import InputError, UnreadableError
from core.projects.records import Item, Role, Setup
from core.projects.store import Project

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_PLACEHOLDERS = Setup.model_fields["classes"].default


def _alone(
    edit: Callable[Concatenate[Project, _Arguments], _Result],
) -> Callable[Concatenate[Project, _Arguments], _Result]:
    """An edit reads the project and then writes it; no other may come between."""

    def locked(project: Project, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with project.lock:
            project.refresh()
            return edit(project, *args, **kwargs)

    return locked


def take_in(
    project: Project, entries: Sequence[Entry], role: Role
) -> Iterator[Item | UnreadableError]:
    """Stores each file's pixels. The images join the project when given to `add_items`."""
    check_limit(len(project.items) + len(entries), MAX_PROJECT_IMAGES, "images in one project")
    salt = project.setup.salt.encode()

    def store(entry: Entry) -> Item | UnreadableError:
        try:
            sample = entry.read()
        except UnreadableError as error:
            return error
        project.pixels.put(sample)
        return Item(
            id=secrets.token_hex(16),
            order=0,
            name=entry.name.encode(errors="replace").decode(),
            role=role,
            label=None if role == "query" else entry.label,
            content_id=sample.content_id,
            height=sample.size[0],
            width=sample.size[1],
            frames=sample.frame_count,
            patient=sample.group and hmac.digest(salt, sample.group.encode(), "sha256").hex()[:32],
        )

    return in_threads(store, entries)


@_alone
def add_items(project: Project, items: Sequence[Item]) -> None:
    """New labels become classes, in place of the empty ones that a project starts with."""
    known = project.setup.classes
    items = [
        item
        if item.label in known
        else _with(item, label=project.renamed.get(item.label or "", item.label))
        for item in items
    ]
    classes = {name_key(name): name for name in project.setup.classes}
    labels = {name_key(item.label): tidy(item.label) for item in items if item.label}
    if labels.keys() - classes.keys():
        used = {item.label for item in project.items.values()}
        empty = {name_key(name) for name in _PLACEHOLDERS if name not in used} - labels.keys()
        classes = {key: name for key, name in classes.items() if key not in empty}
        classes |= {
            key: labels[key] for key in sorted(labels, key=reading_order) if key not in classes
        }
    start = 1 + max((item.order for item in project.items.values()), default=0)
    added = [
        _with(item, order=start + n, label=item.label and classes[name_key(item.label)])
        for n, item in enumerate(items)
    ]
    setup = _with(project.setup, classes=tuple(classes.values()))
    project.edit(f"add {len(items)} image{'s' * (len(items) != 1)}", setup=setup, put=added)


@_alone
def add_class(project: Project) -> str:
    taken = set(map(name_key, project.setup.classes))
    names = (f"Class {chr(65 + n) if n < 26 else n + 1}" for n in range(len(taken) + 1))
    name = next(name for name in names if name_key(name) not in taken)
    project.edit("add a class", setup=_with(project.setup, classes=(*project.setup.classes, name)))
    return name


@_alone
def rename_class(project: Project, old: str, new: str) -> None:
    """Taking another class's name merges the two."""
    _check_class(project, old)
    if not (new := tidy(new)):
        raise InputError("A class needs a name.")
    others = {name_key(name): name for name in project.setup.classes if name != old}
    merging, new = name_key(new) in others, others.get(name_key(new), new)
    classes = tuple(dict.fromkeys(new if name == old else name for name in project.setup.classes))
    renamed = [
        _with(item, **dict.fromkeys(fields, new))
        for item in project.items.values()
        if (fields := [f for f in ("label", "model_label") if getattr(item, f) == old])
    ]
    description = "merge two classes" if merging else "rename a class"
    project.edit(description, setup=_with(project.setup, classes=classes), put=renamed)
    project.renamed[old] = new


@_alone
def remove_class(project: Project, name: str) -> None:
    """Its examples go; queries that were reviewed into it become plain queries again."""
    _check_class(project, name)
    members = [item for item in project.items.values() if item.label == name]
    project.edit(
        "remove a class",
        setup=_with(project.setup, classes=tuple(c for c in project.setup.classes if c != name)),
        put=[_unreviewed(item) for item in members if item.reviewed],
        remove=[item.id for item in members if not item.reviewed],
    )


@_alone
def set_label(project: Project, item_id: str, label: str, **model_said: Any) -> None:
    """Moves an example, or reviews a query. `model_said` fills in the item's `model_` fields."""
    _check_class(project, label)
    item = project.item(item_id)
    description = "review an image" if item.role == "query" else "move an image"
    project.edit(description, put=[_with(item, label=label, **model_said)])


@_alone
def stop_teaching(project: Project, item_id: str) -> None:
    """Removes an example. A reviewed query stays, as a query."""
    item = project.item(item_id)
    if item.reviewed:
        project.edit("take back a review", put=[_unreviewed(item)])
    else:
        remove_items(project, [item_id])


@_alone
def remove_items(project: Project, item_ids: Iterable[str]) -> None:
    ids = [project.item(item_id).id for item_id in item_ids]
    project.edit(f"remove {len(ids)} image{'s' * (len(ids) != 1)}", remove=ids)


@_alone
def set_region(project: Project, item_id: str | None, **fields: Any) -> None:
    """Sets `box` or `threshold` for one image; or, with no image, for all, now and later."""
    if item_id:
        item = project.item(item_id)
        project.edit("change a region", put=[_with(item, region=replace(item.region, **fields))])
        return
    cleared = [
        _with(item, region=region)
        for item in project.items.values()
        if (region := replace(item.region, **dict.fromkeys(fields))) != item.region
    ]
    setup = _with(project.setup, region=replace(project.setup.region, **fields))
    project.edit("change all regions", setup=setup, put=cleared)


@_alone
def change_setup(project: Project, **fields: Any) -> None:
    for item in project.items.values():
        patient_in_name(item.name, fields.get("patient_pattern"))
    patient_in_name("", fields.get("patient_pattern"))
    description = f"change the {next(iter(fields)).replace('_', ' ')}"
    project.edit(description, setup=_with(project.setup, **fields))


def _check_class(project: Project, name: str) -> None:
    if name not in project.setup.classes:
        raise InputError(f"There is no class called {name!r} any more.")


def _unreviewed(item: Item) -> Item:
    fields = [name for name in Item.model_fields if name == "label" or name.startswith("model_")]
    return _with(item, **{name: Item.model_fields[name].default for name in fields})


def _with(record: Any, **fields: Any) -> Any:
    return record.model_copy(update=fields)
