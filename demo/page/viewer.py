"""The viewer: one image, large, with its answer and all that can be done to it."""

from dataclasses import dataclass
from typing import Any

from core.data.cutting import Box
from core.prediction import Prediction
from core.projects.fit import Fit
from core.projects.object_edits import can_box
from core.projects.records import Mark
from core.volumes.names import all_clear_class
from demo.page import results
from demo.page.evidence import (
    Matches,
    heat_of,
    heatmaps_on_show,
    matches_study,
    question_of,
    why_blank,
    widened_box,
)
from demo.page.parts import Answer, Name, Stage, Verdict, confidence
from demo.page.pictures import heat_film
from demo.page.scene import Scene
from demo.page.studies import Finding, Study

_MOST_BUTTONS = 6


@dataclass(frozen=True)
class Why:
    answer: Answer
    heatmap: str
    target: Name
    blank: str  # why the map shows next to nothing
    widened_to: Box | None
    with_base: str | None  # None if the head knows no base classes


@dataclass(frozen=True)
class SliceScore:
    shares: tuple[tuple[str, float], ...]  # each class's colour and probability
    words: str
    named: bool  # by the volume's answer
    taught: bool


@dataclass(frozen=True)
class Viewer:
    stage: Stage
    position: int
    count: int
    slices: tuple[SliceScore, ...]
    legend: tuple[Name, ...]
    names_no_clear_class: bool  # so a volume with two kinds of slice can only be unsure
    teaches_slices: bool
    verdict: Verdict
    why: Finding[Why] | None  # None while there is no classifier
    matches: Finding[Matches] | None  # while the heatmap is on show
    heat: bool
    include_base: bool
    buttons: tuple[Name, ...]  # the classes, if they are few
    label_id: str
    is_query: bool
    can_box: bool
    field: str  # the mark of the field that it is an object in
    problem: str


def viewer(scene: Scene) -> Viewer | None:
    if (mark := _viewed(scene)) is None:
        return None
    image, view = scene.contents.images[mark.image_id], scene.view
    row, ids = scene.results.get(mark.id), stepping(scene)
    answer = scene.opened.results.latest.get(scene.contents.window_of(mark))
    slices = _slices(scene, mark, answer) if answer and row and scene.fit else ()
    findings = map(scene.studies.finding, studies(scene))
    return Viewer(
        scene.stage(mark),
        ids.index(mark.id) + 1,
        len(ids),
        slices,
        tuple(map(scene.name, answer.probabilities))[:_MOST_BUTTONS] if answer and slices else (),
        bool(slices and answer and answer.unsure and answer.slices)
        and not all_clear_class(scene.names),
        bool(image.slices) and mark.slice is None and not scene.contents.settings.classifier,
        scene.verdict(mark, row.prediction if row else None),
        next(findings, None),
        next(findings, None),
        view.heat,
        view.include_base,
        tuple(scene.names.values()) if len(scene.names) <= _MOST_BUTTONS else (),
        mark.label.class_id if mark.label else "",
        mark.role == "query",
        can_box(scene.contents, mark),
        next((f.id for f in scene.contents.fields if f.image_id == mark.image_id), ""),
        scene.visit.problem,
    )


def picker(scene: Scene) -> tuple[Name, ...]:
    return tuple(scene.names.values())


def stepping(scene: Scene) -> list[str]:
    """The marks that next and previous go through. Labelling one does not take it off the list."""
    marks, source, visit = scene.contents.marks, scene.view.viewing, scene.visit
    if scene.view.selected not in visit.stepping:
        if source == "results":
            visit.stepping = [row.mark.id for row in results.listed(scene) if row.mark]
        else:  # a class's id, or any other word for all the marks of the same role
            own = marks[scene.view.selected]
            visit.stepping = [
                mark.id
                for mark in marks.values()
                if (mark.teaches and mark.label and mark.label.class_id == source)
                or (
                    source not in scene.contents.classes
                    and (mark.role, mark.is_object) == (own.role, own.is_object)
                )
            ]
    return (
        [id for id in visit.stepping if id in marks]
        if scene.view.selected in visit.stepping
        else [scene.view.selected]
    )


def studies(scene: Scene) -> list[Study[Any]]:
    mark, fit = _viewed(scene), scene.fit
    if mark is None or scene.is_damaged(mark) or not (fit or scene.updating):
        return []
    (sample, frame), doubt = scene.on_show(mark), scene.batch_doubt(mark)

    def why(fit: Fit) -> Why:
        classifier = fit.classifier
        maps, with_base = heatmaps_on_show(scene, fit, sample, frame), None
        if classifier.fitted.scorer_with_base:
            with_base = str(classifier.predict_with_base([sample])[0])
        heatmap = scene.hang(heat_film(heat_of(scene, maps)))
        answer = scene.answer(classifier.classify([sample])[0].doubted(doubt))
        return Why(
            answer,
            heatmap,
            scene.name(maps.target),
            why_blank(scene, mark, maps),
            widened_box(sample, maps.seen),
            with_base,
        )

    details = fit, doubt, question_of(scene)
    own = Study("viewer", (sample, frame), details, (lambda: why(fit)) if fit else None)
    return [own, *([matches_study(scene, mark)] if scene.view.heat else [])]


def _viewed(scene: Scene) -> Mark | None:
    mark = scene.contents.marks.get(scene.view.selected) if scene.view.viewing else None
    return None if mark and scene.contents.is_field(mark) else mark


def _slices(scene: Scene, mark: Mark, answer: Prediction) -> tuple[SliceScore, ...]:
    taught = {m.slice for m in scene.contents.examples if m.image_id == mark.image_id}
    scores = []
    for number, shares in enumerate(answer.slice_probabilities):
        best = max(shares, key=shares.__getitem__)
        scores.append(
            SliceScore(
                tuple((scene.name(c).colour, round(p, 3)) for c, p in shares.items() if p > 0.01),
                f"Slice {number + 1}: {best}, {confidence(shares[best])}",
                number + 1 in answer.slices,
                number in taught,
            )
        )
    return tuple(scores)
