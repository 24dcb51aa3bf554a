"""Layers: what does the network see?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from core.data.sample import Sample
from core.progress import Step
from core.projects.fit import Fit
from demo.page import charts
from demo.page.parts import Chart, Name, NotReady, Strip
from demo.page.pictures import coloured, overlay, spot_picture
from demo.page.scene import Scene
from demo.page.studies import Finding, Study
from demo.work.jobs import Steps

if TYPE_CHECKING:
    from core.explain.activations import Activations
    from core.explain.layer_study import LayerStudy

_MOST_POINTS = 2000


@dataclass(frozen=True)
class Rebuilt:
    base_classes: tuple[tuple[str, float], ...]
    residual_length: float
    predicted_length: float
    maps: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Overview:
    original: str
    layers: tuple[tuple[str, str, str], ...]  # how deep, which layer, and its picture
    rebuilt: Rebuilt | None


@dataclass(frozen=True)
class Worth:
    """What the layers are worth on the examples."""

    charts: tuple[Chart, ...]
    distance: float
    distant: bool
    has_base: bool
    feature: str  # "near" or "distant", where the model has that choice
    chosen_feature: str


@dataclass(frozen=True)
class Channel:
    number: int
    favours: Name
    picture: str
    patches: tuple[str, ...]


@dataclass(frozen=True)
class Inside:
    layer: str
    layers: tuple[str, ...]
    response: str
    colours: str
    channels: tuple[Channel, ...]


@dataclass(frozen=True)
class Words:
    name: str
    names: tuple[str, ...]
    chart: Chart | None


@dataclass(frozen=True)
class Layers:
    strip: Strip
    picture: str
    overview: Finding[Overview]
    inside: Finding[Inside]
    worth: Finding[Worth]
    words: Finding[Words]
    map: Finding[Chart]


def layers(scene: Scene) -> Layers | NotReady:
    if (mark := scene.subject) is None or not (wanted := studies(scene)):
        return scene.not_ready()
    found = {study.name: scene.studies.finding(study) for study in wanted}
    names = ("overview", "inside", "worth", "words", "map")
    return Layers(scene.strip(mark), scene.picture(mark), *(found.get(n, Finding()) for n in names))


def studies(scene: Scene) -> list[Study[Any]]:
    mark, fit, view = scene.subject, scene.fit, scene.view
    if mark is None or not (fit or scene.updating):
        return []
    sample, frame = scene.on_show(mark)
    image = mark.id, sample.content_id, frame

    def study(name: str, subject: object, details: object, compute: Any, ready: bool = True) -> Any:
        return Study(
            name, subject, (fit, details), partial(compute, scene, fit) if fit and ready else None
        )

    of_the_image = [
        study("overview", image, sample, partial(_overview, sample=sample, frame=frame)),
        study("inside", image, (sample, view.layer), partial(_inside, sample=sample, frame=frame)),
    ]
    if scene.contents.settings.classifier:
        return of_the_image
    of_classes = [study("worth", None, None, _worth), study("words", None, view.word_class, _words)]
    return [
        *of_the_image,
        *(of_classes if fit is None or _can_be_studied(fit) else ()),
        study("map", None, (scene.contents, scene.updating), _map, ready=not scene.updating),
    ]


def _activations(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Activations:
    from core.explain.activations import Activations

    encoder = fit.classifier.encoder
    key = encoder, sample, frame
    return scene.studies.memo("activations", key, lambda: Activations.of(*key))


def _depths(fit: Fit) -> dict[str, str]:
    own = [name for name in fit.classifier.encoder.layers if "-" not in name]  # the original's
    return {"Early": own[len(own) // 8], "Middle": own[len(own) // 2], "Late": own[-1]}


def _overview(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Overview:
    from core.explain.explanation import onto_image

    seen, hang = _activations(scene, fit, sample, frame), scene.hang
    image, rebuilt = sample.on_canvas(frame), None
    if found := fit.classifier.encoder.reconstruction(sample, frame):
        maps = {name: onto_image(grid, sample).clip(0, 1) for name, grid in found.mid_maps.items()}
        rebuilt = Rebuilt(
            tuple(found.base_classes.items())[:12],
            found.residual_length,
            found.predicted_length,
            tuple(
                (name, hang(overlay(image, heat), name=f"transformed {name}"))
                for name, heat in maps.items()
            ),
        )
    pictures = [
        (w, name, hang(coloured(seen.response(name)), name=name))
        for w, name in _depths(fit).items()
    ]
    return Overview(hang(image, name="original"), tuple(pictures), rebuilt)


def _can_be_studied(fit: Fit) -> bool:
    return bool(fit.examples) and len(fit.classifier.fitted.classes) > 1


def _layer_study(scene: Scene, fit: Fit) -> Steps[LayerStudy]:
    from core.explain.layer_study import LayerStudy, warm_up

    classifier = fit.classifier
    for done, total in warm_up(classifier.encoder, classifier.examples):
        yield Step("Testing each layer on your examples", done, total)
    return scene.studies.memo(
        "study", fit, lambda: LayerStudy(classifier.encoder, classifier.fitted, classifier.examples)
    )


def _inside(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Steps[Inside]:
    names, seen = fit.classifier.encoder.layers, _activations(scene, fit, sample, frame)
    layer = scene.view.layer if scene.view.layer in names else _depths(fit)["Middle"]
    image, hang, channels = sample.on_canvas(frame), scene.hang, []
    if _can_be_studied(fit):
        study = yield from _layer_study(scene, fit)
        for channel in study.channels(layer):
            patches = (spot_picture(study.samples[s.example], s, zoom=True) for s in channel.spots)
            picture = hang(overlay(image, seen.response(layer, channel.number)), "jpeg")
            shown = tuple(hang(patch, "jpeg") for patch in patches)
            channels.append(Channel(channel.number, scene.name(channel.favours), picture, shown))
    response = hang(coloured(seen.response(layer)), name=layer)
    colours = hang(seen.colours(layer), name=f"patch colours of {layer}")
    return Inside(layer, names, response, colours, tuple(channels))


def _worth(scene: Scene, fit: Fit) -> Steps[Worth]:
    from core.explain.layer_study import layer_weights

    classifier, study = fit.classifier, (yield from _layer_study(scene, fit))
    encoder, fitted, shown = classifier.encoder, classifier.fitted, []
    accuracies = {name: study.accuracy(name) for name in encoder.layers}
    if any(value is not None for value in accuracies.values()):
        title, chance = "Held-out accuracy from each layer alone", 1 / len(study.support.names)
        shown.append(charts.shares(title, accuracies, "Accuracy", chance))
    weights = layer_weights(encoder, fitted, classifier.examples.support)
    shown.append(charts.shares("How much each part counts", weights, "Weight"))
    distance = classifier.domain_distance()
    return Worth(
        tuple(shown),
        distance.value,
        distance.distant,
        encoder.base is not None,
        fitted.parts.names[0] if {"near", "distant"} <= set(encoder.widths) else "",
        scene.contents.settings.feature or "",
    )


def _words(scene: Scene, fit: Fit) -> Words | None:
    support, learner = (
        fit.classifier.examples.support,
        fit.classifier.learner(fit.classifier.fitted.parts),
    )
    name = scene.view.word_class if scene.view.word_class in support.names else support.names[0]
    if (links := learner.head.name_links(name, support, learner.base)) is None:
        return None
    chart = charts.word_neighbours(name, links.similarities, links.used_above)
    return Words(name, support.names, chart if links.similarities else None)


def _map(scene: Scene, fit: Fit) -> Chart:
    from core.explain.activations import map_of

    contents = scene.contents
    answered = [r for r in scene.results.values() if r.prediction and r.mark and not r.mark.teaches]
    points = [
        *(
            charts.Point(m.id, contents.name_of(m), scene.name(contents.label_of(m)), "", True)
            for m in fit.examples
        ),
        *(
            charts.Point(r.mark.id, r.name, *_shown_as(scene, r.outcome), False)
            for r in answered
            if r.mark
        ),
    ][:_MOST_POINTS]
    samples = [scene.project.sample(contents, contents.marks[point.id]) for point in points]
    return charts.image_map(
        map_of(fit.classifier.fitted, fit.classifier.described(samples)), points
    )


def _shown_as(scene: Scene, outcome: Any) -> tuple[Name | None, str]:
    return (scene.name(outcome.label), "") if outcome.kind == "class" else (None, str(outcome))
