"""Above the results: what the batch as a whole shows, each with its next step."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.assess.verdict import quoted
from core.projects.fit import Fit
from core.projects.records import Mark
from demo import wording
from demo.page.parts import Thumb
from demo.page.scene import Scene

_SIDE_BY_SIDE, _MOST_IN_GROUP, _MOST_CASES = 5, 24, 3


@dataclass(frozen=True)
class SideQuestion:
    classes: str
    can_answer: bool


@dataclass(frozen=True)
class Source:
    words: str
    adapted: bool
    examples: tuple[Thumb, ...]
    images: tuple[Thumb, ...]
    to_label: tuple[str, ...]
    can_be_a_class: bool
    saved: bool  # so it can't be taught


@dataclass(frozen=True)
class Group:
    count: int
    shown: tuple[Thumb, ...]  # which a click makes a class
    can_teach: bool


@dataclass(frozen=True)
class BatchNotes:
    sides: SideQuestion | None
    source: Source | None
    group: Group | None  # the largest
    rare: tuple[tuple[str, str], ...]  # a class, and what to say of it
    odd_cases: tuple[tuple[str, Thumb], ...]  # what to say, and one of its images


def batch_notes(scene: Scene) -> BatchNotes | None:
    """While the examples are learnt again the last ones stay, as the last answers do."""
    fit = scene.fit or (scene.opened.results.last_fit if scene.updating else None)
    if not (fit and fit.batch and scene.contents.can_classify):
        return None
    batch, survey, source, group = fit.batch, fit.batch.survey, None, None

    def marks(rows: list[int]) -> list[Mark]:
        return [batch.marks[row] for row in rows if batch.marks[row].id in scene.results]

    def teaches(mark: Mark) -> bool:
        held_back = scene.contents.marks[mark.id].held_back
        return bool(fit.examples) and scene.contents.can_teach(mark) and not held_back

    if foreign := marks(survey.from_other_source or survey.from_adapted_source):
        now = (scene.contents.marks.get(mark.id) for mark in fit.examples)
        examples = [mark for mark in now if mark]
        source = Source(
            (wording.other_source if survey.other_source else wording.adapted_source)(survey),
            not survey.other_source,
            tuple(map(scene.thumb, _spread([m for m in examples if m.role != "query"]))),
            tuple(map(scene.thumb, _spread(foreign))),
            tuple(mark.id for mark in marks(survey.to_label) if teaches(mark)),
            all(map(teaches, _spread(foreign))),
            not fit.examples,
        )
    of_fields = scene.contents.finds_objects and not scene.view.objects
    if survey.untaught and not of_fields and (members := marks(survey.untaught[0])):
        shown = tuple(map(scene.thumb, members[:_MOST_IN_GROUP]))
        group = Group(len(members), shown, all(map(teaches, members)))
    cases = filter(
        None, map(marks, survey.odd_cases[: _MOST_CASES * (not scene.contents.finds_objects)])
    )
    return BatchNotes(
        side_question(fit),
        source,
        group,
        tuple((str(c), wording.likely_real(str(c), calls)) for c, calls in survey.rare.items()),
        tuple((wording.odd_case(len(own)), scene.thumb(own[0])) for own in cases),
    )


def side_question(fit: Fit) -> SideQuestion | None:
    classes = fit.classifier.self_check().unclear_sides
    return SideQuestion(quoted(classes), bool(fit.examples)) if classes else None


def adapting(scene: Scene) -> str:
    """What came of labelling images from another source."""
    if not (scene.settled and scene.fit and scene.fit.batch):
        return "Adapting…"
    if scene.fit.batch.survey.other_source:
        return "That was not enough to adapt it. The results suggest more to label."
    seen = {
        scene.contents.label_of(mark) for mark in scene.contents.examples if mark.role == "query"
    }
    lacking = [name for name in scene.names if name not in seen]
    more = lacking and f" It has seen no new {quoted(lacking)}: label some, if there are any."
    return f"It has adapted, which Undo takes back.{more or ''}"


def _spread[Item](items: Sequence[Item]) -> Sequence[Item]:
    return items[:: max(1, len(items) // _SIDE_BY_SIDE)][:_SIDE_BY_SIDE]
