"""One self-contained HTML file that prints well."""

import base64
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from core.data.atomic import replacing
from core.errors import UnreadableError
from core.prediction import slice_ranges
from core.progress import Step
from core.projects.contents import Contents
from core.projects.file_cues import file_cues
from core.projects.records import Mark
from core.projects.results import Fit
from core.projects.rows import Result, doubtful_first
from demo.page.gallery import thumbnail
from demo.page.parts import stated
from demo.page.pictures import embedded, overlay, sized
from demo.page.rendering import STATIC, render
from demo.page.scores import Score, score
from demo.wording import REASONS, batch_warnings, net_words
from demo.work.jobs import Steps
from demo.work.open_project import OpenProject

_MOST_HEATMAPS = 24


@dataclass(frozen=True)
class Figure:
    picture: str
    heatmap: str
    name: str
    person_label: str | None
    said: str
    kind: str


@dataclass(frozen=True)
class Report:
    title: str
    today: date
    style: str
    model: str
    warnings: tuple[str, ...]
    safety_net: str
    scores: tuple[Score, ...]
    examples: tuple[tuple[str, tuple[tuple[str, str], ...]], ...]  # by class: pictures and names
    counts: tuple[tuple[str, int], ...]
    figures: tuple[Figure, ...]


def write_report(
    opened: OpenProject, contents: Contents, fit: Fit, rows: list[Result], path: Path, names: bool
) -> Steps[None]:
    """Without `names`, neither files nor the project are named."""
    classifier, project = fit.classifier, opened.project

    def picture(mark: Mark) -> str:
        with suppress(UnreadableError):
            jpeg = thumbnail(project.sample(contents, mark))
            return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
        return ""

    def heatmap(mark: Mark) -> str:
        with suppress(UnreadableError):
            why = classifier.heatmaps(sized(project.sample(contents, mark), 192))
            return embedded(overlay(why.image, why.sharp_cam), "jpeg")
        return ""

    test, _ = yield from opened.results.test(contents, fit)
    numbers, figures = {id(row): number for number, row in enumerate(rows, 1)}, []
    for done, row in enumerate(doubtful_first(rows)):
        assert row.mark is not None
        heat = heatmap(row.mark) if done < _MOST_HEATMAPS and not row.person_label else ""
        name = row.name if names else f"Image {numbers[id(row)]}"
        figures.append(Figure(picture(row.mark), heat, name, row.person_label, *_said(row)))
        yield Step("Drawing the report", done + 1, len(rows))
    examples = defaultdict(list)
    for mark in fit.examples:
        examples[str(contents.label_of(mark))].append(
            (picture(mark), contents.name_of(mark) * names)
        )
    head = classifier.head or classifier.encoder.head
    report = Report(
        contents.settings.name if names else "Results",
        date.today(),
        (STATIC / "report.css").read_text("utf-8"),
        f"{Path(classifier.model).name} ({classifier.encoder.fingerprint}), with the {head} head",
        _warnings(contents, fit),
        net_words(classifier.fitted, test),
        tuple(score(check) for check in (classifier.self_check(), test) if check),
        tuple((label, tuple(own)) for label, own in sorted(examples.items())),
        tuple(Counter(str(row.outcome) for row in rows).most_common()),
        tuple(figures),
    )
    with replacing(path) as draft:
        draft.write_text(render("report", report), "utf-8")


def _warnings(contents: Contents, fit: Fit) -> tuple[str, ...]:
    own = fit.classifier.self_check().warnings.values()
    batch = batch_warnings(fit.batch.survey) if fit.batch else []
    return *own, *batch, *file_cues(contents, fit.examples)


def _said(row: Result) -> tuple[str, str]:
    if (answer := row.prediction) is None:
        return "", ""
    kind, share = answer.settled().kind, stated(answer)
    words = {"class": f", {share}", "unsure": f" ({share} {answer.label})", "unfamiliar": ""}[kind]
    where = f", slices {slice_ranges(answer.slices)}" if answer.slices else ""
    why = f": {REASONS[answer.reason][0]}" if kind == "unsure" and answer.reason in REASONS else ""
    why = why or ": rare here, so check it" * answer.rare
    return answer.outcome + words + where + why, kind
