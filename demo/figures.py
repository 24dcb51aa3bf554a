"""Plotly figures. Their colours read on light and dark, and names in them are escaped."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from plotly import graph_objects as go

from core.assess.episodes import CURVE_WAYS, Estimate
from core.assess.roc import Roc
from core.assess.self_check import SelfCheck
from demo.rendering import class_colour

_INK, _GRID, _ACCENT = "#6f7c92", "rgba(128,140,160,0.22)", "#0f9488"
_MOST_CLASSES = 20
_PERCENT = {"tickformat": ".0%", "range": [0, 1.04]}


def _text(name: object) -> str:
    """Plotly reads tags in labels, and LaTeX between dollars."""
    return html.escape(str(name), quote=False).replace("$", "&#36;")


def _figure(
    title: str, traces: list[Any], x: dict[str, Any], y: dict[str, Any], **layout: Any
) -> go.Figure:
    axis = {"gridcolor": _GRID, "zeroline": False, "automargin": True, "ticklabelstandoff": 6}
    base = {
        "template": {},
        "title": {"text": title, "x": 0.025, "font": {"size": 16}},
        "font": {"color": _INK, "size": 14, "family": "system-ui, sans-serif"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 60, "r": 20, "t": 56, "b": 64},
        "height": 340,
        "showlegend": False,
        "dragmode": False,
    }
    x, y = (
        axis | own | {"title": {"text": own.get("title"), "standoff": 10, "font": {"size": 14}}}
        for own in (x, y)
    )
    return go.Figure(traces, base | {"xaxis": x, "yaxis": y} | layout)


def _named(names: Sequence[object]) -> dict[str, Any]:
    """An axis of positions with names, so that "1" and "2024-01" stay names."""
    short = [name if len(name := str(full)) <= 24 else name[:23] + "…" for full in names]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [_text(n) for n in short],
        "showgrid": False,
    }


def shares(
    title: str, values: Mapping[str, float | None], axis: str, chance: float | None = None
) -> go.Figure:
    bars = go.Bar(
        y=list(values.values()),
        marker_color=_ACCENT,
        textangle=0,
        texttemplate="%{y:.0%}",
        hoverinfo="skip",
    )
    figure = _figure(title, [bars], _named(list(values)), _PERCENT | {"title": axis})
    return figure if chance is None else _with_chance(figure, chance)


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
        shapes=[line | {"line": {"dash": "dot", "color": _INK}}], annotations=[note], margin_r=60
    )


def confusion(check: SelfCheck) -> go.Figure:
    """With many classes, those most often confused. A cell carries the message that opens it."""
    mistakes = check.confusion.sum(0) + check.confusion.sum(1) - 2 * check.confusion.diagonal()
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES]).tolist()
    counts, names = check.confusion[np.ix_(kept, kept)], [check.per_class[c].label for c in kept]
    cells = go.Heatmap(
        z=(counts / check.confusion[kept].sum(1, keepdims=True).clip(1)).tolist(),
        text=[[count or "" for count in row] for row in counts.tolist()],
        customdata=[[f"cell {true} {taken}" for taken in kept] for true in kept],
        texttemplate="%{text}",
        hovertemplate="%{z:.0%} of this class: click to see them<extra></extra>",
        colorscale=[[0, _GRID], [0.001, "#cfe6e3"], [1, "#0b6b63"]],
        colorbar={"tickformat": ".0%", "thickness": 12},
        zmin=0,
        zmax=1,
        xgap=2,
        ygap=2,
    )
    title = "What is taken for what" + " (the most confused)" * (len(kept) < len(mistakes))
    y = _named(names) | {"title": "Your label", "autorange": "reversed"}
    return _figure(
        title,
        [cells],
        _named(names) | {"title": "Taken for"},
        y,
        height=max(340, 200 + 28 * len(kept)),
    )


def learning(curve: dict[int, Estimate], classes: int) -> go.Figure:
    line = go.Scatter(
        x=list(curve),
        y=[e.mean for e in curve.values()],
        mode="lines+markers",
        line_color=_ACCENT,
        error_y={"array": [e.margin for e in curve.values()]},
        hovertemplate="%{y:.0%}<extra></extra>",
    )
    x = {"title": "Examples per class", "tickvals": list(curve)}
    ways = min(classes, CURVE_WAYS)
    title = "How accuracy grows with examples" + f" ({ways} classes at a time)" * (ways < classes)
    return _with_chance(_figure(title, [line], x, _PERCENT), 1 / ways)


def roc_curve(roc: Roc) -> go.Figure:
    traces = [
        go.Scatter(
            x=[0, 1], y=[0, 1], mode="lines", line={"dash": "dot", "color": _INK}, name="chance"
        ),
        go.Scatter(
            x=roc.false_alarms.tolist(),
            y=roc.sensitivities.tolist(),
            mode="lines",
            line_color=_ACCENT,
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
    x = _PERCENT | {"title": "False alarms (1 − specificity)", "range": [-0.04, 1]}
    y = _PERCENT | {"title": "Cases found (sensitivity)"}
    return _figure(f"ROC curve: area {roc.area:.2f}", traces, x, y, showlegend=True)


def image_map(
    points: np.ndarray, rows: Sequence[tuple[str, str, str, bool]], classes: Sequence[str]
) -> go.Figure:
    """Each row is an image's id, name, label, and whether it is an example."""
    labels = list(dict.fromkeys(label for _, _, label, _ in rows))
    many, traces = len(labels) > _MOST_CLASSES, []
    for label in [None] if many else labels:
        own = [i for i, row in enumerate(rows) if many or row[2] == label]
        marker = {
            "color": [class_colour(classes, rows[i][2]) for i in own],
            "symbol": ["circle" if rows[i][3] else "circle-open" for i in own],
            "size": 11,
            "line": {"width": [0 if rows[i][3] else 2 for i in own]},
        }
        traces.append(
            go.Scatter(
                x=points[own, 0].tolist(),
                y=points[own, 1].tolist(),
                mode="markers",
                marker=marker,
                name=_text(label),
                hoverinfo="text",
                customdata=[f"item {rows[i][0]}" for i in own],
                text=[f"{_text(rows[i][1])}<br>{_text(rows[i][2])}" for i in own],
            )
        )
    bare = {"showticklabels": False}
    title = "A map of your images: ● examples, ○ classified. Alike images lie close."
    return _figure(title, traces, bare, bare, showlegend=not many, height=440)


def word_neighbours(name: str, similarity: Mapping[str, float], alpha: float) -> go.Figure:
    colours = [_ACCENT if value > alpha else _INK for value in similarity.values()]
    bars = go.Bar(
        y=list(similarity.values()), marker_color=colours, texttemplate="%{y:.2f}", hoverinfo="skip"
    )
    title = f"Known classes whose names are close to “{_text(name)}” (green: used as soft labels)"
    return _figure(title, [bars], _named(list(similarity)), {"title": "Similarity of the words"})
