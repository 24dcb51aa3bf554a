"""Pictures of what the layers do with one image, and a map of many images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from core.data.sample import Sample
from core.encoders.base import Encoder
from core.encoders.pipeline import Described
from core.encoders.pooling import unit_range
from core.explain.explanation import onto_image
from core.fitted import Fitted


@dataclass(frozen=True)
class Activations:
    """Every layer's patches for one frame."""

    sample: Sample
    grids: dict[str, Tensor]  # (rows, columns, channels)

    @classmethod
    @torch.no_grad()
    def of(cls, encoder: Encoder, sample: Sample, frame: int = 0) -> "Activations":
        layers = encoder.trace(sample).layers
        return cls(sample, {name: layer.grid[frame].cpu() for name, layer in layers.items()})

    def response(self, layer: str, channel: int | None = None) -> np.ndarray:
        """From 0 to 1, over the image: one channel, or how much each patch stands out."""
        grid = self.grids[layer]
        values = (grid - grid.mean((0, 1))).norm(dim=2) if channel is None else grid[..., channel]
        return onto_image(unit_range(values[None])[0].numpy(), self.sample).clip(0, 1)

    def colours(self, layer: str) -> np.ndarray:
        """uint8 (height, width, 3): the patches' three main components, as red, green, blue."""
        grid = self.grids[layer]
        components = principal_components(grid.flatten(0, 1), 3).T.unflatten(1, grid.shape[:2])
        planes = [onto_image(plane.numpy(), self.sample) for plane in unit_range(components)]
        return (255 * np.stack(planes, -1).clip(0, 1)).astype(np.uint8)


def map_of(fitted: Fitted, described: Sequence[Described]) -> np.ndarray:
    """(images, 2): the two directions in which these images differ most."""
    return principal_components(fitted.place(described), 2).numpy()


def principal_components(rows: Tensor, count: int) -> Tensor:
    """(rows, count), the same on every call."""
    centred = rows - rows.mean(0)
    basis = torch.randn(rows.shape[1], count + 6, generator=torch.Generator().manual_seed(0))
    for _ in range(6):
        basis = torch.linalg.qr(centred.T @ (centred @ basis)).Q
    return centred @ basis[:, :count]
