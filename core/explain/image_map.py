"""Many images on one map, alike ones close."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from core.encoders.pipeline import Described
from core.explain.activations import principal_directions
from core.fitted import Fitted


def map_of(fitted: Fitted, described: Sequence[Described]) -> np.ndarray:
    """(images, 2), from 0 to 1: the two directions in which these images differ most."""
    rows = fitted.place(described)
    centred = rows - rows.mean(0)
    places = (centred @ principal_directions(centred, 2)).numpy()
    return (places - places.min(0)) / np.ptp(places, axis=0).clip(1e-6)


def tiled(places: np.ndarray, columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Places on a grid of tiles, and which images have a tile to themselves.

    While there is room, each moves to a tile of its own. In a crowd all stay where they are, and
    the one nearest each tile's middle stands for its neighbours.
    """
    tiles = np.indices((columns, rows)).reshape(2, -1).T
    places = places * (columns - 1, rows - 1)
    costs = cdist(places, tiles, "sqeuclidean")
    if len(places) <= 0.75 * len(tiles):
        return tiles[linear_sum_assignment(costs)[1]].astype(float), np.ones(len(places), bool)
    own, pictured = costs.argmin(1), np.zeros(len(places), bool)
    nearest_first = costs.min(1).argsort(kind="stable")
    pictured[nearest_first[np.unique(own[nearest_first], return_index=True)[1]]] = True
    return np.where(pictured[:, None], tiles[own], places), pictured
