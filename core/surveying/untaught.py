"""Images that keep one another's company, and no example's: a class that nobody taught."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from core.prediction import UNSURE_BELOW
from core.surveying.places import centred, dealt, unit

FEWEST_IN_BATCH = 15
_NEAR, _WIDER = 7, 11  # neighbours
_AT_ONCE = 400
_UNSURE_WEIGHT, _DOUBTED_FROM = 1.15, 0.5
_GROUP_FROM, _FEWEST_IN_GROUP = 0.4, 8
_SAME_GROUP = 0.6  # a cosine between two groups' means


@dataclass(frozen=True)
class Untaught:
    doubted: np.ndarray  # bool, for each image
    groups: list[list[int]]  # the largest first, and in each the plainest members first


def find_untaught(
    places: np.ndarray, confidence: np.ndarray, cases: np.ndarray, examples: np.ndarray
) -> Untaught:
    doubted, groups = np.zeros(len(places), bool), list[np.ndarray]()
    if len(places) < FEWEST_IN_BATCH:
        return Untaught(doubted, [])
    for rows in dealt(places, _AT_ONCE):
        doubted[rows], found = _among(places[rows], confidence[rows], cases[rows], examples)
        groups += [rows[group] for group in found]
    if len(places) > _AT_ONCE and groups:
        rows = centred(places)
        means = unit(np.stack([rows[group].mean(0) for group in groups]))
        groups = [np.concatenate([groups[number] for number in own]) for own in alike(means)]
    return Untaught(doubted, sorted((g.tolist() for g in groups), key=len, reverse=True))


def alike(directions: np.ndarray) -> list[np.ndarray]:
    """Unit vectors, gathered."""
    return _components(directions @ directions.T > _SAME_GROUP)


def _among(
    places: np.ndarray, confidence: np.ndarray, cases: np.ndarray, examples: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    count, rows = len(places), centred(np.concatenate([places, examples]))
    similarity = rows[:count] @ rows[:count].T
    # A case's images are alike anyway, so they are no company, unless there is little else.
    company = cases[:, None] != cases
    company |= company.sum(1, keepdims=True) < FEWEST_IN_BATCH - 1
    np.fill_diagonal(company, False)
    similarity[~company] = -np.inf
    nearest_example = (rows[:count] @ rows[count:].T).max(1, keepdims=True)
    # Were the examples a fair draw from the batch, this many images would come before one.
    expected = company.sum(1) / len(examples)
    crowding = np.log(((similarity > nearest_example).sum(1) + 1) / (expected + 1))
    near = _around(similarity, _NEAR)
    crowding = near @ (near @ crowding)
    unsure = _around(similarity, _WIDER) @ (confidence < UNSURE_BELOW)
    doubted = crowding + _UNSURE_WEIGHT * unsure > _DOUBTED_FROM
    members = np.flatnonzero(doubted & (crowding > _GROUP_FROM))
    members = members[np.argsort(-crowding[members])]
    groups = (members[own] for own in _components(near[np.ix_(members, members)] > 0))
    return doubted, [group for group in groups if len(group) >= _FEWEST_IN_GROUP]


def _around(similarity: np.ndarray, count: int) -> np.ndarray:
    """Each row averages over an image, its nearest, and those that it is among the nearest to."""
    links = np.eye(len(similarity), dtype=np.float32)
    np.put_along_axis(links, np.argpartition(-similarity, count)[:, :count], 1, 1)
    links += links.T
    return links / links.sum(1, keepdims=True)


def _components(links: np.ndarray) -> list[np.ndarray]:
    count, numbers = connected_components(links, directed=False)
    return [np.flatnonzero(numbers == number) for number in range(count)]
