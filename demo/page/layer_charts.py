"""The charts of Layers. Bars lie flat, so that their names and values fit at any zoom."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from plotly import graph_objects as go

from core.assess.intervals import Interval
from demo.page.charts import with_chance
from demo.page.parts import Chart, percent
from demo.page.plotting import ACCENT, INK, LEGEND, PERCENT, figure_of, listed, named_axis

if TYPE_CHECKING:
    from core.encoders.base import Idea

_IDEAS = {
    "last layer": "Last layer alone",
    "middle layers": "+ middle layers",
    "foreground": "+ foreground",
}
_POOLS = {"": "whole image", "mean": "foreground", "foreground": "textures"}
_BAR_HEIGHT = 26


def layer_words(name: str) -> str:
    """Such as "Block 2 of the foreground's network", for foreground-block2."""
    stream, _, own = name.rpartition("-")
    words = re.sub(r"(?=\d)", " ", own, count=1).capitalize()
    return f"{words} of the {stream}'s network" if stream else words


def part_words(name: str) -> str:
    if not (found := re.fullmatch(r"(?:(\d+)px-)?([a-z]+\d+)-?(.*)", name)):
        return name.capitalize()
    side, layer, pool = found.groups()
    return f"{layer_words(layer)}, {_POOLS.get(pool, pool)}" + f" ({side} px)" * bool(side)


def ideas(scores: Mapping[Idea, tuple[float, Interval]], chance: float) -> Chart:
    named = {_IDEAS[idea]: score for idea, score in scores.items()}
    spread = {
        "array": [high - value for value, (_, high) in named.values()],
        "arrayminus": [value - low for value, (low, _) in named.values()],
        "color": INK,
    }
    values = {name: value for name, (value, _) in named.items()}
    figure = _bars(
        values,
        "{:.0%}",
        PERCENT | {"title": "Held-out accuracy"},
        error_x=spread,
        marker_color="#7fd0c8",
    )
    figure.add_vline(chance, line={"dash": "dot", "color": INK})
    figure.add_annotation(
        text="chance", x=chance, yref="paper", y=1, yanchor="bottom", showarrow=False
    )
    figure.update_layout(height=220, margin_t=24)
    words = {n: f"{percent(v)} ({percent(a)} to {percent(b)})" for n, (v, (a, b)) in named.items()}
    return Chart("ideas", "What each paper's idea adds", figure.to_json(), listed(words))


def by_layer(scores: Mapping[str, tuple[float, float]], chance: float) -> Chart:
    """Each layer's accuracy over the foreground, and over the whole image."""
    numbers = list(range(1, len(scores) + 1))
    kinds = {"over the foreground": ACCENT, "whole image": "#e8833a"}
    lines = [
        go.Scatter(x=numbers, y=own, name=name, line_color=colour, hovertemplate="%{y:.0%}")
        for (name, colour), own in zip(
            kinds.items(), zip(*scores.values(), strict=True), strict=True
        )
    ]
    x = {"title": next(iter(scores)).split()[0], "dtick": 1 + len(scores) // 16}
    figure = with_chance(figure_of(lines, x, PERCENT, **LEGEND), chance)
    words = {name: " and ".join(map(percent, pair)) for name, pair in scores.items()}
    title = "Held-out accuracy from each layer alone"
    return Chart("layer accuracy", title, figure.to_json(), listed(words))


def weights(shares: Mapping[str, float]) -> Chart:
    named = {part_words(name): share for name, share in shares.items()}
    figure = _bars(named, "{:.0%}", {"showticklabels": False, "showgrid": False})
    words = listed({name: percent(share) for name, share in named.items()})
    return Chart("weights", "How much each part counts in the answers", figure.to_json(), words)


def word_neighbours(name: str, similarity: Mapping[str, float], alpha: float) -> Chart:
    colours = [ACCENT if value > alpha else INK for value in similarity.values()]
    figure = _bars(similarity, "{:.2f}", {"title": "Similarity of the words"}, marker_color=colours)
    title = f"Known classes whose names are close to “{name}” (green: used as soft labels)"
    words = listed({k: f"{v:.2f}" for k, v in similarity.items()})
    return Chart("similar names", title, figure.to_json(), words)


def _bars(values: Mapping[str, float], form: str, x: dict[str, Any], **more: Any) -> go.Figure:
    """Values stand in a column of their own, where no bar or interval can crowd them."""
    bars = go.Bar(
        {"marker_color": ACCENT} | more, x=[*values.values()], orientation="h", hoverinfo="skip"
    )
    y = named_axis(list(values), 44) | {"autorange": "reversed"}
    figure = figure_of([bars], x, y, height=max(300, 70 + _BAR_HEIGHT * len(values)))
    column = {"xref": "paper", "x": 1, "xanchor": "left", "showarrow": False}
    texts = [
        column | {"y": n, "text": f"<b>{form.format(v)}</b>"} for n, v in enumerate(values.values())
    ]
    return figure.update_layout(annotations=texts, margin_r=52)
