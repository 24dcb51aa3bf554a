"""What the layers, and each paper's idea, are worth on the user's examples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from core.progress import Step
from core.projects.fit import Fit
from demo.page import layer_charts
from demo.page.parts import Chart
from demo.page.scene import Scene
from demo.page.studies import Study
from demo.work.jobs import Steps

if TYPE_CHECKING:
    from core.explain.layer_study import LayerStudy


@dataclass(frozen=True)
class Ideas:
    chart: Chart | None  # None while no example can be held out
    accuracies: tuple[float, ...] = ()
    clear: bool = False  # the first and the last differ beyond luck


@dataclass(frozen=True)
class Best:
    layer: str
    over_foreground: float
    whole: float


@dataclass(frozen=True)
class Worth:
    by_layer: Chart | None
    best: Best | None
    weights: Chart
    told_apart: float  # from the base images
    distant: bool
    has_base: bool
    feature: str  # "near" or "distant", where the model has that choice
    chosen_feature: str


@dataclass(frozen=True)
class Words:
    name: str
    names: tuple[str, ...]
    chart: Chart | None


def studies(scene: Scene) -> list[Study[Any]]:
    def study(name: str, details: object, compute: Callable[..., Any]) -> Study[Any]:
        return Study(name, None, (fit, details), partial(compute, scene, fit) if fit else None)

    fit = scene.fit
    words = study("words", scene.view.word_class, _words)
    return [study("ideas", None, _ideas), study("worth", None, _worth), words]


def layer_study(scene: Scene, fit: Fit) -> Steps[LayerStudy]:
    def work() -> Steps[LayerStudy]:
        from core.explain.layer_study import LayerStudy, warm_up

        classifier = fit.classifier
        for done, total in warm_up(classifier.encoder, classifier.examples):
            yield Step("Testing each layer on your examples", done, total)
        return LayerStudy(classifier.encoder, classifier.fitted, classifier.examples)

    return scene.studies.memo_of_steps("study", fit, work)


def _ideas(scene: Scene, fit: Fit) -> Steps[Ideas]:
    from core.explain.ideas import checks_by_idea, clearly_differ

    scores, checks = {}, []
    for idea, check in checks_by_idea(fit.classifier):
        if check.accuracy is None or check.interval is None:
            return Ideas(None)
        scores[idea] = check.accuracy, check.interval
        checks.append(check)
        yield Step("Testing each idea on your examples")
    return Ideas(
        layer_charts.ideas(scores, fit.classifier.fitted.check.chance),
        tuple(accuracy for accuracy, _ in scores.values()),
        clearly_differ(checks[0], checks[-1]),
    )


def _worth(scene: Scene, fit: Fit) -> Steps[Worth]:
    from core.explain.layer_study import layer_weights

    classifier, study = fit.classifier, (yield from layer_study(scene, fit))
    encoder, fitted, scores = classifier.encoder, classifier.fitted, {}
    for layer in (name for name in encoder.shown_layers if "-" not in name):
        pooled, whole = study.accuracy(layer, over_foreground=True), study.accuracy(layer)
        if pooled is not None and whole is not None:
            scores[layer_charts.layer_words(layer)] = pooled, whole
        yield Step("Testing each layer on your examples")
    best = max(scores, key=lambda layer: max(scores[layer]), default=None)
    distance = classifier.domain_distance()
    return Worth(
        layer_charts.by_layer(scores, 1 / len(study.support.names)) if scores else None,
        Best(best, *scores[best]) if best else None,
        layer_charts.weights(layer_weights(encoder, fitted, classifier.examples.support)),
        distance.told_apart,
        distance.distant,
        encoder.base is not None,
        fitted.parts.names[0] if {"near", "distant"} <= set(encoder.widths) else "",
        scene.contents.settings.feature or "",
    )


def _words(scene: Scene, fit: Fit) -> Words | None:
    classifier = fit.classifier
    support, learner = classifier.examples.support, classifier.learner(classifier.fitted.parts)
    name = scene.view.word_class if scene.view.word_class in support.names else support.names[0]
    if (links := learner.head.name_links(name, support, learner.base)) is None:
        return None
    chart = layer_charts.word_neighbours(name, links.similarities, links.used_above)
    return Words(name, support.names, chart if links.similarities else None)
