"""What each method minimises. An objective maps a batch to its named losses and their total."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from core.devices import mixed_precision
from core.encoders.checkpoints import Network
from core.encoders.residual_net import (
    MID_BLOCKS,
    PredictedResidual,
    ResidualNet,
    cosine_logits,
    orthogonal_residual,
    reconstruct,
)
from core.encoders.streams_net import STREAMS, ThreeStreamNet

LENGTH_WEIGHT = 1.0  # Eq. 9's alpha


def reconstruction_loss(features: Tensor, reconstruction: Tensor) -> Tensor:
    """Zou et al., Eq. 3."""
    return (normalize(features, dim=1) - reconstruction).square().sum(1).mean()


def prediction_loss(predicted: PredictedResidual, residual: Tensor) -> Tensor:
    """Zou et al., Eq. 9, on Eq. 4's direction and length."""
    direction = (predicted.direction - normalize(residual, dim=1)).square().sum(1)
    return (direction + LENGTH_WEIGHT * (predicted.length - residual.norm(dim=1)).square()).mean()


def squared_gradient_magnitude(logits: Tensor, labels: Tensor, features: Tensor) -> Tensor:
    """Hariharan and Girshick's loss: the squared gradient that each sample gives the classifier."""
    error = logits.softmax(1) - one_hot(labels, logits.shape[1])
    return (error.square().sum(1) * features.square().sum(1)).mean()


def residual_losses(
    network: ResidualNet, pixels: Tensor, labels: Tensor, done: float = 1.0
) -> dict[str, Tensor]:
    """Zou et al., Eq. 2 and 10. The residual is detached: it is a target, not a thing to shrink.

    `done` is the share of the run. Both extra terms are easiest to meet by making all features
    alike, which an untrained network will do if they weigh much from the start.
    """
    with mixed_precision(pixels.device):
        pooled = network.backbone.pool(network.backbone(pixels))
    features, settings = pooled[-1], network.settings
    reconstruction = reconstruct(network.prototypes, network.nearest(features, labels))
    residual = orthogonal_residual(features, reconstruction).detach()
    classification = cross_entropy(cosine_logits(features, network.prototypes), labels)
    recon = reconstruction_loss(features, reconstruction)
    mid = prediction_loss(network.predictor(pooled[MID_BLOCKS]), residual)
    ease = done if settings.ease_in else 1.0
    total = classification + ease * (settings.recon_weight * recon + settings.mid_weight * mid)
    return {"total": total, "classification": classification, "recon": recon, "mid": mid}


def stream_losses(network: ThreeStreamNet, pixels: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """Wang et al., section 4.1.1. The streams share no weights, so a sum trains each on its own."""
    with mixed_precision(pixels.device):
        parts = network.parts(network(pixels))
    losses, magnitudes = {}, []
    for name, classifier in zip(STREAMS, network.classifiers, strict=True):
        logits = classifier(parts[name])
        losses[name] = cross_entropy(logits, labels)
        magnitudes.append(squared_gradient_magnitude(logits, labels, parts[name]))
    sgm = torch.stack(magnitudes).sum()
    total = torch.stack(list(losses.values())).sum() + network.settings.sgm_weight * sgm
    return {"total": total, **losses, "sgm": sgm}


class Objective(nn.Module):
    """A module, so that DistributedDataParallel sees the whole forward pass."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor, labels: Tensor, done: float) -> dict[str, Tensor]:
        if isinstance(self.network, ResidualNet):
            return residual_losses(self.network, pixels, labels, done)
        return stream_losses(self.network, pixels, labels)
