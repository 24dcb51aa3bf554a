"""Classify: what are these?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from core.data.names import name_key, reading_order
from core.projects.analysis import Lesson, Step
from core.projects.records import Item
from demo.example_sets import example_sets
from demo.pictures import embedded, overlay
from demo.rendering import Page
from demo.results_table import Result, doubtful_first, project_results
from demo.tabs.common import Section, html
from demo.visit import Visit

_CLASSES_PER_PAGE, _RESULTS_PER_PAGE, _REVIEWS_PER_PAGE = 8, 60, 12


def sections(visit: Visit) -> Iterator[Section]:
    yield from board(visit)
    lesson, item = visit.analysis.lesson, visit.project.items.get(visit.view.selected)
    if lesson and item:
        yield Step("Drawing the heatmap")
    yield html(visit, "detail", **_detail(visit, lesson, item))


def board(visit: Visit) -> Iterator[Section]:
    """The quick parts, which are also shown while work is under way."""
    analysis, view = visit.analysis, visit.view
    members: dict[str | None, list[Item]] = defaultdict(list)
    for item in analysis.examples:
        members[item.label].append(item)
    classes = [c for c in visit.project.setup.classes if name_key(view.class_filter) in name_key(c)]
    cards = Page.of(classes, view.class_page, _CLASSES_PER_PAGE)
    yield html(
        visit,
        "classes",
        cards=cards,
        members=members,
        wordless=analysis.lesson.classifier.wordless_classes if analysis.lesson else (),
    )
    sets = example_sets(visit.config.example_folders, downloads=False)
    yield html(
        visit,
        "queries",
        sets=sets,
        earlier=[] if visit.project.items else visit.workspace.projects()[:3],
    )

    results = _ordered(project_results(analysis), "doubtful" if view.reviewing else view.order)
    answered = {result.item.id for result in results if result.item}
    waiting = [item for item in analysis.queries if item.id not in answered]
    rows: list[tuple[Item | None, Result | None]] = [(result.item, result) for result in results]
    rows += [(item, None) for item in waiting]
    yield html(
        visit,
        "results",
        page=Page.of(
            rows, view.result_page, _REVIEWS_PER_PAGE if view.reviewing else _RESULTS_PER_PAGE
        ),
        counts=Counter(r.person_label or r.prediction.outcome for r in results).most_common(12),
        waiting=len(waiting),
        check=analysis.lesson and visit.memo("check", None, analysis.lesson.classifier.self_check),
    )


def _ordered(results: list[Result], order: str) -> list[Result]:
    if order == "label":
        return sorted(
            results,
            key=lambda r: (r.person_label or r.prediction.outcome, -r.prediction.confidence),
        )
    if order == "name":
        return sorted(results, key=lambda result: reading_order(result.name))
    return doubtful_first(results) if order == "doubtful" else results


def _detail(visit: Visit, lesson: Lesson | None, item: Item | None) -> dict[str, Any]:
    values: dict[str, Any] = {"item": item, "answer": None, "offers_base": False}
    if item is None or lesson is None:
        return values
    classifier, sample = lesson.classifier, visit.shown(item)
    why = visit.memo("heatmaps", sample, lambda: classifier.heatmaps(sample))
    offers_base = classifier.has_base_classes
    return values | {
        "answer": classifier.classify([sample])[0],
        "picture": embedded(np.hstack([why.image, overlay(why.image, why.sharp_cam)]), "jpeg"),
        "why": why,
        "offers_base": offers_base,
        "with_base": offers_base
        and visit.view.include_base
        and classifier.predict_with_base([sample])[0],
    }
