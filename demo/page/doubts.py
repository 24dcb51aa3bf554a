"""In Check: whatever undermines the verdict."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from core.assess.self_check import SelfCheck, Shortcut
from core.data.cutting import Box
from core.errors import UnreadableError
from core.projects.file_cues import file_cues
from core.projects.fit import Fit
from core.projects.records import Mark
from demo.page.batch import SideQuestion, side_question
from demo.page.parts import Name, Thumb
from demo.page.pictures import cue_picture
from demo.page.scene import Scene
from demo.page.scores import sample_warnings
from demo.wording import batch_warnings

_MOST_PICTURES = 4


@dataclass(frozen=True)
class Cue:
    name: Name
    pictures: tuple[str, ...]
    box: Box
    accepted: bool
    can_crop: bool


@dataclass(frozen=True)
class Doubts:
    cue: Cue | None
    seeks_cues: bool  # this model does
    sides: SideQuestion | None
    warnings: tuple[str, ...]
    of_batch: tuple[str, ...]
    of_files: tuple[str, ...]
    suspects: tuple[Thumb, ...]
    duplicates: tuple[tuple[Thumb, ...], ...]
    duplicate_count: int
    copies: tuple[Thumb, ...]  # queries that are examples too
    copy_count: int


def doubts(scene: Scene, fit: Fit) -> Doubts:
    own, survey = fit.classifier.self_check(), fit.batch.survey if fit.batch else None
    pairs = own.duplicates if fit.examples else ()
    copies = [
        r.mark
        for r in scene.results.values()
        if r.mark and not r.mark.teaches and r.prediction and r.prediction.is_example
    ]
    return Doubts(
        _cue(scene, fit, own.shortcut, own.shortcut_accepted) if own.shortcut else None,
        fit.classifier.encoder.patches is not None,
        side_question(fit),
        (
            *(text for kind, text in own.warnings.items() if kind not in ("shortcut", "sides")),
            *sample_warnings(scene.contents),
        ),
        tuple(batch_warnings(survey)) if survey else (),
        tuple(file_cues(scene.contents, fit.examples)),
        _suspects(scene, own, fit.examples),
        tuple(tuple(scene.thumb(fit.examples[row], True) for row in pair) for pair in pairs[:6]),
        len(pairs),
        tuple(map(scene.thumb, copies[:18])),
        len(copies),
    )


def _cue(scene: Scene, fit: Fit, shortcut: Shortcut, accepted: bool) -> Cue:
    spots, pictures = defaultdict(list), []
    for row, box in shortcut.spots if fit.examples else ():
        spots[row].append(box)
    for row, boxes in list(spots.items())[:_MOST_PICTURES]:
        with suppress(UnreadableError):
            frame = fit.classifier.examples.samples[row].visible_frames[0]
            pictures.append(scene.hang(cue_picture(frame, boxes, shortcut.box), "jpeg"))
    name = scene.name(shortcut.label)
    return Cue(name, tuple(pictures), shortcut.box, accepted, bool(fit.examples))


def _suspects(scene: Scene, own: SelfCheck, examples: list[Mark]) -> tuple[Thumb, ...]:
    return tuple(
        scene.thumb(
            examples[row], True, f"or {own.per_class[own.probabilities[row].argmax()].label}?"
        )
        for row in (own.suspects[:12] if examples else ())
    )
