"""What all charts share. Names in them are escaped, and titles stand outside, where they wrap."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

from plotly import graph_objects as go

from demo.page.names import shortened

INK, GRID, ACCENT = "#6f7c92", "rgba(128,140,160,0.22)", "#0f9488"
LEGEND: dict[str, Any] = {
    "showlegend": True,
    "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
}
PERCENT = {"tickformat": ".0%", "range": [0, 1.04]}


def as_text(name: object) -> str:
    """Plotly reads tags in labels, and LaTeX between dollars."""
    return html.escape(str(name), quote=False).replace("$", "&#36;")


def figure_of(traces: list[Any], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> go.Figure:
    axis = {"gridcolor": GRID, "zeroline": False, "automargin": True, "ticklabelstandoff": 6}
    base = {
        "template": {},
        "font": {"color": INK, "size": 14, "family": "system-ui, sans-serif"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 60, "r": 20, "t": 12, "b": 56},
        "height": 300,
        "showlegend": False,
        "dragmode": False,
    }
    x, y = (
        axis | own | {"title": {"text": own.get("title"), "standoff": 10, "font": {"size": 14}}}
        for own in (x, y)
    )
    return go.Figure(traces, base | {"xaxis": x, "yaxis": y} | layout)


def named_axis(names: Sequence[object], letters: int = 20) -> dict[str, Any]:
    """An axis of positions with names, so that "1" and "2024-01" stay names."""
    short = shortened(list(map(str, names)), letters)
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [as_text(n) for n in short],
        "showgrid": False,
    }


def listed(values: Mapping[Any, str]) -> str:
    return "; ".join(f"{name}: {value}" for name, value in values.items())
