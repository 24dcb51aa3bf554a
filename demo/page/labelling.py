"""A round of labelling in the viewer. The model's guess is hidden until the label is given."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from core.assess.self_check import EXPLORING_UNTIL
from core.counting.sampling import USUAL_SAMPLE
from core.projects.blind_labels import Suggestions, could_teach, sample_to_test, suggestions
from core.projects.fit import Fit
from core.projects.records import Mark
from core.projects.store import spare_classes
from demo.page.batch import adapting
from demo.page.counts import census
from demo.page.parts import Name, Stage, Thumb
from demo.page.scene import Scene
from demo.page.studies import Finding, Study
from demo.page.view import Purpose, Round, View
from demo.work.engine import import_engine
from demo.work.jobs import Steps

_FEWEST_TO_CHOOSE_FROM, _FIRST_SHOWN, _FETCHED_AHEAD = 10, 6, 2


@dataclass(frozen=True)
class Start:
    thumbs: Finding[tuple[Thumb, ...]]


@dataclass(frozen=True)
class Choice:
    name: Name
    count: int
    chosen: bool


@dataclass(frozen=True)
class Labelling:
    purpose: Purpose
    stage: Stage | None  # None while waiting for an image, and at the end
    coming: tuple[Stage, ...]
    position: int
    length: int
    labelled: int
    choices: tuple[Choice, ...]
    last: tuple[Name, str] | None  # the label just given, and what the model had guessed
    advice: str  # "enough", "levelled" or ""
    waiting: bool
    stopped: bool
    is_object: bool
    outcome: str  # of adapting
    problem: str


def labelling(scene: Scene) -> Labelling | None:
    if (round := scene.view.round) is None:
        return None
    contents, teaching = scene.contents, round.purpose in ("teach", "adapt")
    finding = next(map(scene.studies.finding, studies(scene)), Finding[Any]())
    marks = [contents.marks[id] for id in round.marks]
    mark = contents.marks.get(round.current)
    coming = marks[round.position + 1 :] + (_unseen(scene) if round.purpose == "teach" else [])
    counted = contents.examples if teaching else marks
    counts = Counter(other.label.class_id for other in counted if other.label)
    spare = {category.id for category in spare_classes(scene.project, contents)}
    chosen = mark and mark.label and mark.label.class_id
    return Labelling(
        round.purpose,
        scene.stage(mark) if mark else None,
        tuple(map(scene.stage, coming[:_FETCHED_AHEAD])),
        round.position + 1,
        len(marks),
        len(contents.examples) if round.purpose == "teach" else _given(round, marks),
        tuple(
            Choice(name, counts[name.id], name.id == chosen)
            for name in scene.names.values()
            if name.id not in spare
        ),
        _last(scene, marks[round.position - 1]) if teaching and round.position else None,
        _advice(finding.value, counts) if round.purpose == "teach" else "",
        finding.working and not (scene.opened.paused or scene.opened.failure),
        scene.opened.paused,
        bool(mark and mark.is_object),
        adapting(scene) if round.purpose == "adapt" and not mark else "",
        scene.visit.problem or finding.problem or scene.opened.failure or "",
    )


def followed(scene: Scene) -> View:
    """Rids the round of images that have gone, and gives it those that it lacks."""
    view, round, marks = scene.view, scene.view.round, scene.contents.marks
    assert round is not None
    kept = tuple(id for id in round.marks if id in marks)
    position = sum(id in marks for id in round.marks[: round.position])
    if round.purpose == "teach" and position == len(kept):
        kept += tuple(mark.id for mark in _unseen(scene)[:1])
    elif round.purpose != "teach" and not kept:
        found = next(map(scene.studies.finding, studies(scene)), Finding[Any]())
        kept = tuple(id for id in found.value or () if id in marks and not found.working)
    now = Round(purpose=round.purpose, marks=kept, position=position)
    selected = now.current or view.selected
    unchanged = (now, selected) == (round, view.selected)
    return view if unchanged else view.choosing(round=now, selected=selected)


def studies(scene: Scene) -> list[Study[Any]]:
    round, fit = scene.view.round, scene.fit
    if round and round.purpose == "teach":
        return [_suggesting(scene)]
    if round is None or round.marks or round.purpose == "adapt" or not scene.contents.can_classify:
        return []
    compute = (lambda: _sample(scene, fit, round.purpose)) if fit and scene.settled else None
    return [Study("sample", round.purpose, (fit, scene.contents), compute)]


def can_suggest(scene: Scene) -> bool:
    contents = scene.contents
    if contents.finds_objects and len({contents.label_of(m) for m in contents.examples}) == 1:
        return False
    unlabelled = len(could_teach(contents, contents.queries))
    return unlabelled >= _FEWEST_TO_CHOOSE_FROM and not contents.settings.classifier


def start_studies(scene: Scene) -> list[Study[Any]]:
    return [_suggesting(scene)] if not scene.contents.can_classify and can_suggest(scene) else []


def start(scene: Scene) -> Start | None:
    if not (wanted := start_studies(scene)):
        return None
    found, thumbs = (
        scene.studies.finding(wanted[0]),
        map(scene.thumb, _unseen(scene)[:_FIRST_SHOWN]),
    )
    return Start(Finding(tuple(thumbs), found.working, found.problem, found.stopped))


def _suggesting(scene: Scene) -> Study[Suggestions]:
    contents, results, round = scene.contents, scene.opened.results, scene.view.round
    fit, passed = results.last_fit, round.marks if round else ()
    if not (fit and contents.examples and fit.classifier.model == contents.settings.model):
        fit = None

    def compute() -> Steps[Suggestions]:
        import_engine(scene.visit.options.device)
        return (yield from suggestions(results, contents, fit, passed))

    details = fit, contents.settings, len(contents.images), len(contents.examples), passed[:-1]
    return Study("suggestions", None, details, compute, finishes=True)


def _unseen(scene: Scene) -> list[Mark]:
    """The latest suggestions, even if newer ones are on their way."""
    found, round = scene.studies.finding(_suggesting(scene)).value, scene.view.round
    seen, marks = set(round.marks if round else ()), scene.contents.marks
    ids = (id for id in (found.mark_ids if found else ()) if id in marks and id not in seen)
    return could_teach(scene.contents, (marks[id] for id in ids))


def _sample(scene: Scene, fit: Fit, purpose: Purpose) -> tuple[str, ...]:
    if purpose == "test":
        return tuple(mark.id for mark in sample_to_test(scene.contents, fit))
    rows, counted = census(scene, fit)
    marks = (rows[index].mark for index in counted.to_check(USUAL_SAMPLE))
    return tuple(mark.id for mark in marks if mark)


def _given(round: Round, marks: list[Mark]) -> int:
    return sum(mark.is_test if round.purpose == "test" else bool(mark.label) for mark in marks)


def _last(scene: Scene, mark: Mark) -> tuple[Name, str] | None:
    if not mark.label:
        return None
    said = mark.label.model_said
    guess = scene.contents.name_of_class(said.class_id) if said else None
    return scene.name(scene.contents.label_of(mark)), guess or ""


def _advice(found: Suggestions | None, counts: Counter[str]) -> str:
    if len(counts) < 2 or counts.total() < EXPLORING_UNTIL * len(counts):
        return ""
    return "levelled" if found and found.levelled_off else "enough"
