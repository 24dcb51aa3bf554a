"""Tiles to a row of features for each patch, never encoded twice while the cache holds them."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch

from core.devices import device_work
from core.encoders.backbones import DINOV2, load_backbone
from core.encoders.base import fingerprint_of
from core.encoders.cache import DescriptorStore, MemoryStore
from core.encoders.dinov2 import WIDTH
from core.finding.tiles import GRID, Tile
from core.interruption import check_interruption

BLOCKS = (3, 6, 10)
_VERSION = 1  # raise it whenever a change to tiles or features alters results
_BATCH = 16
_SHARED_TILES = MemoryStore(256 * 2**20)


class TileEncoder:
    """A tile is (patches, channels + 1): each block's token, and then the local contrast."""

    def __init__(self, device: torch.device, store: DescriptorStore | None = None) -> None:
        self._backbone, self._store = load_backbone(DINOV2, device), store or _SHARED_TILES
        self.fingerprint = fingerprint_of(self._backbone.fingerprint, (BLOCKS, _VERSION))
        self.width = len(BLOCKS) * WIDTH

    def __call__(self, tiles: Sequence[Tile]) -> Iterator[np.ndarray]:
        """A batch at a time, so that memory stays flat on a field of any size."""
        for start in range(0, len(tiles), _BATCH):
            check_interruption()
            batch = {self._key(tile): tile for tile in tiles[start : start + _BATCH]}
            stored = {key: self._store.get_descriptor(key) for key in batch}
            rows = {key: row for key, row in stored.items() if row is not None}
            if missing := [key for key in batch if key not in rows]:
                fresh = dict(zip(missing, self._encode([batch[k] for k in missing]), strict=True))
                self._store.put_descriptors(fresh)
                rows |= fresh
            for tile in tiles[start : start + _BATCH]:
                # torch widens half precision many times faster than NumPy.
                yield torch.as_tensor(rows[self._key(tile)]).float().view(GRID * GRID, -1).numpy()

    def _key(self, tile: Tile) -> str:
        return f"{tile.key} {self.fingerprint} {self._backbone.precision}"

    @device_work()
    def _encode(self, tiles: list[Tile]) -> list[np.ndarray]:
        pixels = [tile.pixels() for tile in tiles]
        pictures = np.stack(list(map(Tile.framed, tiles, pixels, strict=True)))
        tokens = [block.patches.cpu() for block in self._backbone.tokens(pictures, BLOCKS)]
        contrast = torch.from_numpy(np.stack(list(map(_contrast, pixels))))
        rows = torch.cat([*tokens, contrast[..., None]], -1).half()
        return [row.flatten().numpy().copy() for row in rows]


def _contrast(picture: np.ndarray) -> np.ndarray:
    """The spread of colour over five patches' width, once half-patch means have damped noise."""
    means = cv2.resize(picture.astype(np.float32), (2 * GRID,) * 2, interpolation=cv2.INTER_AREA)
    first, second = (
        cv2.blur(cv2.resize(moment, (GRID, GRID), interpolation=cv2.INTER_AREA), (5, 5))
        for moment in (means, means**2)
    )
    return np.sqrt((second - first**2).sum(2).clip(0))
