"""Check: can I trust it on my images?"""

import re
from collections.abc import Generator, Iterator

from core.assess.episodes import learning_curve
from core.assess.roc import roc
from core.assess.self_check import SelfCheck
from core.errors import ModelError
from core.projects.analysis import Lesson, Step
from demo import figures
from demo.tabs.common import Content, Section, html
from demo.visit import Visit

_FIGURES = ("confusion", "learning", "roc")
# The class that a test looks for is seldom one of these.
_ALL_CLEAR = re.compile(r"normal|healthy|benign|negative|control|uninfected|no[nt]?[\W_]", re.I)


def sections(visit: Visit) -> Iterator[Section]:
    analysis, view, lesson = visit.analysis, visit.view, visit.analysis.lesson
    if lesson is None:
        yield from (
            html(visit, slot, check=None) for slot in ("check", "check_images", "check_more")
        )
        yield from (Content(slot, None) for slot in _FIGURES)
        return
    classifier, tests = lesson.classifier, analysis.tests
    own = visit.memo("check", None, classifier.self_check)
    for done, _ in enumerate(classifier.describe(map(analysis.sample, tests)), 1):
        yield Step("Classifying the test images", done, len(tests))
    test = visit.memo("test", tests, analysis.test_check)
    # Test images, where there are some, are the better evidence.
    check, items = (test, tests) if test and test.accuracy is not None else (own, lesson.examples)
    classes, known = classifier.classes_, check.accuracy is not None
    cell = view.cell if view.cell and all(0 <= c < len(classes) for c in view.cell) else None
    sought = min(reversed(classes), key=lambda name: bool(_ALL_CLEAR.match(str(name))))
    positive = classes.index(view.positive if view.positive in classes else sought)
    curve = (
        roc(check, positive, view.threshold, view.prevalence / 100)
        if known and len(classes) == 2
        else None
    )
    copies = [
        analysis.project.item(i) for i, answer in analysis.results().items() if answer.is_example
    ]
    yield html(visit, "check", check=check, own=own, test=test)
    yield Content("confusion", figures.confusion(check) if known else None)
    yield html(
        visit,
        "check_images",
        check=check,
        own=own,
        items=items,
        cell=cell,
        copies=copies,
        roc=curve,
        positive=positive,
    )
    yield Content("roc", curve and figures.roc_curve(curve))
    yield html(visit, "check_more", check=check, models={})
    fitted = classifier.fitted
    scored = fitted.scored_examples
    growth = visit.memo("growth", None, lambda: learning_curve(scored, fitted.head))
    yield Content("learning", figures.learning(growth, len(scored.names)) if growth else None)
    if view.compare:
        models = yield from _compare(visit, lesson)
        yield html(visit, "check_more", check=check, models=models)


def _compare(visit: Visit, lesson: Lesson) -> Generator[Step, None, dict[str, SelfCheck | str]]:
    checks: dict[str, SelfCheck | str] = visit.memo("models", None, dict)
    for model in (name for name in visit.config.models if name not in checks):
        classifier = visit.analysis.new_classifier(model=model, head=None, feature=None)
        try:
            for step in visit.analysis.teach(classifier, lesson.examples):
                yield Step(f"Trying {model}", step.done, step.total)
            checks[model] = classifier.self_check()
        except ModelError as error:
            checks[model] = str(error)
    return checks
