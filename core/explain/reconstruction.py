"""How `residual` rebuilds an image from base classes, and what is left (Fig. 5)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

from core.data.sample import Sample
from core.encoders.base import Encoder
from core.encoders.pooling import unit_range
from core.encoders.residual_net import MID_BLOCKS, ResidualNet, orthogonal_residual, reconstruct
from core.encoders.trained import TrainedEncoder
from core.explain.explanation import onto_image
from core.heads.words import short_name


@dataclass(frozen=True)
class Reconstruction:
    base_classes: dict[str, float]  # each one's share of the reconstruction, largest first
    residual_length: float  # beside a reconstruction of length 1
    predicted_length: float
    mid_maps: dict[str, np.ndarray]  # where each mid-layer points along the predicted residual


@torch.no_grad()
def reconstruction(encoder: Encoder, sample: Sample, frame: int = 0) -> Reconstruction | None:
    """None for other models."""
    if not (isinstance(encoder, TrainedEncoder) and isinstance(encoder.network, ResidualNet)):
        return None
    assert encoder.base is not None
    network, layers = encoder.network, encoder.trace(sample).layers
    pooled = [
        p.mean(0, keepdim=True)
        for p in network.backbone.pool([x.activation for x in layers.values()])
    ]
    nearest = network.nearest(pooled[-1])
    residual = orthogonal_residual(pooled[-1], reconstruct(network.prototypes, nearest))
    predicted = network.predictor(pooled[MID_BLOCKS])
    maps = {}
    for name, transform in zip(
        encoder.layers[MID_BLOCKS], network.predictor.directions, strict=True
    ):
        along = transform(layers[name].grid[frame]) @ predicted.direction[0]
        maps[name] = onto_image(unit_range(along[None])[0].cpu().numpy(), sample).clip(0, 1)
    names = [short_name(encoder.base.names[c]) for c in nearest.flatten().tolist()]
    shares = {name: count / len(names) for name, count in Counter(names).most_common()}
    return Reconstruction(shares, float(residual.norm()), float(predicted.length), maps)
