"""The map of all images: thumbnails in their class's colour, to click or to lasso."""

from dataclasses import dataclass

import numpy as np
from PIL import ImageColor
from plotly import graph_objects as go

from core.data.sample import Sample, squares
from core.errors import UnreadableError
from core.projects.fit import Fit
from core.projects.records import Mark
from demo.page.names import shortened
from demo.page.parts import DOUBT_COLOURS, Chart
from demo.page.pictures import embedded
from demo.page.plotting import ACCENT, LEGEND, as_text, figure_of
from demo.page.scene import Scene
from demo.page.studies import Study

_MOST_POINTS, _MOST_NAMES = 2000, 20
_COLUMNS, _ROWS = 15, 8
_TILE_SIDE, _RIM = 72, 5


@dataclass(frozen=True)
class Point:
    mark: Mark
    words: str  # its class, or a doubt
    colour: str


@dataclass(frozen=True)
class _Laid:
    points: list[Point]
    places: np.ndarray
    tiles: dict[int, str]  # by point: its picture
    total: int


def map_study(scene: Scene) -> Study[Chart]:
    fit, basis = scene.fit, (scene.fit, scene.contents, scene.updating)

    def chart(fit: Fit) -> Chart:
        return _chart(scene, scene.studies.memo("map", basis, lambda: _laid(scene, fit)))

    ready = (lambda: chart(fit)) if fit and not scene.updating else None
    return Study("map", None, (basis, scene.picked), ready)


def _points(scene: Scene, fit: Fit) -> list[Point]:
    def named(mark: Mark, label: object) -> Point:
        return Point(mark, scene.name(label).text, scene.name(label).colour)

    points = [named(mark, scene.contents.label_of(mark)) for mark in fit.examples]
    for row in scene.results.values():
        if row.prediction and (mark := row.mark) and not mark.teaches and (said := row.outcome):
            colour = DOUBT_COLOURS.get(said.kind)
            points.append(Point(mark, str(said), colour) if colour else named(mark, said.label))
    return points


def _laid(scene: Scene, fit: Fit) -> _Laid:
    from core.explain.image_map import map_of, tiled
    from core.framing import as_in_a_batch

    every, classifier = _points(scene, fit), fit.classifier
    points, fitted = every[:_MOST_POINTS], classifier.fitted
    samples = [scene.project.sample(scene.contents, point.mark) for point in points]
    whole = [
        as_in_a_batch(one, fitted, classifier.describe) for one in classifier.described(samples)
    ]
    places, pictured = tiled(map_of(fitted, whole), _COLUMNS, _ROWS)
    tiles = {n: _tile(samples[n], points[n].colour) for n in np.flatnonzero(pictured).tolist()}
    return _Laid(points, places, {n: tile for n, tile in tiles.items() if tile}, len(every))


def _tile(sample: Sample, colour: str) -> str:
    try:
        frames = sample.visible_frames
    except UnreadableError:  # it stays a dot
        return ""
    tile = np.full((_TILE_SIDE, _TILE_SIDE, 3), ImageColor.getrgb(colour), np.uint8)
    tile[_RIM:-_RIM, _RIM:-_RIM] = squares(frames[len(frames) // 2, None], _TILE_SIDE - 2 * _RIM)[0]
    return embedded(tile, "jpeg")


def _chart(scene: Scene, laid: _Laid) -> Chart:
    points, (x, y) = laid.points, laid.places.T
    kinds = list(dict.fromkeys((point.words, point.colour) for point in points))
    names = shortened([words for words, _ in kinds], 28)
    key = [
        go.Scatter(
            x=[None],
            y=[None],
            mode="markers",
            name=as_text(name),
            marker={"color": colour, "size": 12, "symbol": "square"},
        )
        for name, (_, colour) in zip(names, kinds, strict=True)
    ] * (len(kinds) <= _MOST_NAMES)
    # A thumbnail's marker is as good as invisible, and there to be clicked.
    marker = {
        "color": [point.colour for point in points],
        "size": [30 if n in laid.tiles else 8 for n in range(len(points))],
        "opacity": [float(n not in laid.tiles) for n in range(len(points))],
        "line": {"color": "white", "width": 1},
    }
    dots = go.Scatter(
        x=x.tolist(),
        y=y.tolist(),
        mode="markers",
        marker=marker,
        showlegend=False,
        hoverinfo="text",
        customdata=[f"mark {point.mark.id}" for point in points],
        text=[f"{as_text(scene.contents.name_of(p.mark))}<br>{as_text(p.words)}" for p in points],
    )
    taught = [n for n in laid.tiles if points[n].mark.teaches]
    picked = [n for n, point in enumerate(points) if point.mark.id in scene.picked]
    edge = {"color": "white", "width": 1.5}
    signs = [
        go.Scatter(
            x=(x[rows] + shift).tolist(),
            y=(y[rows] + shift).tolist(),
            mode="markers",
            name=name,
            marker=look | {"line": edge},
            hoverinfo="skip",
        )
        for name, rows, shift, look in (
            ("an example", taught, 0.3, {"symbol": "star", "size": 13, "color": "#182230"}),
            ("selected", picked, 0, {"size": 20, "color": ACCENT}),
        )
    ]
    tile = {"xref": "x", "yref": "y", "sizex": 0.95, "sizey": 0.95, "layer": "below"}
    tile |= {"xanchor": "center", "yanchor": "middle"}
    images = [tile | {"source": source, "x": x[n], "y": y[n]} for n, source in laid.tiles.items()]
    across, up = (
        {"visible": False, "range": [-0.5, count - 0.5], "fixedrange": False}
        for count in (_COLUMNS, _ROWS)
    )
    legend = LEGEND["legend"] | {"itemclick": False, "itemdoubleclick": False}
    figure = figure_of(
        [*key, dots, *signs],
        across,
        up,
        images=images,
        height=440,
        margin=dict.fromkeys("lrtb", 4),
        dragmode="lasso",
        **LEGEND | {"legend": legend},
    )
    which = (
        "your" if laid.total == len(points) else f"the first {len(points):,} of your {laid.total:,}"
    )
    return Chart(
        "map of images",
        f"A map of {which} images: alike ones lie close",
        figure.to_json(),
        f"{len(points)} images",
    )
