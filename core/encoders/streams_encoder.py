"""`three-stream`: Wang et al.'s networks for the image, its foreground and its background."""

from types import MappingProxyType

import numpy as np
from torch import Tensor

from core.data.sample import squares
from core.encoders.base import Clip
from core.encoders.checkpoint_encoder import CheckpointEncoder
from core.encoders.convnets import BLOCKS
from core.encoders.saliency import shared_detector
from core.encoders.streams_net import STREAM_WEIGHTS, STREAMS
from core.encoders.views import VIEWS

_LAYERS = {s: tuple(b if s == "original" else f"{s}-{b}" for b in BLOCKS) for s in STREAMS}


class ThreeStreamEncoder(CheckpointEncoder):
    head = "knowledge"
    views = tuple(view for view in VIEWS[:9] if not view.turned)
    layers = tuple(layer for own in _LAYERS.values() for layer in own)
    streams = MappingProxyType({stream: own[1:] for stream, own in _LAYERS.items()})
    ideas = MappingProxyType(
        {"last layer": STREAMS[:1], "middle layers": BLOCKS[1:3], "foreground": STREAMS[1:]}
    )

    def default_parts(self, descriptors: Tensor) -> tuple[str, ...]:
        return STREAMS

    def part_weight(self, part: str) -> float:
        return STREAM_WEIGHTS.get(part, 1.0)

    def _clip(self, frames: np.ndarray, threshold: float | None) -> Clip:
        if threshold is not None:
            return super()._clip(frames, threshold)
        frames = squares(frames, self.size)  # masks at the size that training made them
        return Clip(frames, shared_detector(self.device).masks(frames, self.size))

    def _input(self, clip: Clip) -> np.ndarray:
        return np.concatenate([clip.frames, np.asarray(clip.masks)[..., None]], -1)
