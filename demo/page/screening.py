"""Looking for one class: the one that must not be missed, and a what-if for two classes."""

from dataclasses import dataclass

from core.assess.intervals import Interval
from core.assess.roc import roc
from core.assess.self_check import SelfCheck
from core.projects.fit import Fit
from core.volumes.names import all_clear_class
from demo.page import charts
from demo.page.parts import Chart
from demo.page.scene import Scene
from demo.wording import net_words


@dataclass(frozen=True)
class MustNotMiss:
    classes: tuple[tuple[str, str], ...]  # ids and names
    chosen: str
    percent: float
    evidence: str


@dataclass(frozen=True)
class Screening:
    classes: tuple[str, ...]
    positive: str
    threshold: float
    prevalence: float
    sensitivity: float
    specificity: float
    intervals: tuple[Interval, Interval]  # of those two
    values: tuple[float | None, float | None]  # how often a positive call is right, and a negative
    at_worst: tuple[float | None, float | None]
    cases: int
    chart: Chart


def must_not_miss(scene: Scene, fit: Fit, test: SelfCheck | None) -> MustNotMiss | None:
    fitted, wanted = fit.classifier.fitted, fit.classifier.must_not_miss
    if len(fitted.classes) == 1:
        return None
    return MustNotMiss(
        tuple((name.id, name.text) for name in map(scene.name, fitted.classes)),
        "" if wanted is None else scene.name(wanted).id,
        100 * fitted.cautions.sensitivity,
        net_words(fitted, test),
    )


def screening(scene: Scene, best: SelfCheck, names: list[str]) -> Screening:
    view = scene.view
    sought = names[0] if all_clear_class(names) == names[1] else names[1]
    positive = view.positive if view.positive in names else sought
    curve = roc(best, names.index(positive), view.threshold, view.prevalence / 100)
    cases = len(set(best.cases[best.tested]))
    return Screening(
        tuple(names),
        positive,
        view.threshold,
        view.prevalence,
        curve.sensitivity,
        curve.specificity,
        curve.intervals,
        (curve.positive_value, curve.negative_value),
        curve.at_worst,
        cases,
        charts.roc_curve(curve),
    )
