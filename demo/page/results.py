"""The results: count chips, and tiles or rows to review."""

from collections import Counter
from dataclasses import dataclass

from core.data.names import reading_order
from core.prediction import Outcome
from core.projects.object_edits import can_box
from core.projects.rows import Result, doubtful_first
from demo.page.batch import BatchNotes, batch_notes
from demo.page.counts import Counts, counts_finding
from demo.page.field_list import FieldList, field_list
from demo.page.labelling import Start, can_suggest, start
from demo.page.parts import Name, Pager, Thumb, Verdict
from demo.page.scene import Scene
from demo.page.scores import tone
from demo.page.studies import Finding
from demo.page.view import View

_TILES_PER_PAGE, _REVIEWS_PER_PAGE = 60, 12
_MOST_BUTTONS = 4  # with more classes, a row offers the model's guess and a list
_OTHER_OUTCOMES = {kind: str(Outcome(kind)) for kind in ("unsure", "unfamiliar")} | {
    "waiting": "Waiting",
    "damaged": "Damaged",
}


@dataclass(frozen=True)
class Chip:
    key: str
    count: int
    name: Name | None
    words: str
    chosen: bool


@dataclass(frozen=True)
class Tile:
    thumb: Thumb
    verdict: Verdict
    buttons: tuple[Name, ...] = ()  # for review
    neighbours: tuple[Thumb, ...] = ()


@dataclass(frozen=True)
class Results:
    total: int
    chips: tuple[Chip, ...]
    tiles: tuple[Tile, ...]
    shown: int  # under the chosen chip
    pager: Pager
    order: str
    reviewing: bool
    more_classes: bool  # than a row has buttons for
    state: str  # no examples, failed, stopped, one kind (of object), updating or ready
    note: str  # the failure, or the self-check's verdict
    waiting: int
    tone: str  # of the verdict
    notes: BatchNotes | None  # none over the counts, or a review, whose rows must not move
    start: Start | None  # what to label first, while there are no examples
    can_suggest: bool
    to_box: str  # the first image, while objects could still be boxed in it
    fields: FieldList | None
    shows_fields: bool
    counts: Finding[Counts] | None


def results(scene: Scene) -> Results | None:
    contents = scene.contents
    if scene.view.round or not (scene.results or contents.fields):  # its answers must not be seen
        return None
    counts, rows, view = _counts(scene), listed(scene), scene.view
    pager = _pager(scene, len(rows))
    keys = [*(f"class:{text}" for text in scene.names), *counts]
    keys = [key for key in dict.fromkeys(keys) if counts[key]]
    keys.sort(key=lambda key: list(_OTHER_OUTCOMES).index(key) if key in _OTHER_OUTCOMES else -1)
    if view.outcome and view.outcome not in keys and _filter(scene):
        keys.append(view.outcome)
    return Results(
        len(scene.results),
        tuple(_chip(scene, key, counts[key]) for key in keys),
        tuple(_tile(scene, row) for row in rows[pager.rows]),
        len(rows),
        pager,
        view.order,
        view.reviewing,
        len(scene.names) > _MOST_BUTTONS,
        *_state(scene),
        counts["waiting"],
        tone(fit.classifier.self_check(), fit) if (fit := scene.opened.results.last_fit) else "",
        None if view.reviewing or view.counting else batch_notes(scene),
        start(scene),
        can_suggest(scene),
        next((mark.id for mark in contents.queries[:1] if can_box(contents, mark)), ""),
        field_list(scene),
        contents.finds_objects and not (view.objects or view.reviewing),
        counts_finding(scene),
    )


def listed(scene: Scene) -> list[Result]:
    """In the order on show, under the chosen chip."""
    view, wanted = scene.view, _filter(scene)
    rows = [row for row in scene.results.values() if wanted in ("", _key(scene, row))]
    if view.reviewing:
        kept = {id: scene.results[id] for id in view.review_order if id in scene.results}
        return [
            *kept.values(),
            *doubtful_first(r for r in rows if r.mark and r.mark.id not in kept),
        ]
    if view.order == "label":
        rows = doubtful_first(rows)[::-1]
        return sorted(
            rows,
            key=lambda row: (_key(scene, row) in _OTHER_OUTCOMES, reading_order(_key(scene, row))),
        )
    if view.order == "name":
        return sorted(rows, key=lambda row: reading_order(row.name))
    return doubtful_first(rows) if view.order == "doubtful" else rows


def with_review_rows(scene: Scene) -> View:
    """Pins the rows up to this page, so that no label or refit moves one under the pointer."""
    view = scene.view
    if not (view.reviewing and view.tab == "classify" and scene.settled and scene.fit):
        return view
    rows = listed(scene)
    ids = tuple(row.mark.id for row in rows[: _pager(scene, len(rows)).rows.stop] if row.mark)
    return view.choosing(review_order=ids) if set(ids) - set(view.review_order) else view


def revealing(scene: Scene, mark_id: str) -> View:
    """Turns to the page that holds a query which has just been added."""
    view, ids = scene.view, list(scene.results)
    if view.round or view.counting:
        return view
    if view.reviewing or view.viewing or mark_id not in ids:
        return view.choosing(review_order=())
    page = ids.index(mark_id) // _TILES_PER_PAGE if view.order == "added" else 0
    return view.choosing(outcome="", selected=mark_id, result_page=page)


def turned_to(scene: Scene, mark_id: str) -> View:
    ids = [row.mark.id for row in listed(scene) if row.mark]
    if mark_id not in ids:
        return scene.view
    return scene.view.choosing(result_page=ids.index(mark_id) // _pager(scene, len(ids)).size)


def _pager(scene: Scene, rows: int) -> Pager:
    size = _REVIEWS_PER_PAGE if scene.view.reviewing else _TILES_PER_PAGE
    return Pager.of(rows, scene.view.result_page, size)


def _key(scene: Scene, row: Result) -> str:
    if outcome := row.outcome:
        return f"class:{outcome.label}" if outcome.kind == "class" else outcome.kind
    return "damaged" if row.mark and scene.is_damaged(row.mark) else "waiting"


def _counts(scene: Scene) -> Counter[str]:
    return Counter(_key(scene, row) for row in scene.results.values())


def _filter(scene: Scene) -> str:
    """A chip whose class has gone filters nothing."""
    key = scene.view.outcome
    return key if key in _OTHER_OUTCOMES or key.removeprefix("class:") in scene.names else ""


def _chip(scene: Scene, key: str, count: int) -> Chip:
    chosen = key == _filter(scene)
    if key in _OTHER_OUTCOMES:
        return Chip(key, count, None, _OTHER_OUTCOMES[key], chosen)
    return Chip(key, count, scene.name(key.removeprefix("class:")), "", chosen)


def _tile(scene: Scene, row: Result) -> Tile:
    assert row.mark is not None
    thumb, answer = scene.thumb(row.mark), row.prediction
    verdict = scene.verdict(row.mark, answer)
    if not scene.view.reviewing:
        return Tile(thumb, verdict)
    buttons = tuple(scene.names.values())
    if len(buttons) > _MOST_BUTTONS:
        guess = scene.name(row.person_label or (answer.label if answer else ""))
        buttons = (guess,) if guess.id else ()
    current = scene.fit.answers.get(scene.contents.window_of(row.mark)) if scene.fit else None
    return Tile(thumb, verdict, buttons, scene.neighbours(current)[:3] if current else ())


def _state(scene: Scene) -> tuple[str, str]:
    if not scene.contents.can_classify:
        return "no examples", ""
    if scene.opened.failure:
        return "failed", scene.opened.failure
    if not scene.settled and scene.opened.paused:
        return "stopped", ""
    fit = scene.fit or scene.opened.results.last_fit
    if scene.contents.finds_objects and not (fit and len(fit.classifier.fitted.classes) > 1):
        return "one kind", ""
    return (
        "updating" if scene.updating else "ready",
        fit.classifier.self_check().verdict if fit else "",
    )
