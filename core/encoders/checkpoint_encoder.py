"""What the encoders made from checkpoints share."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from core.data.sample import stretch
from core.encoders.base import Clip, Encoder, Layer, Trace, fingerprint_of, mean_per_clip
from core.encoders.checkpoints import BaseSet, Checkpoint
from core.encoders.convnets import BLOCKS
from core.encoders.descriptors import join_parts, select_parts
from core.encoders.domain import DomainDistance, proxy_a_distance
from core.encoders.saliency import SaliencyDetector
from core.errors import ModelError

# Along which domains are compared. ResNet-12's first block sees only 8 pixels, and varies less.
_STYLE_DIRECTIONS, _STYLE_DIRECTIONS_RESNET12 = 30, 15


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
        self.fingerprint = fingerprint_of(hashlib.sha256(path.read_bytes()).hexdigest())
        frames = np.zeros((self.settings.frames, 32, 32, 3), np.uint8)
        parts = self.network.parts(self._maps([Clip(frames, frames[..., 0])]))
        self.widths = {name: part.shape[1] for name, part in parts.items()}

    def domain_distance(self, descriptors: Tensor) -> DomainDistance:
        """By the first block, which sees style rather than subject."""
        own, base = (
            select_parts(rows, self.widths, BLOCKS[:1])
            for rows in (descriptors, self.base.descriptors)
        )
        narrow = self.settings.architecture == "resnet12"
        directions = _STYLE_DIRECTIONS_RESNET12 if narrow else _STYLE_DIRECTIONS
        return DomainDistance(proxy_a_distance(own, base, directions))

    def prepare(self, frames: np.ndarray, threshold: float | None = None) -> Clip:
        if self.settings.frames > 1:
            frames = stretch(frames, self.settings.frames)
        return self._clip(frames, threshold)

    @torch.no_grad()
    def describe(self, clips: list[Clip]) -> Tensor:
        return self._pool(self._maps(clips), clips)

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
