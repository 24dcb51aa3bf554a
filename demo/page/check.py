"""Check: can I trust it on my images?"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.assess.self_check import SelfCheck
from core.errors import FewsightError
from core.progress import Step
from core.projects.fit import Fit
from core.registry import download_of
from demo.page import charts
from demo.page.cases import Cases, found_cases
from demo.page.doubts import Doubts, doubts
from demo.page.parts import Chart, Name, NotReady, Thumb
from demo.page.reading import ReadingCard, card
from demo.page.scene import Scene
from demo.page.scores import Score, score, tone
from demo.page.screening import MustNotMiss, Screening, must_not_miss, screening
from demo.page.studies import Finding, Study
from demo.work.jobs import Steps

_MOST_THUMBS = 60
_SIDES = {True: "yes", False: "no", None: ""}


@dataclass(frozen=True)
class Evidence:
    score: Score
    tone: str
    own_accuracy: float | None  # on the examples, where the score is on tests
    uncounted: int  # tests of an example's case
    saved: bool  # so that tests' patients can't be compared with the examples'
    matrix: Chart | None
    cells: tuple[tuple[tuple[int, int], Name, Name], ...]  # the commonest mistakes
    cell: tuple[str, str, tuple[Thumb, ...]] | None
    one_class_test: str  # its verdict, since it gives no accuracy
    doubts: Doubts
    must_not_miss: MustNotMiss | None
    screening: Screening | None


@dataclass(frozen=True)
class Compared:
    model: str
    score: Score | None
    problem: str = ""
    caution: str = ""


@dataclass(frozen=True)
class Check:
    not_ready: NotReady | None
    evidence: Finding[Evidence]
    growth: Finding[Chart]
    models: Finding[tuple[Compared, ...]] | None
    can_compare: bool
    not_downloaded: tuple[str, ...]  # and so left out of the comparison
    finds_objects: bool
    side_matters: str  # yes, no or ""
    can_draw_tests: bool
    tests: int
    untaught_tests: int
    reading: ReadingCard | None  # of the latest tests
    pattern: str
    cases: Finding[Cases] | None  # None in an empty project


def check(scene: Scene) -> Check:
    found = {study.name: scene.studies.finding(study) for study in studies(scene)}
    contents = scene.contents
    taught = (
        set(scene.names)
        if contents.settings.classifier
        else set(map(contents.label_of, contents.examples))
    )
    tests = Counter(contents.label_of(mark) in taught for mark in contents.tests)
    return Check(
        None if "evidence" in found else scene.not_ready(),
        found.get("evidence", Finding()),
        found.get("growth", Finding()),
        found.get("models"),
        not contents.settings.classifier,
        _not_downloaded(scene),
        contents.finds_objects,
        _SIDES[contents.settings.side_matters],
        any(not mark.is_test for mark in contents.asked) and contents.can_classify,
        tests.total(),
        tests[False],
        card(scene, reading) if (reading := scene.opened.readings.get("test")) and tests else None,
        contents.settings.patient_pattern or "",
        found.get("cases"),
    )


def studies(scene: Scene) -> list[Study[Any]]:
    contents, fit, view = scene.contents, scene.fit, scene.view
    wanted: list[Study[Any]] = []
    if fit or scene.updating:
        choices = view.cell, view.positive, view.threshold, view.prevalence
        compute = (lambda: _evidence(scene, fit)) if fit else None
        wanted.append(Study("evidence", None, (fit, fit and fit.batch, contents, choices), compute))
    if contents.images:  # also when fitting has failed, as it does if the pattern is unusable
        wanted.append(Study("cases", None, (fit, contents), lambda: found_cases(scene)))
    if (fit or scene.updating) and not contents.settings.classifier:
        wanted.append(Study("growth", None, fit, (lambda: _growth(fit)) if fit else None))
        if view.compare:
            wanted.append(
                Study(
                    "models",
                    None,
                    (fit, contents.tests, _not_downloaded(scene)),
                    (lambda: _compared(scene)) if fit else None,
                )
            )
    return wanted


def _evidence(scene: Scene, fit: Fit) -> Steps[Evidence]:
    own, view = fit.classifier.self_check(), scene.view
    test, tests = yield from scene.studies.memo_of_steps(
        "test", (fit, scene.contents), lambda: scene.opened.results.test(scene.contents, fit)
    )
    # Test images, where there are some, are the better evidence.
    best, marks = (test, tests) if test and test.accuracy is not None else (own, fit.examples)
    names, cell = [str(row.label) for row in best.per_class], None
    if marks and view.cell and all(0 <= column < len(names) for column in view.cell):
        rows = best.images_in(*view.cell)[:_MOST_THUMBS]
        cell = names[view.cell[0]], names[view.cell[1]], tuple(scene.thumb(marks[r]) for r in rows)
    return Evidence(
        score(best),
        tone(best, fit),
        own.accuracy if best is not own else None,
        int((~test.tested).sum()) if test else 0,
        not fit.examples,
        charts.confusion(best) if best.accuracy is not None else None,
        tuple(
            ((a, b), scene.name(names[a]), scene.name(names[b]))
            for a, b in _mistakes(best)
            if marks
        ),
        cell,
        test.summary if test and test.accuracy is None and test.tested.any() else "",
        doubts(scene, fit),
        must_not_miss(scene, fit, test),
        screening(scene, best, names) if best.accuracy is not None and len(names) == 2 else None,
    )


def _mistakes(check: SelfCheck) -> list[tuple[int, int]]:
    cells = zip(*(axis.tolist() for axis in check.confusion.nonzero()), strict=True)
    return sorted((c for c in cells if c[0] != c[1]), key=lambda cell: -check.confusion[cell])[:4]


def _growth(fit: Fit) -> Chart | None:
    import torch

    from core.assess.episodes import CURVE_WAYS, learning_curve

    classifier, fitted = fit.classifier, fit.classifier.fitted
    scored = classifier.examples.support.take(torch.from_numpy(fitted.check.tested))
    scored = scored.among(scored.labels.unique())
    curve = learning_curve(scored, classifier.learner(fitted.parts))
    return charts.learning(curve, len(scored.names), CURVE_WAYS) if curve else None


def _not_downloaded(scene: Scene) -> tuple[str, ...]:
    downloads = ((model, download_of(model)) for model in scene.visit.options.models)
    return tuple(model for model, download in downloads if download and not download.is_on_disk)


def _compared(scene: Scene) -> Steps[tuple[Compared, ...]]:
    compared, left_out = [], _not_downloaded(scene)
    for model in (model for model in scene.visit.options.models if model not in left_out):
        name, steps = Path(model).name, _best_evidence(scene, model)
        try:
            while True:
                step = next(steps)
                yield Step(f"Trying {name}", step.done, step.total)
        except StopIteration as end:
            caution = download.caution if (download := download_of(model)) else ""
            compared.append(Compared(name, score(end.value), caution=caution))
        except FewsightError as error:
            compared.append(Compared(name, None, str(error)))
    return tuple(compared)


def _best_evidence(scene: Scene, model: str) -> Steps[SelfCheck]:
    results, contents = scene.opened.results, scene.contents
    own = {} if model == contents.settings.model else {"head": None, "feature": None}
    fit = yield from results.fit(contents, model=model, **own)
    test, _ = yield from results.test(contents, fit)
    return test if test and test.accuracy is not None else fit.classifier.self_check()
