"""Layers: what does the network see?"""

from collections.abc import Iterator
from typing import Any

from core.data.sample import resize
from core.explain.activations import Activations, map_of
from core.explain.layer_study import LayerStudy, layer_weights, warm_up
from core.explain.reconstruction import reconstruction
from core.heads.knowledge import KnowledgeHead
from core.projects.analysis import Lesson, Step
from core.projects.records import Item
from demo import figures
from demo.pictures import coloured, embedded, overlay, spot_picture
from demo.tabs.common import Content, Section, film_strip, frame_of, html
from demo.visit import Visit

_FIGURES = ("layer_accuracy", "layer_weights", "image_map", "words")
_MOST_POINTS = 2000


def sections(visit: Visit) -> Iterator[Section]:
    lesson, item = visit.analysis.lesson, visit.subject
    if lesson is None or item is None:
        yield html(visit, "layers", item=None)
        yield html(visit, "layer_study", layer=None)
        yield from (Content(slot, None) for slot in _FIGURES)
        return
    fitted, sample, frame = lesson.classifier.fitted, visit.shown(item), frame_of(visit, item)
    names = fitted.encoder.layers
    own = [name for name in names if "-" not in name]  # the original's stream
    overview = {"Early": own[len(own) // 8], "Middle": own[len(own) // 2], "Late": own[-1]}
    layer = visit.view.layer if visit.view.layer in names else overview["Middle"]
    seen = visit.memo(
        "activations", (sample, frame), lambda: Activations.of(fitted.encoder, sample, frame)
    )
    image = resize(sample.frames[frame], *sample.size)
    rebuilt = reconstruction(fitted.encoder, sample, frame)
    yield html(
        visit,
        "layers",
        item=item,
        strip=film_strip(visit, item),
        original=embedded(image),
        overview=[
            (word, name, embedded(coloured(seen.response(name)))) for word, name in overview.items()
        ],
        rebuilt=rebuilt,
        mid_maps=rebuilt
        and {name: embedded(overlay(image, m)) for name, m in rebuilt.mid_maps.items()},
    )
    for done, total in warm_up(fitted):
        yield Step("Testing each layer on your examples", done, total)
    study = visit.memo("study", None, lambda: LayerStudy(fitted))
    channels = [
        (channel, embedded(overlay(image, seen.response(layer, channel.number)), "jpeg"),
         [spot_picture(fitted.samples[spot.example], spot, zoom=True) for spot in channel.spots])
        for channel in study.channels(layer)
    ]  # fmt: skip
    words = _word_figure(visit, lesson)
    yield html(
        visit,
        "layer_study",
        layer=layer,
        names=names,
        response=embedded(coloured(seen.response(layer))),
        colours=embedded(seen.colours(layer)),
        channels=channels,
        distance=visit.memo("distance", None, lesson.classifier.domain_distance),
        feature=fitted.teaching.feature,
        uses_words=isinstance(fitted.head, KnowledgeHead),
        has_words=words is not None,
    )
    accuracies = visit.memo(
        "layer accuracy", None, lambda: {name: study.accuracy(name) for name in names}
    )
    chance = 1 / len(study.examples.names)
    tested = any(value is not None for value in accuracies.values())
    title = "Held-out accuracy from each layer alone"
    yield Content(
        "layer_accuracy", figures.shares(title, accuracies, "Accuracy", chance) if tested else None
    )
    weights = visit.memo("weights", None, lambda: layer_weights(fitted))
    yield Content("layer_weights", figures.shares("How much each part counts", weights, "Weight"))
    yield Content("image_map", _image_map(visit, lesson))
    yield Content("words", words)


def _image_map(visit: Visit, lesson: Lesson) -> Any:
    answers = visit.analysis.results()
    items: list[Item] = [*lesson.examples, *map(visit.project.item, answers)][:_MOST_POINTS]
    samples = [visit.analysis.sample(item) for item in items]
    points = visit.memo(
        "map",
        samples,
        lambda: map_of(lesson.classifier.fitted, lesson.classifier.described(samples)),
    )
    rows = [(i.id, i.name, i.label or answers[i.id].outcome, i.teaches) for i in items]
    return figures.image_map(points, rows, visit.project.setup.classes)


def _word_figure(visit: Visit, lesson: Lesson) -> Any:
    head = lesson.classifier.fitted.head
    if not isinstance(head, KnowledgeHead):
        return None
    name = (
        visit.view.word_class
        if visit.view.word_class in head.examples.names
        else head.examples.names[0]
    )
    close = head.closest_base_classes(name)
    return figures.word_neighbours(name, close, head.settings.alpha) if close else None
