"""Explain: why?"""

from dataclasses import dataclass
from typing import Any

from core.data.sample import Sample, squares
from core.projects.fit import Fit
from core.projects.records import Mark
from demo.page.parts import Answer, Name, NotReady, Strip
from demo.page.pictures import marked, overlay, spot_picture
from demo.page.scene import Scene
from demo.page.studies import Finding, Study
from demo.page.view import View


@dataclass(frozen=True)
class Match:
    picture: str
    name: Name
    file: str
    strength: float


@dataclass(frozen=True)
class Blurring:
    passed: bool
    probabilities: tuple[float, float, float]  # untouched, hottest blurred, blurred elsewhere
    pictures: tuple[str, str]


@dataclass(frozen=True)
class Explained:
    answer: Answer
    classes: tuple[str, ...]
    target: str
    rival: str
    original: str
    foreground: str
    background: str
    heatmap: str
    has_object: bool
    threshold: float
    seen: str
    side: int
    streams: tuple[tuple[str, str], ...]
    matches: tuple[Match, ...]
    blurring: Blurring | None
    accuracy: float | None


@dataclass(frozen=True)
class Regions:
    """Whose box and threshold an image has: "own", "general", or "" for none."""

    box: str
    threshold: str
    general_box: bool
    can_be_general: bool


@dataclass(frozen=True)
class Explain:
    strip: Strip
    picture: str  # shown until the rest is ready
    found: Finding[Explained]
    regions: Regions
    view: View
    accuracy_before: float | None


def explain(scene: Scene) -> Explain | NotReady:
    if (mark := scene.subject) is None or not (wanted := studies(scene)):
        return scene.not_ready()
    own, settings = mark.region, scene.contents.settings
    box = "" if own.box == (0, 0, 1, 1) or mark.is_object else _whose(own.box, settings.region.box)
    threshold = _whose(own.threshold, settings.region.threshold)
    return Explain(
        scene.strip(mark),
        scene.picture(mark),
        scene.studies.finding(wanted[0]),
        Regions(box, threshold, bool(settings.region.box), not settings.classifier),
        scene.view,
        scene.visit.accuracy_before,
    )


def studies(scene: Scene) -> list[Study[Any]]:
    mark, fit, view = scene.subject, scene.fit, scene.view
    if mark is None or not (fit or scene.updating):
        return []
    sample, frame = scene.on_show(mark)
    choices = view.target, view.rival, view.sharp, view.opacity, view.spot, view.blur_test
    return [
        Study(
            "explain",
            (mark.id, sample.content_id, frame),
            (fit, sample, choices, scene.batch_doubt(mark)),
            (lambda: _explained(scene, fit, mark, sample, frame)) if fit else None,
        )
    ]


def _whose(own: object, general: object) -> str:
    return "own" if own is not None else "general" if general is not None else ""


def _explained(scene: Scene, fit: Fit, mark: Mark, sample: Sample, frame: int) -> Explained:
    from core.explain.faithfulness import blur_test

    classifier, view, hang = fit.classifier, scene.view, scene.hang
    encoder, answer = classifier.encoder, classifier.classify([sample])[0]
    classes = {str(label): label for label in classifier.fitted.classes}
    # A choice of class that no longer makes sense is ignored.
    target = classes.get(view.target, answer.label)
    rival = classes.get(view.rival) if view.rival != str(target) else None
    question = sample, target, rival, frame
    why = scene.studies.memo("why", (fit, question), lambda: classifier.explain(*question))
    heat, blurring = why.sharp_cam if view.sharp else why.cam, None
    if view.blur_test:
        test = blur_test(encoder, classifier.fitted, sample, heat, why.target)
        blurring = Blurring(
            test.passed,
            (test.untouched, test.hottest_blurred, test.elsewhere_blurred),
            (hang(test.hottest_picture), hang(test.elsewhere_picture)),
        )
    parts = {"original": why.image, "foreground": why.foreground, "background": why.background}
    streams = why.stream_cams if len(why.stream_cams) > 1 else {}
    nearest = [neighbour.index for neighbour in answer.neighbours]
    return Explained(
        scene.answer(answer.doubted(scene.batch_doubt(mark))),
        tuple(classes),
        str(target),
        "" if rival is None else str(rival),
        hang(marked(why.image, sample.region.box, view.spot), name="original"),
        hang(why.foreground, name="foreground"),
        hang(why.background, name="background"),
        hang(overlay(why.image, heat, view.opacity), name=f"heatmap for {target}"),
        why.has_object,
        why.threshold,
        hang(squares(sample.visible_frames, encoder.size)[frame]),
        encoder.size,
        tuple(
            (name, hang(overlay(parts[name], m, view.opacity), name=f"{name} stream"))
            for name, m in streams.items()
        ),
        scene.studies.memo(
            "matches",
            (fit, sample, frame, view.spot),
            lambda: _matches(scene, fit, sample, frame, nearest),
        ),
        blurring,
        classifier.self_check().accuracy,
    )


def _matches(
    scene: Scene, fit: Fit, sample: Sample, frame: int, nearest: list[int]
) -> tuple[Match, ...]:
    from core.explain.matches import matching_spots

    if not (fit.examples and (spot := scene.view.spot) and sample.region.holds(*spot)):
        return ()
    samples, contents = fit.classifier.examples.samples, scene.contents
    examples = {row: samples[row] for row in nearest}
    return tuple(
        Match(
            scene.hang(spot_picture(samples[found.example], found), "jpeg"),
            scene.name(contents.label_of(fit.examples[found.example])),
            contents.name_of(fit.examples[found.example]),
            found.strength,
        )
        for found in matching_spots(fit.classifier.encoder, sample, *spot, examples, frame)
    )
