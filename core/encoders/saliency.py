"""The one foreground detector that every model uses. It learns from no masks.

DINOv2 patches that are unlike the border give a coarse map. A flat backdrop, as round a cell cut
out on black, is found by its colour instead. GrabCut then moves the outline to the object's edges.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from core.data.sample import resize, shrink, squares
from core.devices import device_work
from core.encoders.backbones import DINOV2, load_backbone
from core.encoders.pooling import border_contrast, unit_range

_PATCH = 14
_PATCHES = (7, 18)  # fewest and most along a side
_CUT_SIDE = 200  # GrabCut's time grows with the area
_LEEWAY = 2  # patches
_BETTER_FIT = 2
_LAST_BLOCK_RELIEF = 0.27
_OBJECT_RELIEF = 0.48  # tissue tiles fall below it; cells, scans and photos above


@dataclass(frozen=True)
class Foreground:
    saliency: np.ndarray  # float32 (height, width), 0 to 1
    mask: np.ndarray  # bool (height, width)
    threshold: float
    found: bool  # False for even tissue, where all of the image counts as foreground


class SaliencyDetector:
    version = "border-contrast-1"  # a checkpoint trained on these masks names it
    outline = "outline-2"  # of the masks that people see and set, on which no network is trained

    def __init__(self, device: torch.device) -> None:
        self._backbone = load_backbone(DINOV2, device)

    @device_work()
    def detect(
        self, frame: np.ndarray, threshold: float | None = None, *, as_trained: bool = False
    ) -> Foreground:
        """`frame` is uint8 (height, width, 3). Without a threshold, Otsu's is used."""
        frame = np.ascontiguousarray(frame)
        side = _PATCH * int(np.clip(max(frame.shape[:2]) // 12, *_PATCHES))
        middle, last = self._backbone.tokens(squares(frame[None], side), (10, 12))
        # The last block outlines objects best, but hardly varies across a radiograph.
        patches = (last if _relief(last.patches) >= _LAST_BLOCK_RELIEF else middle).patches
        coarse = _object_likeness(patches, unit_range(border_contrast(patches)))[0].cpu().numpy()
        saliency = resize(coarse, *frame.shape[:2]).clip(0, 1)
        if (cut_out := _off_backdrop(frame)) is not None and (as_trained or not _is_lace(cut_out)):
            saliency = cut_out * (0.3 + 0.7 * saliency)
            threshold = 0.25 if threshold is None else threshold
            return Foreground(saliency, saliency >= threshold, threshold, True)
        is_faint = threshold is None and _relief(middle.patches) < _OBJECT_RELIEF
        if threshold is None:
            levels = (255 * saliency).astype(np.uint8)
            threshold = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0] / 255
        if not (is_faint and as_trained):
            mask = _snap_to_edges(
                frame, saliency, threshold, 0 if as_trained else _LEEWAY / len(coarse)
            )
            if not is_faint or _is_plain_object(frame, mask):
                return Foreground(saliency, mask, threshold, True)
        return Foreground(saliency, np.ones(saliency.shape, bool), 0.0, False)

    def masks(self, frames: np.ndarray, side: int, threshold: float | None = None) -> np.ndarray:
        """uint8 (frames, side, side): 255 on the foreground. At a threshold, as it is shown."""
        masks = [self.detect(f, threshold, as_trained=threshold is None).mask for f in frames]
        return squares(np.stack(masks) * np.uint8(255), side)


@cache
def shared_detector(device: torch.device) -> SaliencyDetector:
    return SaliencyDetector(device)


def _relief(patches: Tensor) -> float:
    contrast = border_contrast(patches)
    return float(contrast.max() - contrast.min())


def _object_likeness(patches: Tensor, contrast: Tensor) -> Tensor:
    """Each patch against the mean of the most and of the least salient. It fills objects out."""
    unit = normalize(patches, dim=-1)
    thing, rest = (
        normalize((unit * weights[..., None] ** 3).sum((1, 2), keepdim=True), dim=-1)
        for weights in (contrast, 1 - contrast)
    )
    return unit_range((unit * (thing - rest)).sum(-1)) ** 1.3


def _off_backdrop(frame: np.ndarray) -> np.ndarray | None:
    """1 on whatever stands on a perfectly flat backdrop; None if there is no such backdrop."""
    flat = np.asarray(cv2.absdiff(frame, np.full_like(frame, frame[0, 0])).max(2) <= 3, np.uint8)
    border = np.concatenate([flat[0], flat[-1], flat[:, 0], flat[:, -1]])
    if border.mean() < 0.6 or not flat[[0, -1, -1], [-1, 0, -1]].all():
        return None
    pieces = cv2.connectedComponents(np.pad(flat, 1, constant_values=1), connectivity=4)[1]
    inside = (pieces != pieces[0, 0])[1:-1, 1:-1]
    return inside.astype(np.float32) if 0.005 < inside.mean() < 0.9 else None


def _is_plain_object(frame: np.ndarray, mask: np.ndarray) -> bool:
    """A smooth cell has as little relief as tissue, but a sharp outline in a calm picture."""
    small = shrink(frame, _CUT_SIDE)
    cut = (resize(mask.astype(np.float32), *small.shape[:2]) > 0.5).astype(np.float32)
    return _edge_fit(small, cut) > 3 * max(2, float(np.median(_contrast(small))))


def _is_lace(cut_out: np.ndarray) -> bool:
    """A backdrop with a little grain is flat only in patches."""
    smoothed = cv2.medianBlur(cut_out.astype(np.uint8), max(5, len(cut_out) // 30 | 1))
    return bool((smoothed != cut_out).mean() > 0.025)


def _snap_to_edges(
    frame: np.ndarray, saliency: np.ndarray, threshold: float, leeway: float
) -> np.ndarray:
    """A dip in saliency bites into an object. Given `leeway`, as a share of the side, a second cut
    lets colour decide that far out, and is taken if its outline lies much better on edges."""
    small = shrink(frame, _CUT_SIDE)
    coarse = resize(saliency, *small.shape[:2])
    inside = coarse >= threshold
    if min(inside.sum(), (~inside).sum()) < 16:
        return saliency >= threshold
    labels = np.where(inside, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[coarse > threshold + 0.7 * (1 - threshold)] = cv2.GC_FGD
    dull = coarse < 0.5 * threshold
    cut = _grab(small, labels, dull)
    if leeway:
        away = cv2.distanceTransform((~inside).astype(np.uint8), cv2.DIST_L2, 3)
        wider = _grab(small, labels, dull & (away >= leeway * max(away.shape)))
        cut = wider if _edge_fit(small, wider) > _BETTER_FIT * _edge_fit(small, cut) else cut
    return (cut if small is frame else _guided_enlargement(cut, frame)) > 0.5


def _grab(picture: np.ndarray, labels: np.ndarray, background: np.ndarray) -> np.ndarray:
    labels = np.where(background, cv2.GC_BGD, labels).astype(np.uint8)
    cv2.setRNGSeed(0)  # GrabCut starts from k-means
    cv2.grabCut(
        picture,
        labels,
        (0, 0, 0, 0),
        np.zeros((1, 65)),
        np.zeros((1, 65)),
        1,
        cv2.GC_INIT_WITH_MASK,
    )
    return (labels & 1).astype(np.float32)


def _edge_fit(picture: np.ndarray, cut: np.ndarray) -> float:
    """The contrast across the outline's weakest quarter."""
    outline = _contrast(cut) > 0
    return float(np.quantile(_contrast(picture)[outline], 0.25)) if outline.any() else 0


def _contrast(picture: np.ndarray) -> np.ndarray:
    spread = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.atleast_3d(spread).max(2)


def _guided_enlargement(cut: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """He and Sun's fast guided filter: the outline follows edges at the frame's own resolution."""
    guide = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255
    small = resize(guide, *cut.shape)
    mean_guide, mean_cut, product, square = (
        cv2.blur(x, (3, 3)) for x in (small, cut, small * cut, small * small)
    )
    slope = (product - mean_guide * mean_cut) / (square - mean_guide**2 + 1e-3)
    offset = mean_cut - slope * mean_guide
    slope, offset = (resize(cv2.blur(x, (3, 3)), *guide.shape) for x in (slope, offset))
    return slope * guide + offset
