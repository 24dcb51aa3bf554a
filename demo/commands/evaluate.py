"""`fewsight evaluate`."""

import json
import random
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from core.errors import InputError
from demo.commands.options import (
    Column,
    Device,
    Encoding,
    Feature,
    Head,
    Level,
    Models,
    Pages,
    PatientPattern,
    Table,
    Weights,
    Window,
    Words,
)
from demo.commands.terminal import progress_bars

if TYPE_CHECKING:
    from core.assess.episodes import Estimate
    from core.classifier import Classifier
    from core.labelled import LabelledSet
    from demo.commands.inputs import Inputs

_KNOWLEDGE = "Knowledge head"

Figures = dict[int, dict[str, "Estimate"]]  # by shots, and by measure


def evaluate(
    data: Annotated[Path, Argument(help="A folder or ZIP of class folders, or a CSV of labels.")],
    shots: Annotated[
        str | None, Option(help="Examples per class. 1,5 by default; 1,2,5,10,20 at large scale.")
    ] = None,
    ways: Annotated[int | None, Option(help="Classes per episode. All by default.")] = None,
    episodes: Annotated[int | None, Option(help="600 by default; 5 trials at large scale.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    per_class: Annotated[int, Option(help="Most images drawn from a class; 0 takes all.")] = 250,
    protocol: Annotated[
        Literal["episodes", "large-scale"],
        Option(help="large-scale is Wang et al.'s top-1 and top-5."),
    ] = "episodes",
    base: Annotated[
        Path | None, Option(help="Base classes for large-scale. By default, half of DATA's.")
    ] = None,
    model: Models = None,
    head: Head = None,
    feature: Feature = None,
    level: Level = None,
    table: Table = None,
    column: Column = None,
    encoding: Encoding = None,
    pages: Pages = None,
    window: Window = None,
    patient_pattern: PatientPattern = None,
    words: Words = None,
    alpha: Annotated[
        float | None, Option(help="Eq. 3's threshold.", rich_help_panel=_KNOWLEDGE)
    ] = None,
    semantic_weight: Annotated[float, Option(help="μ1.", rich_help_panel=_KNOWLEDGE)] = 1.0,
    imbalance_weight: Annotated[float, Option(help="μ2.", rich_help_panel=_KNOWLEDGE)] = 1.0,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of lines.")] = False,
    device: Device = "auto",
    weights: Weights = None,
) -> None:
    """Measure few-shot accuracy (%), with 95% intervals. Patients are kept apart.

    Several models meet the same episodes, and each is set against the first.
    """
    from core.assess.episodes import episode_accuracy
    from core.assess.large_scale import large_scale_accuracy, split_classes, with_base_first
    from core.classifier import Classifier, views_for
    from core.stages.heads.knowledge import ALPHA, KnowledgeSettings
    from demo.commands.inputs import Inputs

    large = protocol == "large-scale"
    counts = _counts(shots or ("1,2,5,10,20" if large else "1,5"))
    rounds = (5 if large else 600) if episodes is None else episodes
    knowledge = KnowledgeSettings(
        ALPHA if alpha is None else alpha, semantic_weight, imbalance_weight
    )
    chosen: dict[str, Any] = {"head": head, "feature": feature, "pages": pages, "window": window}
    classifiers = [
        Classifier(name, device, words=words, knowledge=knowledge, **chosen)
        for name in model or ["default"]
    ]
    for classifier in classifiers:  # so that a wrong name shows before the others have run
        _ = classifier.encoder
    layout = {"level": level, "table": table, "column": column, "encoding": encoding}

    def measure(classifier: Classifier, inputs: Inputs) -> tuple[dict[str, Any], Figures]:
        load, results = partial(_load, classifier, inputs, per_class, seed), Figures()
        labelled = load(data, None if large else (min(counts), ways))
        examples, learner = labelled.support, classifier.learner(labelled.parts)
        if large:
            classifier.feature = "+".join(labelled.parts.names)
            examples, is_base = (
                with_base_first(load(base, None).support, examples)
                if base
                else split_classes(examples, seed)
            )
        for done, count in enumerate(counts, 1):
            if large:
                found = large_scale_accuracy(examples, is_base, learner, count, rounds, seed)
                results[count] = vars(found)
                inputs.advance("Large scale", done, len(counts))
            else:
                viewed = examples.first_views(views_for(count * (ways or len(examples.names))))
                progress = partial(inputs.advance, f"{count}-shot episodes")
                accuracy = episode_accuracy(viewed, learner, count, ways, rounds, seed, progress)
                results[count] = {"accuracy": accuracy}
        summary = {
            "model": classifier.model,
            "head": head or classifier.encoder.head,
            "feature": "+".join(labelled.parts.names),
            "protocol": protocol,
            "images": len(examples.labels),
            "groups": len(examples.cases.unique()),
            "ways": len(examples.names) if large or not ways else ways,
            "episodes": rounds,
            "seed": seed,
        }
        return summary, results

    with progress_bars() as advance:
        inputs = Inputs(advance, **layout, patient_pattern=patient_pattern)
        measured = [measure(classifier, inputs) for classifier in classifiers]
    _print(measured, as_json)


def _counts(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise InputError("--shots takes whole numbers above 0, such as 1,5.")
    return [int(part) for part in parts]


def _load(
    classifier: Classifier,
    inputs: Inputs,
    per_class: int,
    seed: int,
    source: Path,
    episode: tuple[int, int | None] | None,
) -> LabelledSet:
    """Encoded with the views that the smallest episode, of (shots, ways), would be given."""
    from core.arguments import ordered_classes
    from core.classifier import views_for
    from core.collections.collection import at_most

    with inputs.labelled(source) as found:
        entries = at_most(random.Random(seed).sample(found, len(found)), per_class)
        classes = ordered_classes([entry.label for entry in entries], fewest=2)
        views = views_for(episode[0] * (episode[1] or len(classes))) if episode else 1
        return classifier.labelled(*inputs.describe_labelled(classifier, entries, views))


def _print(measured: list[tuple[dict[str, Any], Figures]], as_json: bool) -> None:
    (first, baseline), *others = measured
    differences = [
        (
            {"model": summary["model"], "minus": first["model"]},
            {n: {k: e.minus(baseline[n][k]) for k, e in row.items()} for n, row in own.items()},
        )
        for summary, own in others
    ]
    if as_json:
        models, paired = ([_as_json(*one) for one in kind] for kind in (measured, differences))
        print(json.dumps({"models": models, "differences": paired} if others else models[0]))
        return
    for summary, results in (*measured, *differences):
        print(", ".join(f"{name} {value}" for name, value in summary.items()))
        for shots, row in results.items():
            print(f"{shots}-shot  " + "  ".join(f"{name} {value}" for name, value in row.items()))


def _as_json(summary: dict[str, Any], results: Figures) -> dict[str, Any]:
    def percents(estimate: Estimate) -> dict[str, float]:
        return {"mean": round(100 * estimate.mean, 2), "margin": round(100 * estimate.margin, 2)}

    rows = [{"shots": n} | {k: percents(e) for k, e in row.items()} for n, row in results.items()]
    return summary | {"results": rows}
