"""Encoders made from checkpoints: `residual` and `three-stream`."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from core.data.sample import squares, stretch
from core.encoders.base import Clip, Encoder, Layer, Trace, fingerprint_of, mean_per_clip
from core.encoders.checkpoints import load_checkpoint
from core.encoders.convnets import BLOCKS
from core.encoders.descriptors import join_parts
from core.encoders.saliency import SaliencyDetector, shared_detector
from core.encoders.streams_net import STREAM_WEIGHTS, STREAMS, ThreeStreamNet
from core.encoders.views import VIEWS
from core.errors import ModelError


class TrainedEncoder(Encoder):
    """Small networks, run in float32 on every device."""

    copy_distance = 0.12  # they put two patches of one texture close together
    jumpy = ("near",)  # it is rebuilt from whichever prototypes are nearest

    def __init__(self, path: Path, device: torch.device) -> None:
        checkpoint = load_checkpoint(path)
        if checkpoint.saliency not in (None, SaliencyDetector.version):
            raise ModelError(
                f"{path.name} was trained on masks from {checkpoint.saliency}, a detector that "
                "this version of Fewsight does not have."
            )
        self.network = checkpoint.network.requires_grad_(False).to(device)
        self.device, self.size, self.base = device, self.network.settings.size, checkpoint.base
        self.fingerprint = fingerprint_of(hashlib.sha256(path.read_bytes()).hexdigest())
        self.feature, self.appearance = self.network.feature, BLOCKS[:3]
        self.has_streams = isinstance(self.network, ThreeStreamNet)
        self.head = "knowledge" if self.has_streams else "prototypes"
        if self.network.settings.architecture == "resnet12":
            self.style_directions = 15  # its first block sees only 8 pixels, and varies less
        self.layers, self.streams = BLOCKS, {"original": BLOCKS[1:]}
        if not self.has_streams:
            # Only the last block sees motion, so a network for clips always includes it.
            motion = BLOCKS[-1:] if self.network.settings.frames > 1 else ()
            self.feature, self.distant_feature = ("near", *motion), ("distant", *motion)
        else:
            self.views = tuple(view for view in VIEWS if not view.turned)
            self.layers += tuple(f"{stream}-{block}" for stream in STREAMS[1:] for block in BLOCKS)
            self.streams = {s: self.layers[4 * i + 1 : 4 * i + 4] for i, s in enumerate(STREAMS)}
        blank = torch.zeros(
            self.network.settings.frames, 3 + self.has_streams, 32, 32, device=device
        )
        self.widths = {n: p.shape[1] for n, p in self.network.parts(self.network(blank)).items()}

    def features(self, descriptors: Tensor, feature: tuple[str, ...]) -> Tensor:
        weights = [torch.full((self.widths[p],), STREAM_WEIGHTS.get(p, 1.0)) for p in feature]
        return super().features(descriptors, feature) * torch.cat(weights)

    def prepare(self, frames: np.ndarray, threshold: float | None = None) -> Clip:
        if self.network.settings.frames > 1:
            frames = stretch(frames, self.network.settings.frames)
        if self.has_streams and threshold is None:  # masks at the size that training made them
            frames = squares(frames, self.size)
            return Clip(frames, shared_detector(self.device).masks(frames, self.size))
        return super().prepare(frames, threshold)

    @torch.no_grad()
    def describe(self, clips: list[Clip]) -> Tensor:
        return self._forward(clips)[0]

    def trace_clip(self, clip: Clip) -> Trace:
        descriptors, maps = self._forward([clip])
        layers = {
            name: Layer(m, lambda x: x.permute(0, 2, 3, 1), m.detach().mean((2, 3)))
            for name, m in zip(self.layers, maps, strict=True)
        }
        return Trace(descriptors[0], layers)

    def _forward(self, clips: list[Clip]) -> tuple[Tensor, list[Tensor]]:
        frames = np.concatenate([clip.frames for clip in clips])
        if self.has_streams:
            masks = np.concatenate([np.asarray(clip.masks) for clip in clips])
            frames = np.concatenate([frames, masks[..., None]], -1)
        pixels = torch.from_numpy(frames).to(self.device).permute(0, 3, 1, 2) / 255
        maps = weighted = self.network(pixels.requires_grad_(torch.is_grad_enabled()))
        if not self.has_streams and any(clip.masks is not None for clip in clips):
            weighted = [_foreground_weighted(m, clips) for m in maps]
        lengths = [len(clip.frames) // self.network.settings.frames for clip in clips]
        return mean_per_clip(join_parts(self.network.parts(weighted)), lengths).cpu(), maps


def _foreground_weighted(maps: Tensor, clips: list[Clip]) -> Tensor:
    """Maps whose mean is the mean over the foreground."""
    grids = maps[:, 0].split([len(clip.frames) for clip in clips])
    weights = torch.cat([clip.weights(grid) for clip, grid in zip(clips, grids, strict=True)])
    return maps * (weights / weights.mean((1, 2), keepdim=True))[:, None]
