"""The charts of Check and Layers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from plotly import graph_objects as go

from core.assess.roc import Roc
from core.assess.self_check import SelfCheck
from demo.page.names import shortened
from demo.page.parts import GREY, Chart, Name, percent
from demo.page.plotting import (
    ACCENT,
    GRID,
    INK,
    LEGEND,
    PERCENT,
    as_text,
    figure_of,
    listed,
    named_axis,
)

if TYPE_CHECKING:
    from core.assess.episodes import Estimate

_MOST_CLASSES = 20


@dataclass(frozen=True)
class Point:
    id: str  # the mark's
    file: str
    name: Name | None
    doubt: str  # in place of a class
    is_example: bool


def shares(
    title: str, values: Mapping[str, float | None], axis: str, chance: float | None = None
) -> Chart:
    bars = go.Bar(
        y=list(values.values()),
        marker_color=ACCENT,
        textangle=0,
        texttemplate="%{y:.0%}",
        hoverinfo="skip",
    )
    figure = figure_of([bars], named_axis(list(values)), PERCENT | {"title": axis})
    figure = figure if chance is None else _with_chance(figure, chance)
    return Chart(title, title, figure.to_json(), listed({k: percent(v) for k, v in values.items()}))


def _with_chance(figure: go.Figure, chance: float) -> go.Figure:
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": chance, "y1": chance}
    note = {
        "text": "chance",
        "xref": "paper",
        "x": 1,
        "y": chance,
        "xanchor": "left",
        "showarrow": False,
    }
    return figure.update_layout(
        shapes=[line | {"line": {"dash": "dot", "color": INK}}], annotations=[note], margin_r=60
    )


def confusion(check: SelfCheck) -> Chart:
    """With many classes, those most often confused. A cell carries the message that opens it."""
    mistakes = check.confusion.sum(0) + check.confusion.sum(1) - 2 * check.confusion.diagonal()
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES]).tolist()
    counts, names = check.confusion[np.ix_(kept, kept)], [check.per_class[c].label for c in kept]
    # Mistakes are below zero, so that they are red and the diagonal stays quiet.
    signs = 2 * np.eye(len(kept)) - 1
    cells = go.Heatmap(
        z=(signs * counts / check.confusion[kept].sum(1, keepdims=True).clip(1)).tolist(),
        text=[[count or "" for count in row] for row in counts.tolist()],
        customdata=[[f"cell {true} {taken}" for taken in kept] for true in kept],
        texttemplate="%{text}",
        hovertemplate="Click to see them<extra></extra>",
        colorscale=[
            [0, "#8f1226"],
            [0.35, "#d9485c"],
            [0.4995, "#f6a9b3"],
            [0.5, GRID],
            [0.5005, "#e3edec"],
            [1, "#a9d3ce"],
        ],
        showscale=False,
        zmin=-1,
        zmax=1,
        xgap=2,
        ygap=2,
    )
    title = "What is taken for what: mistakes in red" + " (the most confused)" * (
        len(kept) < len(mistakes)
    )
    y = named_axis(names) | {"title": "Your label", "autorange": "reversed"}
    x, height = named_axis(names) | {"title": "Taken for"}, max(300, 160 + 28 * len(kept))
    summary = f"{check.confusion.trace()} of {check.confusion.sum()} are on the diagonal"
    return Chart(
        "confusion matrix", title, figure_of([cells], x, y, height=height).to_json(), summary
    )


def learning(curve: dict[int, Estimate], classes: int, most_ways: int) -> Chart:
    line = go.Scatter(
        x=list(curve),
        y=[e.mean for e in curve.values()],
        mode="lines+markers",
        line_color=ACCENT,
        error_y={"array": [e.margin for e in curve.values()]},
        hovertemplate="%{y:.0%}<extra></extra>",
    )
    x = {"title": "Examples per class", "tickvals": list(curve)}
    ways = min(classes, most_ways)
    title = "How accuracy grows with examples" + f" ({ways} classes at a time)" * (ways < classes)
    figure = _with_chance(figure_of([line], x, PERCENT), 1 / ways)
    return Chart(
        "learning curve",
        title,
        figure.to_json(),
        listed({n: percent(e.mean) for n, e in curve.items()}),
    )


def roc_curve(roc: Roc) -> Chart:
    traces = [
        go.Scatter(
            x=[0, 1], y=[0, 1], mode="lines", line={"dash": "dot", "color": INK}, name="chance"
        ),
        go.Scatter(
            x=roc.false_alarms.tolist(),
            y=roc.sensitivities.tolist(),
            mode="lines",
            line_color=ACCENT,
            name="all thresholds",
        ),
        go.Scatter(
            x=[1 - roc.specificity],
            y=[roc.sensitivity],
            mode="markers",
            marker={"size": 14, "color": "#e8833a"},
            name="your threshold",
        ),
    ]
    side = PERCENT | {"range": [-0.04, 1.04], "constrain": "domain", "dtick": 0.25}
    x = side | {"title": "False alarms (1 − specificity)"}
    y = side | {"title": "Cases found (sensitivity)", "scaleanchor": "x"}
    figure, (low, high) = figure_of(traces, x, y, height=400, **LEGEND), roc.area_interval
    return Chart(
        "ROC curve",
        f"ROC curve: area {roc.area:.2f} ({low:.2f} to {high:.2f})",
        figure.to_json(),
        "Sensitivity by false alarms",
    )


def image_map(places: np.ndarray, points: Sequence[Point]) -> Chart:
    kinds = list(dict.fromkeys((point.name, point.doubt) for point in points))
    texts = shortened([f"{name.text} " if name else doubt for name, doubt in kinds], 28)
    many, traces = len(kinds) > _MOST_CLASSES, []
    for kind, text in zip(kinds[:1] if many else kinds, texts, strict=False):
        rows = [row for row, p in enumerate(points) if many or (p.name, p.doubt) == kind]
        own = [points[row] for row in rows]
        marker = {
            "color": [p.name.colour if p.name else GREY for p in own],
            "symbol": ["circle" if p.is_example else "circle-open" for p in own],
            "size": 11,
            "line": {"width": [0 if p.is_example else 2 for p in own]},
        }
        traces.append(
            go.Scatter(
                x=places[rows, 0].tolist(),
                y=places[rows, 1].tolist(),
                mode="markers",
                marker=marker,
                name=as_text(text),
                hoverinfo="text",
                customdata=[f"mark {p.id}" for p in own],
                text=[
                    f"{as_text(p.file)}<br>{as_text(p.name.text if p.name else p.doubt)}"
                    for p in own
                ],
            )
        )
    bare, margin = {"showticklabels": False}, dict.fromkeys("lrtb", 12)
    figure = figure_of(traces, bare, bare, height=440, margin=margin, **({} if many else LEGEND))
    title = "A map of your images: ● examples, ○ classified. Alike images lie close."
    return Chart("map of images", title, figure.to_json(), f"{len(points)} images")


def word_neighbours(name: str, similarity: Mapping[str, float], alpha: float) -> Chart:
    colours = [ACCENT if value > alpha else INK for value in similarity.values()]
    bars = go.Bar(
        y=list(similarity.values()), marker_color=colours, texttemplate="%{y:.2f}", hoverinfo="skip"
    )
    figure = figure_of([bars], named_axis(list(similarity)), {"title": "Similarity of the words"})
    title = f"Known classes whose names are close to “{name}” (green: used as soft labels)"
    return Chart(
        "similar names",
        title,
        figure.to_json(),
        listed({k: f"{v:.2f}" for k, v in similarity.items()}),
    )
