"""Counts: each class's share in all, per case and per folder, as tables and charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from posixpath import commonpath
from typing import TYPE_CHECKING, Any

from plotly import graph_objects as go

from core.counting.sampling import USUAL_SAMPLE
from core.data.names import folder_of
from core.projects.fit import Fit
from core.projects.rows import Result
from demo.field_exports import project_census
from demo.page.names import shortened
from demo.page.parts import Chart, Name, Pager, fine_percent
from demo.page.plotting import INK, LEGEND, as_text, figure_of, listed, named_axis
from demo.page.scene import Scene
from demo.page.studies import Finding, Study
from demo.wording import counts_words

if TYPE_CHECKING:
    from core.counting.census import Census, Share, Tally

NO_CASE = "No case"
_SHARE_AXIS = {"title": "Share (95% interval)", "tickformat": ".0%", "rangemode": "tozero"}
_MOST_CHARTED, _MOST_BARS, _FEWEST_GROUPS = 12, 40, 4


@dataclass(frozen=True)
class Group:
    name: str
    first_file: str
    tally: Tally
    shares: tuple[Share, ...]


@dataclass(frozen=True)
class Counts:
    words: str  # empty for one class of object, which has no shares to check
    noun: str
    to_check: int
    names: tuple[Name, ...]
    total: Group
    chart: Chart | None
    groupings: tuple[str, ...]
    grouping: str
    groups: tuple[Group, ...]
    group_chart: Chart | None
    pager: Pager


def counts_finding(scene: Scene) -> Finding[Counts] | None:
    return next(map(scene.studies.finding, studies(scene)), None)


def studies(scene: Scene) -> list[Study[Any]]:
    view, fit = scene.view, scene.fit
    if not (
        view.counting
        and scene.contents.can_classify
        and ((fit and scene.settled) or scene.updating)
    ):
        return []
    details = fit, scene.contents, scene.updating, view.grouping, view.group_page
    compute = (lambda: _counts(scene, fit)) if fit and scene.settled else None
    return [Study("counts", None, details, compute)]


def census(scene: Scene, fit: Fit) -> tuple[list[Result], Census]:
    def compute() -> tuple[list[Result], Census]:
        rows = [row for row in scene.results.values() if row.outcome]
        classes = fit.classifier.fitted.classes
        return rows, project_census(scene.project, scene.contents, rows, classes)

    return scene.studies.memo("census", (fit, fit.batch, scene.contents), compute)


def groupings_of(counted: Census) -> list[str]:
    """Those that say more than the total does."""
    cases, folders = bool(counted.by_case), len(counted.by_folder) > 1
    return ["case"] * cases + ["folder"] * folders + ["field"] * bool(counted.fields)


def groups_of(counted: Census, rows: Sequence[Result], grouping: str) -> list[Group]:
    """Folders and fields are named from below the folder that holds them all."""
    if grouping == "case":
        return [group(str(key or NO_CASE), own, rows) for key, own in counted.by_case.items()]
    tallies = counted.by_field if grouping == "field" else counted.by_folder
    names = [str(key).lstrip("/") for key in tallies]
    shared = commonpath(list(map(folder_of, names)) if grouping == "field" else names)
    blank = shared.rpartition("/")[2] or "No folder"
    return [
        group(name.removeprefix(shared).lstrip("/") or blank, tally, rows)
        for name, tally in zip(names, tallies.values(), strict=True)
    ]


def group(name: str, tally: Tally, rows: Sequence[Result]) -> Group:
    first = rows[tally.images[0]].name if tally.images else ""
    return Group(name, first, tally, tuple(tally.shares.values()))


def _counts(scene: Scene, fit: Fit) -> Counts:
    (rows, counted), view = census(scene, fit), scene.view
    names, total = tuple(map(scene.name, counted.classes)), group("All", counted.total, rows)
    groupings, damaged = groupings_of(counted), len(scene.results) - len(rows)
    grouping = view.grouping if view.grouping in groupings else next(iter(groupings), "")
    groups = groups_of(counted, rows, grouping) if grouping else []
    pager = Pager.of(len(groups), view.group_page, max(_FEWEST_GROUPS, _MOST_BARS // len(names)))
    columns = sorted(range(len(names)), key=lambda column: -total.shares[column].estimate)
    charted = {column: names[column] for column in sorted(columns[:_MOST_CHARTED])}
    note = ", of the commonest classes" * (len(charted) < len(names))
    note += " (unchecked)" * (not counted.total.checked)
    chart_of = _sizes_chart if counted.has_one_kind else _group_chart
    return Counts(
        ""
        if counted.has_one_kind
        else counts_words(counted) + f" Left out: {damaged:,} damaged." * bool(damaged),
        "object" if counted.fields else "image",
        min(USUAL_SAMPLE, counted.unlabelled),
        names,
        total,
        None if counted.has_one_kind else _total_chart(total, charted, note),
        tuple(groupings),
        grouping,
        tuple(groups[pager.rows]),
        chart_of(groups[pager.rows], charted, grouping, note) if groups else None,
        pager,
    )


def _whiskers(shares: Sequence[Share]) -> dict[str, Any]:
    return {
        "array": [share.interval[1] - share.estimate for share in shares],
        "arrayminus": [share.estimate - share.interval[0] for share in shares],
        "color": INK,
        "thickness": 1.5,
        "width": 3,
    }


def _total_chart(total: Group, names: Mapping[int, Name], note: str) -> Chart:
    shares, texts = [total.shares[c] for c in names], [name.text for name in names.values()]
    bars = go.Bar(
        x=[share.estimate for share in shares],
        orientation="h",
        error_x=_whiskers(shares),
        marker_color=[name.colour for name in names.values()],
        hovertemplate="%{x:.1%}<extra></extra>",
    )
    down, height = named_axis(texts) | {"autorange": "reversed"}, 90 + 30 * max(4, len(names))
    figure = figure_of([bars], _SHARE_AXIS, down, height=height)
    summary = listed({t: fine_percent(s.estimate) for t, s in zip(texts, shares, strict=True)})
    return Chart("shares", f"Shares in all{note}", figure.to_json(), summary)


def _group_chart(groups: list[Group], names: Mapping[int, Name], grouping: str, note: str) -> Chart:
    texts = shortened([name.text for name in names.values()], 24)
    bars = [
        go.Bar(
            y=[own.shares[column].estimate for own in groups],
            error_y=_whiskers([own.shares[column] for own in groups]),
            marker_color=name.colour,
            name=as_text(text),
            hovertemplate="%{y:.1%}",
        )
        for (column, name), text in zip(names.items(), texts, strict=True)
    ]
    figure = figure_of(bars, named_axis([own.name for own in groups]), _SHARE_AXIS, **LEGEND)
    title = f"Shares per {grouping}"
    return Chart(title.lower(), title + note, figure.to_json(), "The table above has its figures")


def _sizes_chart(groups: list[Group], names: Mapping[int, Name], grouping: str, _: str) -> Chart:
    bars = go.Bar(y=[own.tally.size for own in groups], marker_color=names[0].colour, name="")
    figure = figure_of([bars], named_axis([own.name for own in groups]), {"title": "Objects"})
    title = f"Objects per {grouping}"
    return Chart(title.lower(), title, figure.to_json(), "The table above has its figures")
