"""Images as short vectors, so that a batch of any size can be held at once."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

_WIDTH = 1024


def sketched(rows: Tensor) -> np.ndarray:
    """Columns are summed with fixed random signs, which keeps dot products to about 0.03."""
    signed = torch.nn.functional.pad(rows * _signs(rows.shape[1]), (0, -rows.shape[1] % _WIDTH))
    return signed.view(len(rows), -1, _WIDTH).sum(1).half().numpy()


def centred(places: np.ndarray) -> np.ndarray:
    """Unit vectors about their own mean."""
    return unit(places.astype(np.float32) - places.mean(0, dtype=np.float32))


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-9)


def dealt(places: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows in hands of at most this many, each a fair sample whatever their order."""
    order, hands = np.lexsort(places[:, :3].T), -(-len(places) // most)
    return [order[hand::hands] for hand in range(hands)]


@cache
def _signs(width: int) -> Tensor:
    return torch.from_numpy(np.random.RandomState(0).choice(np.array([-1, 1], np.float32), width))
