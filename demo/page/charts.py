"""The charts of Check."""

from typing import TYPE_CHECKING

import numpy as np
from plotly import graph_objects as go

from core.assess.roc import Roc
from core.assess.self_check import SelfCheck
from demo.page.parts import Chart, percent
from demo.page.plotting import (
    ACCENT,
    GRID,
    INK,
    LEGEND,
    PERCENT,
    figure_of,
    listed,
    named_axis,
)

if TYPE_CHECKING:
    from core.assess.episodes import Estimate

_MOST_CLASSES = 20


def with_chance(figure: go.Figure, chance: float) -> go.Figure:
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
    figure = with_chance(figure_of([line], x, PERCENT), 1 / ways)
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
