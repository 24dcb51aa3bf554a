"""One self-contained HTML file that prints well, and stands as a paper's supplement."""

import base64
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from core.assess.self_check import SelfCheck
from core.data.atomic import replacing
from core.data.names import counted
from core.errors import UnreadableError
from core.finding.checking import FindingCheck
from core.prediction import slice_ranges
from core.progress import Step
from core.projects.contents import Contents
from core.projects.file_cues import file_cues
from core.projects.fit import Fit
from core.projects.records import Mark
from core.projects.rows import Result, doubtful_first
from core.version import VERSION
from demo.field_exports import project_census
from demo.page.counts import NO_CASE, Group, group, groupings_of, groups_of
from demo.page.gallery import thumbnail
from demo.page.methods_text import Methods, methods
from demo.page.parts import GREY, Name, stated
from demo.page.pictures import embedded, overlay, sized
from demo.page.rendering import STATIC, render
from demo.page.scene import class_colours
from demo.page.scores import Score, sample_warnings, score
from demo.wording import REASONS, batch_warnings, counts_words, net_words
from demo.work.jobs import Steps
from demo.work.open_project import OpenProject

if TYPE_CHECKING:
    from core.counting.census import Census

_MOST_HEATMAPS, _MOST_PICTURES = 24, 600
_NO_IDS = "A saved classifier holds no patient ids, so tests may be of its examples' patients."


@dataclass(frozen=True)
class Figure:
    picture: str
    heatmap: str
    name: str
    person_label: str | None
    said: str
    kind: str


@dataclass(frozen=True)
class Counted:
    words: str
    noun: str
    names: tuple[Name, ...]
    total: Group
    groups: tuple[tuple[str, tuple[Group, ...]], ...]  # by case, and by folder


@dataclass(frozen=True)
class Report:
    title: str
    version: str
    today: date
    style: str
    methods: Methods
    warnings: tuple[str, ...]
    safety_net: str
    scores: tuple[tuple[Score, list[list[int]]], ...]  # each with its matrix
    examples: tuple[tuple[str, tuple[tuple[str, str], ...]], ...]  # by class: pictures and names
    counts: Counted | None
    figures: tuple[Figure, ...]


def write_report(
    opened: OpenProject, contents: Contents, fit: Fit, rows: list[Result], path: Path, names: bool
) -> Steps[None]:
    """Without `names`, no file, folder, case or project is named."""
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
    for done, row in enumerate(doubtful_first(rows)[:_MOST_PICTURES]):
        assert row.mark is not None
        heat = heatmap(row.mark) if done < _MOST_HEATMAPS and not row.person_label else ""
        name = contents.name_of(row.mark) if names else f"Image {numbers[id(row)]}"
        figures.append(Figure(picture(row.mark), heat, name, row.person_label, *_said(row)))
        yield Step("Drawing the report", done + 1, min(len(rows), _MOST_PICTURES))
    examples = defaultdict(list)
    for mark in fit.examples:
        examples[str(contents.label_of(mark))].append(
            (picture(mark), contents.name_of(mark) * names)
        )
    census = project_census(project, contents, rows, classifier.fitted.classes)
    finding = (
        [str(FindingCheck.of(opened.results.search.locator(contents)))] if census.fields else []
    )
    checks = [check for check in (test, classifier.self_check()) if check]
    report = Report(
        contents.settings.name if names else "Results",
        VERSION,
        date.today(),
        (STATIC / "report.css").read_text("utf-8"),
        methods(contents, fit, test, census),
        (
            *finding,
            *_warnings(contents, fit, test, len(project.damage())),
            *_count_warnings(census),
        ),
        net_words(classifier.fitted, test),
        tuple((score(check), check.confusion.tolist()) for check in checks),
        tuple((label, tuple(own)) for label, own in sorted(examples.items())),
        _counted(contents, census, rows, names) if rows else None,
        tuple(figures),
    )
    with replacing(path) as draft:
        draft.write_text(render("report", report), "utf-8")


def _counted(contents: Contents, census: Census, rows: list[Result], names: bool) -> Counted:
    colours = class_colours(contents)

    def shown(own: Group, number: int, grouping: str) -> Group:
        unnamed = own.name if own.name == NO_CASE else f"{grouping.capitalize()} {number}"
        return own if names else replace(own, name=unnamed, first_file="")

    return Counted(
        "" if census.has_one_kind else counts_words(census),
        "object" if census.fields else "image",
        tuple(Name("", "", str(c), colours.get(str(c), GREY)) for c in census.classes),
        group("All", census.total, rows),
        tuple(
            (kind, tuple(shown(g, n, kind) for n, g in enumerate(groups_of(census, rows, kind), 1)))
            for kind in groupings_of(census)
        ),
    )


def _warnings(contents: Contents, fit: Fit, test: SelfCheck | None, damaged: int) -> list[str]:
    own = fit.classifier.self_check()
    taught = {str(row.label) for row in own.per_class}
    numbers = {
        "Examples whose label may be wrong": len(own.suspects),
        "Pairs of examples that are copies of each other": len(own.duplicates),
        "Classified images that are copies of an example, so that their answers prove nothing": sum(
            answer.is_example for answer in (fit.batch.survey.predictions if fit.batch else ())
        ),
        "Test images not counted, since they are of an example's case": (
            int((~test.tested).sum()) if test else 0
        ),
        "Test images not counted, since their class has no examples": sum(
            contents.label_of(mark) not in taught for mark in contents.tests
        ),
        "Damaged items, which are left out": damaged,
    }
    return [
        *own.warnings.values(),
        *(batch_warnings(fit.batch.survey) if fit.batch else ()),
        *sample_warnings(contents),
        *[_NO_IDS] * bool(test and contents.settings.classifier),
        *file_cues(contents, fit.examples),
        *(f"{words}: {count}." for words, count in numbers.items() if count),
        *["This model does not look for shortcuts."] * (fit.classifier.encoder.patches is None),
    ]


def _count_warnings(census: Census) -> list[str]:
    found = [] if census.total.checked else [f"The counts are unchecked. {counts_words(census)}"]
    if (unlike := census.total.unfamiliar) and len(census.classes) > 1:
        found.append(
            f"Unlike every example: {counted(unlike)}. The shares take them to be of these classes."
        )
    return found


def _said(row: Result) -> tuple[str, str]:
    if (answer := row.prediction) is None:
        return "", ""
    kind, share = answer.settled().kind, stated(answer)
    words = {"class": f", {share}", "unsure": f" ({share} {answer.label})", "unfamiliar": ""}[kind]
    where = f", slices {slice_ranges(answer.slices)}" if answer.slices else ""
    why = f": {REASONS[answer.reason][0]}" if kind == "unsure" and answer.reason in REASONS else ""
    why = why or ": rare here, so check it" * answer.rare
    return answer.outcome + words + where + why, kind
