"""Each patch of an image on its own, so that one image's can be matched with another's."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from core.data.sample import squares
from core.encoders.backbones import Backbone
from core.encoders.base import Clip, Describer
from core.encoders.dinov2 import WIDTH
from core.encoders.views import ORIGINAL
from core.encoders.whitening import whitened

GRID, CHANNELS = 11, 128
_BLOCK, _LAYERS = 6, (6, 10)  # the default model's pass, whose graph is built already


class PatchDescriber(Describer):
    """A row is (GRID, GRID, CHANNELS), flattened: a unit vector per patch of the first frame."""

    size = 14 * GRID
    views = (replace(ORIGINAL, name="patches"),)

    def __init__(self, dinov2: Backbone, fingerprint: str) -> None:
        self._backbone, self.fingerprint = dinov2, fingerprint
        self.precision, self.device = dinov2.precision, dinov2.device
        self.widths = {"patches": GRID * GRID * CHANNELS}
        noise = np.random.RandomState(0).standard_normal((WIDTH, CHANNELS))
        self._narrowing = torch.from_numpy(np.linalg.qr(noise).Q).float().to(self.device)

    def prepare(self, frames: np.ndarray, threshold: float | None = None) -> Clip:
        return Clip(squares(frames[:1], self.size))

    def describe(self, clips: list[Clip]) -> Tensor:
        tokens = self._backbone.tokens(np.concatenate([clip.frames for clip in clips]), _LAYERS)
        patches = whitened(tokens[_LAYERS.index(_BLOCK)].patches, _BLOCK) @ self._narrowing
        return normalize(patches, dim=-1).flatten(1).cpu()
