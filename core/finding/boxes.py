"""Boxes as arrays of (left, top, right, bottom) in pixels, and which of them are one object."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

_TOUCHING = 2  # pixels from the edge, within which a box counts as cut by it


def as_boxes(boxes: object) -> np.ndarray:
    return np.array(boxes, float).reshape(-1, 4)


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] - boxes[:, :2]


def boxes_around(points: np.ndarray, lengths: np.ndarray | float) -> np.ndarray:
    return np.hstack([points - lengths / 2, points + lengths / 2])


def clipped(boxes: np.ndarray, window: np.ndarray) -> np.ndarray:
    return boxes.clip(np.tile(window[:2], 2), np.tile(window[2:], 2))


def edge_distances(points: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """To the nearest edge of a field whose (width, height) is `extent`. Negative outside it."""
    return np.minimum(points, extent - points).min(1)


def are_cut(boxes: np.ndarray, extent: np.ndarray) -> np.ndarray:
    return np.minimum(boxes[:, :2], extent - boxes[:, 2:]).min(1) <= _TOUCHING


def diameters(boxes: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Of the objects. One that the edge cuts is at least as large as its box's longer side."""
    return np.where(are_cut(boxes, extent), sides(boxes).max(1), np.sqrt(sides(boxes).prod(1)))


def match(
    points: np.ndarray, boxes: np.ndarray, merits: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of one-to-one pairs, each point within half its box's longer side of the centre.

    Of as many pairs as can be made, these are the closest, or have the points of most merit.
    """
    distances = cdist(points, centres(boxes)) / (sides(boxes).max(1) / 2)
    costs = distances if merits is None else -merits[:, None]
    rows, columns = linear_sum_assignment(np.where(distances <= 1, costs, 1e6))
    paired = distances[rows, columns] <= 1
    return rows[paired], columns[paired]


def are_near(points: np.ndarray, others: np.ndarray, radii: np.ndarray | float) -> np.ndarray:
    """Whether each point lies within the radius of any of the others."""
    near = np.zeros(len(points), bool)
    if len(points) and len(others):
        near[[row for rows in KDTree(points).query_ball_point(others, radii) for row in rows]] = 1
    return near


def survivors(pairs: np.ndarray, count: int) -> np.ndarray:
    """Of items ranked best first, those that no surviving better one is paired with."""
    alive = np.ones(count, bool)
    for better, worse in sorted(map(sorted, pairs.tolist())):
        if alive[better]:
            alive[worse] = False
    return alive
