"""The header, with its menus, and the start of the Classify column."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from core.data.reading import read_sample
from core.data.sample import shrink
from core.projects.history import Edit
from core.registry import HEADS, download_of
from demo.page.pictures import embedded
from demo.page.scene import Scene
from demo.work.engine import device_names
from demo.work.example_sets import example_sets
from demo.work.workspace import Listing

_ASK_FROM_MEGABYTES = 1000


@dataclass(frozen=True)
class Option:
    value: str
    title: str
    about: str
    chosen: bool = False
    download: str = ""
    pictures: tuple[str, ...] = ()
    question: str = ""  # to confirm before it is chosen


@dataclass(frozen=True)
class Header:
    project_id: str
    name: str
    folder: str  # empty where it is no business of the visitor's
    undo: Edit | None
    redo: Edit | None
    sets: tuple[Option, ...]
    model: str
    device: str
    models: tuple[Option, ...]  # none for a saved classifier
    domain_models: tuple[Option, ...]
    heads: tuple[Option, ...]
    others: tuple[Listing, ...]
    can_classify: bool
    user: str | None
    public_demo: bool


@dataclass(frozen=True)
class Start:
    has_queries: bool
    earlier: tuple[Listing, ...]
    sets: tuple[Option, ...]  # while the project is empty


def header(scene: Scene) -> Header:
    settings, options = scene.contents.settings, scene.visit.options
    heads = {"": "What suits the model."} | {name: head.use for name, head in HEADS.items()}
    offered = {} if settings.classifier else options.models
    models = [_model(name, use, name == settings.model) for name, use in offered.items()]
    return Header(
        scene.opened.id,
        settings.name,
        "" if options.logins or options.public_demo else str(scene.project.folder),
        scene.project.undoable,
        scene.project.redoable,
        _sets(scene, downloads=not options.public_demo),
        Path(settings.model).name,
        device_names.get(options.device, ""),
        tuple(model for model in models if not download_of(model.value)),
        tuple(model for model in models if download_of(model.value)),
        tuple(
            Option(name, name or "the model's own", use, name == (settings.head or ""))
            for name, use in heads.items()
        ),
        _others(scene),
        scene.contents.can_classify,
        scene.visit.user,
        options.public_demo,
    )


def start(scene: Scene) -> Start:
    contents = scene.contents
    if contents.images or contents.settings.classifier:
        return Start(bool(contents.queries or contents.fields), (), ())
    earlier = tuple(listing for listing in _others(scene) if listing.images is not None)
    return Start(False, earlier[:3], _sets(scene, downloads=False, lessons=False))


def _model(name: str, use: str, chosen: bool) -> Option:
    if (download := download_of(name)) is None:
        return Option(name, Path(name).name, use, chosen)
    about = f"{use} Licence: {download.licence}. {download.caution}".strip()
    if download.is_on_disk:
        return Option(name, name, f"{about} Downloaded, {download.size}.", chosen)
    question = f"Download {download.size} for {name}?" * (download.megabytes >= _ASK_FROM_MEGABYTES)
    return Option(name, name, about, chosen, download.size, question=question)


def _others(scene: Scene) -> tuple[Listing, ...]:
    return tuple(p for p in scene.visit.workspace.projects() if p.id != scene.opened.id)


def _sets(scene: Scene, downloads: bool, lessons: bool = True) -> tuple[Option, ...]:
    return tuple(
        Option(key, s.title, s.origin, download=s.download, pictures=tuple(map(_cover, s.cover)))
        for key, s in example_sets(scene.visit.options.example_folders, downloads).items()
        if lessons or not s.for_lesson
    )


@cache
def _cover(path: Path) -> str:
    return embedded(shrink(read_sample(path).frames[0], 116), "jpeg")
