"""A field's magnification: the scale at which a few of its tiles show the objects best."""

from dataclasses import replace
from functools import cache

import numpy as np

from core.finding.boxes import centres, sides
from core.finding.detector import Detector
from core.finding.features import TileEncoder
from core.finding.field import Field
from core.finding.kinds import step_for
from core.finding.tiles import GRID, MARGIN, PATCH_CENTRES, Tile, scale_of

_STEPS = 4  # half octaves each way: from a quarter to four times
_PROBES, _MOST_SEARCHED = 3, 24  # tiles at each scale; and those searched for a place to probe
_COVER = 0.25  # the power of the area covered, without which specks win as small objects
_BETTER, _LUCK = 1.1, 0.4  # times the taught magnification's merit; and more, for a lone object
_PER_OCTAVE = 0.95  # a nearer magnification is the likelier
_CONVINCING = 0.72  # as a mean score
_INSIDE = 0.25  # diameters from the edge: a cut object says little about size
_SPARSEST = 0.04  # share of the field


def zoom_of(field: Field, detector: Detector, encoder: TileEncoder) -> float:
    """Beside the reference. It stays 1 unless another is clearly better."""
    if detector.cover < _SPARSEST:  # at some scale, every field has a few things like these
        return 1.0
    place = _busiest_place(detector.tiles(field, 1), encoder)
    whole = replace(detector, cutoffs=replace(detector.cutoffs, depth=_INSIDE), edge_gain=0)
    zooms: dict[int, float] = {}  # by the step that each is scanned at: the finest serves several
    for shift in sorted(range(-_STEPS, _STEPS + 1), key=abs):
        zooms.setdefault(step_for(detector.diameter * scale_of(shift)), scale_of(shift))
    probe = cache(lambda zoom: _evidence(field, whole, zoom, place, encoder))
    # Most fields are as taught, and an octave each way shows that for a quarter of the work.
    near = [zoom for zoom in zooms.values() if 0.5 <= zoom <= 2]
    rivals = (probe(zoom)[0] for zoom in {min(near), max(near)} - {1})
    if probe(1.0)[1] > _CONVINCING and all(merit < probe(1.0)[0] for merit in rivals):
        return 1.0
    evidence = {zoom: probe(zoom) for zoom in zooms.values()}
    best = max(evidence, key=lambda zoom: evidence[zoom][0] * _PER_OCTAVE ** abs(np.log2(zoom)))
    merit, score, count = evidence[best]
    needed = (_BETTER + _LUCK / max(count, 1)) * evidence[1][0]
    return best if merit > needed and score > _CONVINCING else 1.0


def _busiest_place(tiles: list[Tile], encoder: TileEncoder) -> np.ndarray:
    """It doesn't depend on the marks, so the probes stay in the cache through corrections."""
    tiles = tiles[:: 1 + len(tiles) // _MOST_SEARCHED]
    core = np.pad(np.ones((GRID - 2 * MARGIN,) * 2), MARGIN).ravel()
    contrast = np.array([features[:, -1] * core for features in encoder(tiles)])
    tile, patch = divmod(int(contrast.argmax()), GRID * GRID)
    return tiles[tile].to_field(PATCH_CENTRES[patch])


def _evidence(
    field: Field, detector: Detector, zoom: float, place: np.ndarray, encoder: TileEncoder
) -> tuple[float, float, int]:
    """The zoom's merit, the mean score of its clearer objects, and how many of them convince."""
    tiles = detector.tiles(field, zoom)
    cores = np.array([tile.core for tile in tiles])
    nearest = np.linalg.norm(centres(cores) - place, axis=1).argsort(kind="stable")[:_PROBES]
    boxes, scores = detector.detect([tiles[index] for index in nearest], zoom, encoder)
    margins = scores - detector.cutoffs.height
    score = (margins * scores).sum() / (margins.sum() + 0.1)
    cover = (margins**2 * sides(boxes).prod(1)).sum() / sides(cores[nearest]).prod(1).sum()
    return float(score * cover**_COVER), float(score), int((scores > _CONVINCING).sum())
