"""Zou et al., "Revisiting Mid-Level Patterns for Cross-Domain Few-Shot Recognition"."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from core.encoders.convnets import BLOCKS, ConvNet
from core.encoders.training_settings import TrainingSettings

TEMPERATURE = 16.0
MID_BLOCKS = slice(1, 3)  # all but the first and the last


def cosine_logits(features: Tensor, prototypes: Tensor) -> Tensor:
    """Eq. 2's exponents: (samples, d) and (classes, d) to (samples, classes)."""
    return TEMPERATURE * normalize(features, dim=1) @ normalize(prototypes, dim=1).T


def nearest_prototypes(
    features: Tensor, prototypes: Tensor, splits: int, count: int, own: Tensor | None = None
) -> Tensor:
    """Section 3.2.1: each split's closest classes, but for `own`. (samples, splits, count)."""
    parts, pieces = (normalize(x.unflatten(1, (splits, -1)), dim=2) for x in (features, prototypes))
    similarity = torch.einsum("nsd,csd->nsc", parts, pieces)
    if own is not None:
        similarity[torch.arange(len(own)), :, own] = -torch.inf
    return similarity.topk(min(count, len(prototypes) - (own is not None)), dim=2).indices


def reconstruct(prototypes: Tensor, nearest: Tensor) -> Tensor:
    """Eq. 3's R^c: the mean of each split's nearest prototypes, joined and normalised."""
    splits = nearest.shape[1]
    pieces = prototypes.unflatten(1, (splits, -1))
    chosen = pieces[nearest, torch.arange(splits, device=nearest.device)[:, None]]
    return normalize(chosen.mean(2).flatten(1), dim=1)


def orthogonal_residual(features: Tensor, reconstruction: Tensor) -> Tensor:
    """Section 3.2.2: prolong the unit feature until what is left is orthogonal to R^c.

    The cosine is floored, since an untrained network can make it zero.
    """
    unit = normalize(features, dim=1)
    return unit / (unit * reconstruction).sum(1, keepdim=True).clamp_min(0.1) - reconstruction


def layer_weights(scores: Tensor) -> Tensor:
    """Eq. 7, from each layer's own score: (samples, layers).

    As printed, the denominator feeds layer l's feature to every layer's perceptron, whose widths
    differ. Softplus comes first because a raw sum can reach zero.
    """
    positive = softplus(scores)
    return positive / positive.sum(1, keepdim=True)


def distant_feature(mid_features: list[Tensor], weights: Tensor) -> Tensor:
    """Eq. 11: the weighted concatenation of unit mid-level features."""
    return torch.cat([weights[:, [i]] * normalize(m, dim=1) for i, m in enumerate(mid_features)], 1)


@dataclass(frozen=True)
class PredictedResidual:
    direction: Tensor  # (samples, d), unit length
    length: Tensor  # (samples,)
    weights: Tensor  # (samples, layers): those of the direction


def near_feature(reconstruction: Tensor, residual: PredictedResidual) -> Tensor:
    """Eq. 12: the reconstruction from all base classes, plus the predicted residual."""
    return reconstruction + residual.length[:, None] * residual.direction


class ResidualPredictor(nn.Module):
    def __init__(self, mid_widths: list[int], width: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(nn.Linear(mid, width) for mid in mid_widths)
        # Per layer: the length, the direction's weight and the length's weight.
        self.scalars = nn.ModuleList(nn.Linear(mid, 3) for mid in mid_widths)

    def forward(self, mid_features: list[Tensor]) -> PredictedResidual:
        """Eq. 5, 6 and 8. The length takes the length weights, as in Fig. 4; Eq. 8 misprints it."""
        directions, scalars = (
            torch.stack([layer(m) for layer, m in zip(layers, mid_features, strict=True)], 1)
            for layers in (self.directions, self.scalars)
        )
        weights, length_weights = layer_weights(scalars[..., 1]), layer_weights(scalars[..., 2])
        direction = normalize((weights[..., None] * normalize(directions, dim=2)).sum(1), dim=1)
        return PredictedResidual(direction, (length_weights * scalars[..., 0]).sum(1), weights)


class ResidualNet(nn.Module):
    feature = ("near",)  # the parts that serve in the base domain

    def __init__(self, settings: TrainingSettings, classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.backbone = ConvNet(settings.architecture, settings.width, settings.frames)
        widths = self.backbone.widths
        self.classifier = nn.Linear(widths[-1], classes, bias=False)
        self.predictor = ResidualPredictor(widths[MID_BLOCKS], widths[-1])

    @property
    def prototypes(self) -> Tensor:
        """Section 4.3: absolute weights, so that prototypes are positive like the features."""
        weight = self.classifier.weight
        return weight.abs() if self.settings.absolute else weight

    def nearest(self, features: Tensor, own: Tensor | None = None) -> Tensor:
        # With few base classes, the same few would otherwise rebuild every image.
        count = min(self.settings.neighbours, max(1, len(self.prototypes) // 4))
        splits = self.settings.splits
        return nearest_prototypes(features.detach(), self.prototypes.detach(), splits, count, own)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.backbone(pixels)

    def parts(self, maps: list[Tensor]) -> dict[str, Tensor]:
        """The distant-domain and near-domain features, and each block's own.

        Without L_mid the predictor is untrained, so layers weigh the same and the near feature is
        the last block's, as in the paper's ablation.
        """
        pooled = self.backbone.pool(maps)
        mids, near = pooled[MID_BLOCKS], pooled[-1]
        weights = near.new_full((len(near), len(mids)), 1 / len(mids))
        if self.settings.mid_weight:
            predicted = self.predictor(mids)
            weights = predicted.weights
            near = near_feature(reconstruct(self.prototypes, self.nearest(near)), predicted)
        blocks = dict(zip(BLOCKS, pooled, strict=True))
        return {"distant": distant_feature(mids, weights), "near": near, **blocks}
