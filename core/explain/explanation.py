"""One image's foreground and heatmaps, at the image's own size."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from core.data.sample import Sample, resize
from core.encoders.base import Encoder
from core.encoders.pipeline import Described
from core.encoders.saliency import shared_detector
from core.errors import InputError
from core.explain.gradcam import evidence
from core.fitted import Fitted


@dataclass(frozen=True)
class Heatmaps:
    """Maps are float32 (height, width), from 0 to 1. They show what moved the model."""

    target: Hashable
    rival: Hashable | None
    probability: float  # of the target; against the rival alone, if there is one
    image: np.ndarray  # uint8 (height, width, 3): the frame explained
    cam: np.ndarray  # Grad-CAM
    sharp_cam: np.ndarray  # gradient times activation, patch by patch, over several layers
    stream_cams: dict[str, np.ndarray]  # Grad-CAM of each network, on one scale


@dataclass(frozen=True)
class Explanation(Heatmaps):
    saliency: np.ndarray
    mask: np.ndarray  # bool: the foreground
    threshold: float
    has_object: bool

    @property
    def foreground(self) -> np.ndarray:
        return self.image * self.mask[..., None]

    @property
    def background(self) -> np.ndarray:
        return self.image * ~self.mask[..., None]


@torch.inference_mode(False)  # gradients are needed, whatever the caller has switched off
def heatmaps(
    encoder: Encoder,
    fitted: Fitted,
    item: Described,
    target: Hashable | None,
    rival: Hashable | None,
    frame: int,
) -> Heatmaps:
    sample, logits = item.sample, fitted.logits(item.descriptors[:1])[0]
    frames = sample.frames
    if not 0 <= frame < len(frames):
        raise InputError(f"The frame runs from 0 to {len(frames) - 1} for this image.")
    chosen = int(logits.argmax()) if target is None else fitted.column(target)
    others = (
        [c for c in range(len(logits)) if c != chosen] if rival is None else [fitted.column(rival)]
    )
    if others == [chosen]:
        raise InputError("Choose two different classes to compare.")

    def log_odds(row: Tensor) -> Tensor:
        return row[chosen] - row[others].logsumexp(0) if others else row[chosen]

    found = evidence(encoder, sample, lambda d: log_odds(fitted.logits(d[None])[0]))
    probability = float(log_odds(logits).sigmoid())
    strength = 0.15 + 0.85 * probability  # weak evidence looks weak

    def heatmap(maps: Iterable[np.ndarray], peak: float | None = None) -> np.ndarray:
        clip = _summed(list(maps))
        shown = clip[round(frame * (len(clip) - 1) / max(len(frames) - 1, 1))]
        scaled = strength * shown / max(peak or float(np.abs(clip).max()), 1e-12)
        return onto_image(scaled, sample).clip(0, 1)

    stream_peak = max((float(np.abs(m).max()) for m in found.gradcam.values()), default=0)
    return Heatmaps(
        target=fitted.classes[chosen],
        rival=rival,
        probability=probability,
        image=sample.on_canvas(frame),
        cam=heatmap(found.gradcam.values()),
        sharp_cam=heatmap(found.elementwise),
        stream_cams={name: heatmap([m], stream_peak) for name, m in found.gradcam.items()},
    )


def with_foreground(
    maps: Heatmaps, sample: Sample, frame: int, device: torch.device
) -> Explanation:
    split = shared_detector(device).detect(sample.visible_frames[frame], sample.region.threshold)
    return Explanation(
        **vars(maps),
        saliency=onto_image(split.saliency, sample).clip(0, 1),
        mask=onto_image(split.mask.astype(np.float32), sample) > 0.5,
        threshold=split.threshold,
        has_object=split.found,
    )


def onto_image(grid: np.ndarray, sample: Sample) -> np.ndarray:
    """A map of what the model saw, laid over the whole image: zero outside the box."""
    canvas = np.zeros(sample.canvas, np.float32)
    window = canvas[sample.region.window(*sample.canvas)]
    window[:] = resize(grid.astype(np.float32), *window.shape)
    return canvas


def _summed(maps: list[np.ndarray]) -> np.ndarray:
    """On the finest of their grids, each keeping its total."""
    if not maps:
        return np.zeros((1, 1, 1), np.float32)
    rows, columns = max(m.shape[1:] for m in maps)
    enlarged = [
        [cv2.resize(f, (columns, rows)) * f.size / (rows * columns) for f in m] for m in maps
    ]
    return np.sum(enlarged, axis=0)
