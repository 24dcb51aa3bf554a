"""One image's foreground and heatmaps, at the image's own size."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from core.data.sample import Sample, resize, restretched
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
    sharp_cam: np.ndarray  # gradient times activation, patch by patch, in the late layers
    stream_cams: dict[str, np.ndarray]  # Grad-CAM of each network, on one scale
    seen: Sample  # as the model saw it: a box that was too tight has been widened
    strongest_frame: int  # where the sharp map's evidence peaks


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

    def on_foreground(self, heatmap: np.ndarray) -> tuple[float, float]:
        """The foreground's share of a map's evidence, and of the area that the model saw."""
        area = self.mask[self.seen.region.window(*self.mask.shape)].mean()
        return float(heatmap[self.mask].sum() / max(heatmap.sum(), 1e-12)), float(area)


def log_odds(
    fitted: Fitted, descriptors: Tensor, target: Hashable, rival: Hashable | None
) -> Tensor:
    """What a heatmap explains: `target` against `rival`, or against all the others."""
    logits, chosen = fitted.logits(descriptors), fitted.column(target)
    rest = [column for column in range(logits.shape[1]) if column != chosen]
    others = rest if rival is None else [fitted.column(rival)]
    if others == [chosen]:
        raise InputError("Choose two different classes to compare.")
    return logits[:, chosen] - (logits[:, others].logsumexp(1) if others else 0)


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
    target = fitted.classes[int(logits.argmax()) if target is None else fitted.column(target)]
    found = evidence(encoder, sample, lambda d: log_odds(fitted, d[None], target, rival)[0])
    probability = float(log_odds(fitted, item.descriptors[:1], target, rival).sigmoid())
    strength = 0.15 + 0.85 * probability  # weak evidence looks weak

    def heatmap(maps: Iterable[np.ndarray], peak: float | None = None) -> np.ndarray:
        clip = _summed(list(maps))
        shown = clip[restretched(frame, len(frames), len(clip))]
        scaled = strength * shown / max(peak or float(max(clip.max(), -clip.min() / 2)), 1e-12)
        return onto_image(scaled, sample).clip(0, 1)

    peaks = _summed(found.elementwise).max((1, 2))
    stream_peak = max((float(np.abs(m).max()) for m in found.gradcam.values()), default=0)
    return Heatmaps(
        target=target,
        rival=rival,
        probability=probability,
        image=sample.on_canvas(frame),
        cam=heatmap(found.gradcam.values()),
        sharp_cam=heatmap(found.elementwise),
        stream_cams={name: heatmap([m], stream_peak) for name, m in found.gradcam.items()},
        seen=sample,
        strongest_frame=restretched(int(peaks.argmax()), len(peaks), len(frames)),
    )


def with_foreground(maps: Heatmaps, frame: int, device: torch.device) -> Explanation:
    sample = maps.seen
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
    canvas = np.zeros(sample.canvas + grid.shape[2:], np.float32)
    window = canvas[sample.region.window(*sample.canvas)]
    window[:] = resize(grid.astype(np.float32), *window.shape[:2])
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
