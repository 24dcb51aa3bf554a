"""`residual`: Zou et al.'s network, with the feature that suits the examples' domain."""

from collections import Counter
from types import MappingProxyType

import torch
from torch import Tensor

from core.data.sample import Sample, restretched
from core.devices import device_work
from core.encoders.base import Clip, Reconstruction
from core.encoders.checkpoint_encoder import CheckpointEncoder
from core.encoders.convnets import BLOCKS
from core.encoders.imagenet_names import short_name
from core.encoders.pooling import unit_range
from core.encoders.residual_net import MID_BLOCKS, ResidualNet, orthogonal_residual, reconstruct


class ResidualEncoder(CheckpointEncoder):
    head = "prototypes"
    layers = BLOCKS
    streams = MappingProxyType({"original": BLOCKS[1:]})
    ideas = MappingProxyType({"last layer": BLOCKS[-1:], "middle layers": ("distant",)})
    network: ResidualNet

    def default_parts(self, descriptors: Tensor) -> tuple[str, ...]:
        # Only the last block sees motion, so a network for clips always includes it.
        motion = BLOCKS[-1:] if self.settings.frames > 1 else ()
        return ("distant" if self.domain_distance(descriptors).distant else "near", *motion)

    def layer_sizes(self, features: Tensor, parts: tuple[str, ...]) -> dict[str, float] | None:
        """Eq. 7's weights, which the distant feature carries as its layers' lengths."""
        if parts != ("distant",):
            return None
        names = BLOCKS[MID_BLOCKS]
        pieces = features.split([self.widths[name] for name in names], 1)
        return {n: float(piece.norm(dim=1).mean()) for n, piece in zip(names, pieces, strict=True)}

    @torch.no_grad()
    @device_work()
    def reconstruction(self, sample: Sample, frame: int) -> Reconstruction:
        """Fig. 5."""
        network, layers = self.network, self.trace(sample).layers
        blocks = network.backbone.pool([layer.activation for layer in layers.values()])
        pooled = [block.mean(0, keepdim=True) for block in blocks]
        nearest = network.nearest(pooled[-1])
        residual = orthogonal_residual(pooled[-1], reconstruct(network.prototypes, nearest))
        predicted = network.predictor(pooled[MID_BLOCKS])
        maps, frames = {}, (len(sample.frames), len(layers[BLOCKS[0]].grid))
        for name, transform in zip(BLOCKS[MID_BLOCKS], network.predictor.directions, strict=True):
            along = (
                transform(layers[name].grid[restretched(frame, *frames)]) @ predicted.direction[0]
            )
            maps[name] = unit_range(along[None])[0].cpu().numpy()
        names = [short_name(self.base.names[c]) for c in nearest.flatten().tolist()]
        shares = {name: count / len(names) for name, count in Counter(names).most_common()}
        return Reconstruction(shares, float(residual.norm()), float(predicted.length), maps)

    def _pool(self, maps: list[Tensor], clips: list[Clip]) -> Tensor:
        if any(clip.masks is not None for clip in clips):
            maps = [_foreground_weighted(m, clips) for m in maps]
        return super()._pool(maps, clips)


def _foreground_weighted(maps: Tensor, clips: list[Clip]) -> Tensor:
    """Maps whose mean is the mean over the foreground."""
    grids = maps[:, 0].split([len(clip.frames) for clip in clips])
    weights = torch.cat([clip.weights(grid) for clip, grid in zip(clips, grids, strict=True)])
    return maps * (weights / weights.mean((1, 2), keepdim=True))[:, None]
