"""The patches that one kind is learnt from: a bounded number, however much is marked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from core.finding.boxes import are_near, centres, edge_distances, sides
from core.finding.features import TileEncoder
from core.finding.kinds import Kind, KindInField
from core.finding.tiles import GRID, PATCH, PATCH_CENTRES, SIDE, STRIDE, Tile, scale_of, tiles_over

_MOST_PLAIN, _MOST_VARIED, _MOST_VIEWS = 36, 32, 8  # tiles; and views of any one
_FOLDS = 5
_MARK_WEIGHT, _NEGATIVE_WEIGHT = 4.0, 3.0  # beside 1 for a patch that nobody has vouched for
_MARK_REACH, NEGATIVE_REACH = 0.6, 0.4  # in diameters
_HAS_NEIGHBOURS = (abs(PATCH_CENTRES - SIDE / 2) < SIDE / 2 - PATCH).all(1)


@dataclass(frozen=True)
class TrainingSet:
    kind: Kind
    tiles: list[Tile]  # the plain ones first
    owners: list[int]  # each tile's field, among the kind's
    rows: np.ndarray  # (tiles, patches, features)
    contrast: np.ndarray  # (tiles, patches), as are the next two
    weights: np.ndarray
    folds: np.ndarray  # a patch goes with the nearest mark, so a mark is held out in every view

    @classmethod
    def of(cls, kind: Kind, encoder: TileEncoder) -> TrainingSet:
        plain, marked = _plain_tiles(kind)
        views = range(1, 1 + int(np.clip(_MOST_VARIED // len(marked), 1, _MOST_VIEWS)))
        varied = [(own, replace(t, view=v)) for own, t in marked[:_MOST_VARIED] for v in views]
        owners, tiles = map(list, zip(*plain, *varied, strict=True))
        features = np.empty((len(tiles), GRID * GRID, encoder.width + 1), np.float32)
        for index, own in enumerate(encoder(tiles)):
            features[index] = own
        first_marks = np.cumsum([0, *(len(taught.objects) for taught in kind.fields)])
        weights, folds = [], []
        for owner, tile in zip(owners, tiles, strict=True):
            taught, points = kind.fields[owner], tile.to_field(PATCH_CENTRES)
            seen = covered(points, [other for own, other in plain if own == owner])
            weights.append(_weights(taught, points) * seen * _HAS_NEIGHBOURS)
            if len(taught.objects):
                folds.append(first_marks[owner] + KDTree(centres(taught.objects)).query(points)[1])
            else:
                folds.append(np.full(len(points), owner))
        fold_of = np.array(folds) % min(_FOLDS, first_marks[-1])
        rows, contrast = features[..., :-1], features[..., -1]
        return cls(kind, tiles, owners, rows, contrast, np.array(weights), fold_of)

    def plain(self) -> Iterator[tuple[int, list[int]]]:
        """Each field that has a part in it, with the indices of its plain tiles."""
        for owner in sorted(set(self.owners)):
            pairs = enumerate(zip(self.owners, self.tiles, strict=True))
            yield owner, [index for index, (own, tile) in pairs if own == owner and not tile.view]


def covered(points: np.ndarray, tiles: list[Tile]) -> np.ndarray:
    """Whether these plain tiles of one field answer for each point, or nearly so at its edge."""
    extent, scale = tiles[0].field.extent, scale_of(tiles[0].step)
    columns, rows = (points.clip(0, extent - 0.5) * scale // STRIDE).T
    held = np.isin(rows + 1j * columns, [tile.row + 1j * tile.column for tile in tiles])
    return held & (edge_distances(points, extent) > -PATCH / 2 / scale)


def _plain_tiles(kind: Kind) -> tuple[list[tuple[int, Tile]], list[tuple[int, Tile]]]:
    """Those nearest to the marks, from each field in turn; and, of those, the ones with marks."""
    ranked = []
    for owner, taught in enumerate(kind.fields):
        tiles = tiles_over(taught.field, taught.step)
        middles = np.array([(tile.column + 0.5, tile.row + 0.5) for tile in tiles])
        own, any_kind, of_objects = (
            KDTree(centres(np.vstack(boxes)) * scale_of(taught.step) / STRIDE).query(
                middles, p=np.inf
            )[0]
            for boxes in (
                [taught.objects, taught.negatives],
                [taught.objects, taught.negatives, taught.others],
                [taught.objects],
            )
        )
        order = np.lexsort((any_kind, of_objects > 0.5, own > 0.5)).tolist()
        ranked += [
            (own[index] > 0.5, turn, of_objects[index] > 0.5, owner, tiles[index])
            for turn, index in enumerate(order)
        ]
    chosen = sorted(ranked, key=lambda entry: entry[:4])[:_MOST_PLAIN]
    marked = [(owner, tile) for unmarked, _, _, owner, tile in chosen if not unmarked]
    return [(owner, tile) for *_, owner, tile in chosen], marked


def _weights(taught: KindInField, points: np.ndarray) -> np.ndarray:
    weights = np.ones(len(points), np.float32)
    for boxes, reach, weight in (
        (np.vstack([taught.negatives, taught.others]), NEGATIVE_REACH, _NEGATIVE_WEIGHT),
        (taught.objects, _MARK_REACH, 1 if taught.checked else _MARK_WEIGHT),
    ):
        weights[are_near(points, centres(boxes), reach * sides(boxes).mean(1))] = weight
    return weights
