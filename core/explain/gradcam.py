"""Grad-CAM of the actual classifier, and a sharper variant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from core.data.sample import Sample
from core.devices import device_work
from core.encoders.base import Encoder


@dataclass(frozen=True)
class Evidence:
    """Signed maps, each (frames, rows, columns): above zero speaks for the score."""

    gradcam: dict[str, np.ndarray]  # per stream, at its last layer that matters
    elementwise: list[np.ndarray]  # per sharp layer


@device_work()
def evidence(encoder: Encoder, sample: Sample, score: Callable[[Tensor], Tensor]) -> Evidence:
    """`score` maps a descriptor to the number to explain.

    Activations are centred over the image. What every patch shares would otherwise add the same
    amount everywhere, and turn the map blank or full.
    """
    coarse = [name for layers in encoder.streams.values() for name in layers]
    names = list(dict.fromkeys([*coarse, *encoder.sharp_layers]))
    with torch.enable_grad():
        trace = encoder.trace(sample)
        sources = [trace.layers[name].activation for name in names]
        gradients = torch.autograd.grad(score(trace.descriptor), sources, materialize_grads=True)
    pooled, elementwise = {}, []
    for name, gradient in zip(names, gradients, strict=True):
        layer = trace.layers[name]
        gradient, centred = (
            layer.to_grid(gradient),
            layer.grid - layer.grid.mean((1, 2), keepdim=True),
        )
        if gradient.any():
            pooled[name] = (gradient.mean((1, 2), keepdim=True) * centred).sum(3).cpu().numpy()
        if name in encoder.sharp_layers:
            elementwise.append((gradient * centred).sum(3).cpu().numpy())
    gradcam = {
        stream: pooled[used[-1]]
        for stream, layers in encoder.streams.items()
        if (used := [name for name in layers if name in pooled])
    }
    return Evidence(gradcam, elementwise)
