"""Explain: why?"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from core.data.cutting import Box
from core.data.sample import Sample, shrink, squares
from core.projects.fit import Fit
from core.projects.records import Mark
from demo.page.evidence import (
    Matches,
    heat_of,
    heatmaps_on_show,
    matches_study,
    question_of,
    why_blank,
    widened_box,
)
from demo.page.parts import Answer, Name, NotReady, Plate, Strip
from demo.page.pictures import BLANK_BELOW, cut_out, heat_film, outline_film, overlay
from demo.page.regions import Effect, Regions, effect_study, regions
from demo.page.scene import Scene
from demo.page.studies import Finding, Study
from demo.page.view import View

BRUSH = 0.11  # as a share of the image's longer side


@dataclass(frozen=True)
class Explained:
    answer: Answer
    classes: tuple[str, ...]
    target: str
    rival: str
    original: str
    heatmap: str  # this and the outline are films
    outline: str
    foreground: str
    background: str
    blank: str  # why the map shows next to nothing
    has_object: bool
    on_foreground: tuple[float, float]  # the share of the evidence, and of the area
    threshold: float
    seen: str
    side: int
    widened_to: Box | None
    streams: tuple[tuple[str, str, bool], ...]  # each one's name and picture, and if it is blank


@dataclass(frozen=True)
class Painted:
    changes: tuple[tuple[Name, float, float], ...]  # a class's probability before and after
    unfamiliar: bool
    seen: str


@dataclass(frozen=True)
class Blurring:
    passed: bool
    probabilities: tuple[float, float, float]  # untouched, hottest blurred, blurred elsewhere
    costs: tuple[float, float]  # in log-odds
    pictures: tuple[str, str]


@dataclass(frozen=True)
class Explain:
    strip: Strip
    plate: Plate
    found: Finding[Explained]
    painted: Finding[Painted]
    matches: Finding[Matches]
    effect: Finding[Effect]
    blurring: Finding[Blurring]
    regions: Regions
    view: View
    brush: float = BRUSH


def explain(scene: Scene) -> Explain | NotReady:
    if (mark := scene.subject) is None or not (wanted := studies(scene)):
        return scene.not_ready()
    found = {study.name: scene.studies.finding(study) for study in wanted}
    names = ("explain", "painted", "matches", "effect", "blurring")
    own, painted, matches, effect, blurring = (found.get(name, Finding()) for name in names)
    strip, plate, whose = scene.strip(mark), scene.plate(mark), regions(scene, mark)
    return Explain(strip, plate, own, painted, matches, effect, blurring, whose, scene.view)


def followed(scene: Scene) -> View:
    """The image on show can change without being chosen, as when another is removed."""
    view, mark = scene.view, scene.subject
    return view if mark is None or mark.id == view.about else view.choosing(about=mark.id)


def studies(scene: Scene) -> list[Study[Any]]:
    mark, fit, view = scene.subject, scene.fit, scene.view
    if mark is None or not (fit or scene.updating):
        return []
    sample, frame = scene.on_show(mark)

    def study(name: str, details: object, compute: Callable[..., Any]) -> Study[Any]:
        work = partial(compute, scene, fit, sample, frame) if fit else None
        return Study(name, (mark.id, sample.content_id, frame), (fit, sample, details), work)

    question = question_of(scene)
    return [
        study("explain", (question, scene.batch_doubt(mark)), partial(_explained, mark=mark)),
        *([study("painted", view.strokes, _painted)] if view.strokes else ()),
        matches_study(scene, mark),
        *([study("blurring", question, _blurring)] if view.blur_test else ()),
        *effect_study(scene, mark),
    ]


def _explained(scene: Scene, fit: Fit, sample: Sample, frame: int, mark: Mark) -> Explained:
    from core.explain.explanation import with_foreground

    classifier, hang = fit.classifier, scene.hang
    encoder, answer = classifier.encoder, classifier.classify([sample])[0]
    maps = heatmaps_on_show(scene, fit, sample, frame)
    why, heat = with_foreground(maps, frame, encoder.device), heat_of(scene, maps)
    image, seen = why.image, why.seen
    parts = {
        "original": image,
        "foreground": cut_out(image, why.mask),
        "background": cut_out(image, ~why.mask),
    }
    streams = why.stream_cams if len(why.stream_cams) > 1 else {}
    return Explained(
        scene.answer(answer.doubted(scene.batch_doubt(mark))),
        tuple(map(str, classifier.fitted.classes)),
        str(why.target),
        "" if why.rival is None else str(why.rival),
        hang(image, "jpeg"),
        hang(heat_film(heat), name=f"heatmap for {why.target}"),
        hang(outline_film(why.mask)) if why.has_object else "",
        hang(parts["foreground"], "jpeg", "foreground"),
        hang(parts["background"], "jpeg", "background"),
        why_blank(scene, mark, maps),
        why.has_object,
        why.on_foreground(heat),
        why.threshold,
        hang(squares(seen.visible_frames, encoder.size)[frame]),
        encoder.size,
        widened_box(sample, seen),
        tuple(
            (name, hang(overlay(parts[name], m), "jpeg", f"{name} stream"), m.max() < BLANK_BELOW)
            for name, m in streams.items()
        ),
    )


def _painted(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Painted:
    from core.explain.painting import answer_without

    classifier = fit.classifier
    encoder, fitted = classifier.encoder, classifier.fitted
    item = classifier.described([heatmaps_on_show(scene, fit, sample, frame).seen])[0]
    before = fitted.predictions([item])[0].probabilities
    after, seen = answer_without(encoder, fitted, item, scene.view.strokes, BRUSH, frame)
    likeliest = sorted(before, key=lambda c: -max(before[c], after.probabilities[c]))[:4]
    shown = sorted(likeliest, key=lambda c: -before[c])
    return Painted(
        tuple((scene.name(c), before[c], after.probabilities[c]) for c in shown),
        after.unfamiliar,
        scene.hang(squares(seen[None], encoder.size)[0]),
    )


def _blurring(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Blurring:
    from core.explain.faithfulness import blur_test

    classifier, maps = fit.classifier, heatmaps_on_show(scene, fit, sample, frame)
    test = blur_test(classifier.encoder, classifier.fitted, maps, heat_of(scene, maps), frame)
    hottest, elsewhere = (scene.hang(shrink(p, 320), "jpeg") for p in test.pictures)
    return Blurring(test.passed, test.probabilities, test.costs, (hottest, elsewhere))
