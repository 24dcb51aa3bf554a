"""One image's layers, drawn finely: colours for what is alike, and vectors to compare spots by."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from core.data.sample import Sample
from core.encoders.base import Encoder
from core.encoders.pooling import unit_range
from core.explain.activations import principal_directions, recent_activations
from core.explain.explanation import onto_image

VECTOR_WIDTH = 48
_EVENING = 0.6
_COLOUR_RANGE = 4.6  # standard deviations from black to full colour


@dataclass(frozen=True)
class LayerMaps:
    """Other images are drawn in this one's terms, so a colour means the same in all of them."""

    encoder: Encoder
    sample: Sample
    frame: int

    def colours(self, layer: str, other: LayerMaps | None = None) -> np.ndarray:
        """uint8 (rows, columns, 3): the three main ways in which this image's patches differ."""
        shades = self._unit(layer, other) @ self._palettes[layer] / _COLOUR_RANGE + 0.5
        return (255 * shades.clamp(0, 1)).byte().numpy()

    def vectors(self, layer: str, other: LayerMaps | None = None) -> np.ndarray:
        """int8 (rows, columns, VECTOR_WIDTH). Two patches' product is 127² times their cosine."""
        own = self._unit(layer).flatten(0, 1)
        basis = principal_directions(own, VECTOR_WIDTH)
        # Evened out, or all that is not background would be alike.
        kept, spread = self._unit(layer, other) @ basis, (own @ basis).std(0).clamp_min(1e-3)
        evened = normalize(kept / spread**_EVENING, dim=2) * kept.norm(dim=2, keepdim=True)
        short = (127 * evened).round().to(torch.int8).numpy()
        return np.pad(short, ((0, 0), (0, 0), (0, VECTOR_WIDTH - basis.shape[1])))

    def response(self, layer: str, channel: int) -> np.ndarray:
        """From 0 to 1, over the image. Only what is above the image's average shows."""
        values = self.grids[layer][..., channel]
        above = unit_range((values - values.mean()).relu()[None])[0] ** 2
        return onto_image(above.numpy(), self.sample).clip(0, 1)

    @cached_property
    def grids(self) -> dict[str, Tensor]:
        seen = recent_activations(self.encoder, self.sample, self.encoder.fine_size, self.frame)
        return {layer: grid[0] for layer, grid in seen.grids.items()}

    def _unit(self, layer: str, other: LayerMaps | None = None) -> Tensor:
        return normalize((other or self).grids[layer] - self.grids[layer].mean((0, 1)), dim=2)

    @cached_property
    def _palettes(self) -> dict[str, Tensor]:
        """Each is turned to match the one before, or colours would jump as the slider moves."""
        palettes, before = {}, None
        for layer in self.grids:
            unit = self._unit(layer)
            basis = principal_directions(unit.flatten(0, 1), 3)
            basis = basis / (unit @ basis).std((0, 1)).clamp_min(1e-3)
            if before is not None:
                left, _, right = torch.linalg.svd(_coarse(unit @ basis).T @ before)
                basis = basis @ left @ right
            palettes[layer], before = basis, _coarse(unit @ basis)
        return palettes


def _coarse(shades: Tensor) -> Tensor:
    """(places, 3), on one grid whatever the layer's own."""
    return torch.nn.functional.adaptive_avg_pool2d(shades.permute(2, 0, 1), 16).flatten(1).T
