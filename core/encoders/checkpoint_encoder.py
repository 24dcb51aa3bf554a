"""What the encoders made from checkpoints share."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from core.data.sample import squares, stretch
from core.devices import device_work
from core.encoders.backbones import Tokens
from core.encoders.base import Clip, Encoder, Layer, Trace, fingerprint_of, mean_per_clip
from core.encoders.checkpoints import BaseSet, Checkpoint
from core.encoders.convnets import BLOCKS
from core.encoders.descriptors import join_parts, select_parts
from core.encoders.domain import DomainDistance, proxy_a_distance
from core.encoders.saliency import SaliencyDetector
from core.errors import ModelError

_STYLE_DIRECTIONS = 15  # along which domains are compared
_FINE_SIDE = 252


class CheckpointEncoder(Encoder):
    """Small networks, run in float32 on every device."""

    precision = "float32"
    appearance = BLOCKS[:3]
    base: BaseSet

    def __init__(self, path: Path, checkpoint: Checkpoint, device: torch.device) -> None:
        if checkpoint.saliency not in (None, SaliencyDetector.version):
            raise ModelError(
                f"{path.name} was trained on masks from {checkpoint.saliency}, a detector that "
                "this version of Fewsight does not have."
            )
        self.network = checkpoint.network.requires_grad_(False).to(device)
        self.settings, self.base = self.network.settings, checkpoint.base
        self.device, self.size = device, self.settings.size
        self.sharp_layers = tuple(name for own in self.streams.values() for name in own)
        self.shown_layers = self.layers
        self.fingerprint = fingerprint_of(hashlib.sha256(path.read_bytes()).hexdigest())
        frames = np.zeros((self.settings.frames, 32, 32, 3), np.uint8)
        parts = self.network.parts(self._maps([Clip(frames, frames[..., 0])]))
        self.widths = {name: part.shape[1] for name, part in parts.items()}

    @property
    def fine_size(self) -> int:
        return max(self.size, _FINE_SIDE)

    def domain_distance(self, descriptors: Tensor) -> DomainDistance:
        """By all but the last block. The first alone can't tell a dark scan from a dark photo."""
        own, base = (
            select_parts(rows, self.widths, self.appearance)
            for rows in (descriptors, self.base.descriptors)
        )
        return DomainDistance(proxy_a_distance(own, base, _STYLE_DIRECTIONS))

    def prepare(self, frames: np.ndarray, threshold: float | None = None) -> Clip:
        if self.settings.frames > 1:
            frames = stretch(frames, self.settings.frames)
        return self._clip(frames, threshold)

    @torch.no_grad()
    def describe(self, clips: list[Clip]) -> Tensor:
        return self._pool(self._maps(clips), clips)

    @torch.no_grad()
    @device_work()
    def look(self, frames: np.ndarray, side: int, threshold: float | None) -> dict[str, Tokens]:
        masks = self._clip(frames, threshold).masks
        clip = Clip(squares(frames, side), None if masks is None else squares(masks, side))
        grids = (m.permute(0, 2, 3, 1).cpu() for m in self._maps([clip]))
        return {n: Tokens(g.mean((1, 2)), g) for n, g in zip(self.layers, grids, strict=True)}

    def trace_clip(self, clip: Clip) -> Trace:
        maps = self._maps([clip])
        layers = {
            name: Layer(m, lambda x: x.permute(0, 2, 3, 1), m.detach().mean((2, 3)))
            for name, m in zip(self.layers, maps, strict=True)
        }
        return Trace(self._pool(maps, [clip])[0], layers)

    def _clip(self, frames: np.ndarray, threshold: float | None) -> Clip:
        return super().prepare(frames, threshold)

    def _input(self, clip: Clip) -> np.ndarray:
        """uint8 (frames, side, side, channels)."""
        return clip.frames

    def _maps(self, clips: list[Clip]) -> list[Tensor]:
        frames = np.concatenate([self._input(clip) for clip in clips])
        pixels = torch.from_numpy(frames).to(self.device).permute(0, 3, 1, 2) / 255
        return list(self.network(pixels.requires_grad_(torch.is_grad_enabled())))

    def _pool(self, maps: list[Tensor], clips: list[Clip]) -> Tensor:
        lengths = [len(clip.frames) // self.settings.frames for clip in clips]
        return mean_per_clip(join_parts(self.network.parts(maps)), lengths).cpu()
