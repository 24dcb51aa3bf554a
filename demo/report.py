"""One self-contained HTML file that prints well."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from core.data.atomic import replacing
from core.data.sample import fitted_size
from core.projects.analysis import Analysis, Lesson, Step
from demo.pictures import embedded, for_screen, overlay
from demo.rendering import STATIC, render
from demo.results_table import Result, doubtful_first

_MOST_HEATMAPS = 24


def write_report(
    analysis: Analysis, lesson: Lesson, results: list[Result], path: Path, names: bool
) -> Iterator[Step]:
    """Without `names`, neither files nor the project are named."""
    classifier = lesson.classifier
    numbers = {result.item.id: n for n, result in enumerate(results, 1) if result.item}
    results = doubtful_first(results)
    explained = [result.item for result in results if result.item and not result.person_label]
    heatmaps = {}
    for done, item in enumerate(explained[:_MOST_HEATMAPS], 1):
        sample = for_screen(analysis.sample(item))
        why = classifier.heatmaps(replace(sample, size=fitted_size(*sample.size, 192)))
        heatmaps[item.id] = embedded(overlay(why.image, why.sharp_cam), "jpeg")
        yield Step("Drawing heatmaps", done, min(len(explained), _MOST_HEATMAPS))
    page = render(
        "report",
        analysis=analysis,
        title=analysis.project.setup.name if names else "Results",
        today=date.today(),
        style=(STATIC / "report.css").read_text("utf-8"),
        classifier=classifier,
        examples=lesson.examples,
        check=classifier.self_check(),
        test=analysis.test_check(),
        counts=Counter(r.person_label or r.prediction.outcome for r in results).most_common(),
        results=results,
        numbers=numbers,
        heatmaps=heatmaps,
        names=names,
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")
