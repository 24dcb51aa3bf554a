"""Which images must be held out together: those of one patient, and copies of one image."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn.functional import normalize

from core.data.sample import Sample

_COPY_RATIO = 0.5


def find_duplicates(
    samples: Sequence[Sample], descriptors: Tensor, within: float
) -> list[tuple[int, int]]:
    """Pairs with the same pixels, or far closer than neighbours usually are: resaved or resized."""
    pairs = set(_same([sample.content_id for sample in samples]))
    if len(samples) > 3:
        unit = normalize(descriptors, dim=1)
        nearest = [torch.cdist(rows, unit).topk(3, largest=False) for rows in unit.split(1024)]
        distances = torch.cat([found.values for found in nearest])
        others = torch.cat([found.indices for found in nearest])
        limit = min(within, _COPY_RATIO * float(distances[:, 2].median()))
        for row, rank in (distances < limit).nonzero().tolist():
            if (other := int(others[row, rank])) != row:
                pairs.add((min(row, other), max(row, other)))
    return sorted(pairs)


def group_numbers(samples: Sequence[Sample], duplicates: list[tuple[int, int]]) -> Tensor:
    """Numbered by content, so that the order in which images were added changes nothing."""
    links = np.array([*duplicates, *_same([s.group for s in samples])], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(samples),) * 2)
    components = connected_components(graph, directed=False)[1]
    numbers: dict[int, int] = {}
    for index in np.argsort([sample.content_id for sample in samples]):
        numbers.setdefault(components[index], len(numbers))
    return torch.tensor([numbers[component] for component in components])


def _same(keys: Sequence[str | None]) -> list[tuple[int, int]]:
    first: dict[str, int] = {}
    return [(first[key], i) for i, key in enumerate(keys) if key and first.setdefault(key, i) != i]
