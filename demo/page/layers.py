"""Layers: what does the network see?"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from core.data.cutting import Box
from core.data.parallel import in_threads
from core.data.sample import Sample
from core.errors import UnreadableError
from core.projects.fit import Fit
from demo.page import gallery, layer_worth
from demo.page.image_map import map_study
from demo.page.layer_charts import layer_words
from demo.page.layer_worth import Ideas, Words, Worth
from demo.page.parts import Chart, Name, NotReady, Plate, Strip
from demo.page.pictures import overlay, sized, spot_picture, tinted
from demo.page.scene import Scene
from demo.page.studies import Finding, Study
from demo.page.view import View
from demo.work.jobs import Steps

if TYPE_CHECKING:
    from core.explain.layer_maps import LayerMaps

_EXAMPLES, _EXAMPLE_SIDE = 4, 320


@dataclass(frozen=True)
class Drawn:
    """One image at one layer."""

    tinted: str
    vectors: str  # the address of its patches', by which static/likeness.js compares spots
    patches: int  # along a side
    box: Box  # that they cover


@dataclass(frozen=True)
class Inside:
    drawn: Drawn
    name: str
    depth: int
    count: int
    stage: str  # early, middle or late
    sides: tuple[int, int]  # in pixels: as it is drawn, and as the classifier sees it


@dataclass(frozen=True)
class Example:
    plate: Plate
    drawn: Drawn
    name: Name


@dataclass(frozen=True)
class Channel:
    number: int
    favours: Name
    picture: str
    patches: tuple[str, ...]


@dataclass(frozen=True)
class Rebuilt:
    base_classes: tuple[tuple[str, float], ...]
    left_over: float  # as a share of the image's features
    predicted: float
    maps: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Layers:
    strip: Strip
    plate: Plate
    view: View
    inside: Finding[Inside]
    examples: Finding[tuple[Example, ...]]
    map: Finding[Chart]
    ideas: Finding[Ideas]
    rebuilt: Finding[Rebuilt]
    channels: Finding[tuple[Channel, ...]]
    worth: Finding[Worth]
    words: Finding[Words]


def layers(scene: Scene) -> Layers | NotReady:
    if (mark := scene.subject) is None or not (wanted := studies(scene)):
        return scene.not_ready()
    found = {study.name: scene.studies.finding(study) for study in wanted}
    names = ("inside", "examples", "map", "ideas", "rebuilt", "channels", "worth", "words")
    findings: dict[str, Any] = {name: found.get(name, Finding()) for name in names}
    return Layers(scene.strip(mark), scene.plate(mark), scene.view, **findings)


def studies(scene: Scene) -> list[Study[Any]]:
    """In the order in which they stand on the page."""
    mark, fit, depth = scene.subject, scene.fit, scene.view.depth
    if mark is None or not (fit or scene.updating):
        return []
    sample, frame = scene.on_show(mark)

    def study(name: str, details: object, compute: Callable[..., Any]) -> Study[Any]:
        work = partial(compute, scene, fit, sample, frame) if fit else None
        return Study(name, (mark.id, sample.content_id, frame), (fit, sample, details), work)

    inside, rebuilt = study("inside", depth, _inside), study("rebuilt", None, _rebuilt)
    if scene.contents.settings.classifier:
        return [inside, rebuilt]
    first = [inside, study("examples", depth, _examples), map_study(scene)]
    if fit and len(fit.classifier.fitted.classes) == 1:
        return [*first, rebuilt]
    ideas, *rest = layer_worth.studies(scene)
    return [*first, ideas, rebuilt, study("channels", depth, _channels), *rest]


def _on_show(scene: Scene, fit: Fit, sample: Sample, frame: int) -> tuple[LayerMaps, str]:
    from core.explain.layer_maps import LayerMaps
    from core.framing import framed

    classifier, depth = fit.classifier, scene.view.depth
    item, encoder = classifier.described([sample])[0], classifier.encoder
    seen = framed(item, classifier.fitted, classifier.describe).item.sample
    key, names = (encoder, seen, frame), encoder.shown_layers
    own = [name for name in names if "-" not in name]  # of the network that sees the whole image
    layer = own[len(own) // 2] if depth is None else names[min(depth, len(names) - 1)]
    return scene.studies.memo("layer maps", key, lambda: LayerMaps(*key)), layer


def _drawn(scene: Scene, maps: LayerMaps, layer: str, of: LayerMaps, name: str = "") -> Drawn:
    picture = tinted(of.sample.on_canvas(of.frame), maps.colours(layer, of), of.sample.region)
    vectors = maps.vectors(layer, of)
    address = gallery.keep(scene.visit.workspace.owner, vectors.tobytes())
    return Drawn(
        scene.hang(picture, "jpeg", name),
        address,
        len(vectors),
        of.sample.region.box or (0, 0, 1, 1),
    )


def _inside(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Inside:
    maps, layer = _on_show(scene, fit, sample, frame)
    encoder, names = maps.encoder, maps.encoder.shown_layers
    kin = [name for name in names if name.rpartition("-")[0] == layer.rpartition("-")[0]]
    return Inside(
        _drawn(scene, maps, layer, maps, layer),
        layer_words(layer),
        names.index(layer),
        len(names),
        ("early", "middle", "middle", "late")[4 * kin.index(layer) // len(kin)],
        (encoder.fine_size, encoder.size),
    )


def _examples(scene: Scene, fit: Fit, sample: Sample, frame: int) -> tuple[Example, ...]:
    """The first of each class in turn. They stay the same from image to image, to compare by."""
    from core.explain.layer_maps import LayerMaps

    (maps, layer), labels = _on_show(scene, fit, sample, frame), fit.classifier.fitted.check.labels
    turns = [(labels[:row] == label).sum() for row, label in enumerate(labels)]
    classes = set(labels.tolist())
    rows = sorted(range(len(labels)), key=turns.__getitem__)[: max(_EXAMPLES, min(len(classes), 6))]

    def shown(row: int) -> Example | None:
        mark, own = fit.examples[row], sized(fit.classifier.examples.samples[row], _EXAMPLE_SIDE)
        try:
            middle = len(own.frames) // 2
            drawn = _drawn(scene, maps, layer, LayerMaps(maps.encoder, own, middle))
        except UnreadableError:  # it teaches from its descriptors, but can't be shown
            return None
        plate = Plate(mark.id, scene.hang(own.on_canvas(middle), "jpeg"), own.size, own.region.box)
        return Example(plate, drawn, scene.name(scene.contents.label_of(mark)))

    return tuple(filter(None, in_threads(shown, sorted(rows, key=labels.__getitem__))))


def _channels(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Steps[tuple[Channel, ...]]:
    study = yield from layer_worth.layer_study(scene, fit)
    (maps, layer), image = _on_show(scene, fit, sample, frame), sample.on_canvas(frame)
    return tuple(
        Channel(
            channel.number,
            scene.name(channel.favours),
            scene.hang(overlay(image, maps.response(layer, channel.number)), "jpeg"),
            tuple(
                scene.hang(spot_picture(study.samples[spot.example], spot), "jpeg")
                for spot in channel.spots
            ),
        )
        for channel in study.channels(layer)
    )


def _rebuilt(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Rebuilt | None:
    from core.explain.explanation import onto_image

    if (found := fit.classifier.encoder.reconstruction(sample, frame)) is None:
        return None
    image = sample.on_canvas(frame)
    maps = {name: onto_image(grid, sample).clip(0, 1) for name, grid in found.mid_maps.items()}
    return Rebuilt(
        tuple(found.base_classes.items())[:8],
        *found.shares_left_over,
        tuple(
            (layer_words(name), scene.hang(overlay(image, heat), "jpeg", f"transformed {name}"))
            for name, heat in maps.items()
        ),
    )
