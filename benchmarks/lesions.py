"""How often a heatmap's peak lies in the lesion, beside pytorch-grad-cam's maps."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from pytorch_grad_cam import GradCAM, LayerCAM
from pytorch_grad_cam.utils.model_targets import RawScoresOutputTarget
from torch import Tensor

from benchmarks.common import Split, cached_classifier, samples
from core import FewShotClassifier, Sample, read_image
from core.data.sample import resize
from core.encoders.backbones import DINOV2, TimmBackbone, load_with_timm
from core.encoders.fused import DEFAULT, FusedEncoder
from core.explain.explanation import log_odds

_EPISODES = 3
_BLOCKS = (6, 9, 10)


@cache
def _on_timm() -> FusedEncoder:
    """The peer needs modules to hook."""
    return FusedEncoder(load_with_timm(DINOV2, torch.device("cpu")), DEFAULT)


class _Wrapped(torch.nn.Module):
    """Our classifier, so that the peer explains the same log-odds on the same backbone."""

    def __init__(self, classifier: FewShotClassifier, sample: Sample, label: str) -> None:
        super().__init__()
        self.encoder = _on_timm()
        self.fitted, self.sample, self.label = classifier.fitted, sample, label
        self.network = cast(TimmBackbone, self.encoder.backbone).model

    def forward(self, _: Tensor) -> Tensor:
        descriptor = self.encoder.trace(self.sample).descriptor
        return log_odds(self.fitted, descriptor[None], self.label, None)


def peaks_in_lesions(split: Split, masks: Path) -> list[list[Any]]:
    """For the true class, on queries: settings were chosen on the pool."""
    hits, right = defaultdict[str, list[bool]](list), []
    files = [file for file in split.queries if (masks / file.parent.name).is_dir()]
    for episode in split.episodes(5, _EPISODES):
        classifier = cached_classifier().fit(*episode)
        for file, sample in zip(files, samples(files), strict=True):
            label = file.parent.name
            lesion = read_image(masks / label / f"{file.stem}.png")[..., 0] > 127
            right.append(classifier.predict([sample]) == [label])
            hits["The image's middle"].append(lesion[len(lesion) // 2, lesion.shape[1] // 2])
            for name, heat in _maps(classifier, sample, label):
                peak = resize(heat, *lesion.shape).argmax()
                hits[name].append(bool(heat.any() and lesion.flat[peak]))
    return [
        [name, float(np.mean(own)), float(np.mean(own, where=right))] for name, own in hits.items()
    ]


def _maps(
    classifier: FewShotClassifier, sample: Sample, label: str
) -> Iterator[tuple[str, np.ndarray]]:
    ours, model = classifier.heatmaps(sample, label), _Wrapped(classifier, sample, label)
    yield "Sharp", ours.sharp_cam
    yield "Our Grad-CAM", ours.cam
    side, blocks = classifier.encoder.size, model.network.blocks

    def as_grid(tokens: Tensor) -> Tensor:
        return model.encoder.backbone.grid(tokens).permute(0, 3, 1, 2)

    places = {f"block {number}": blocks[number - 1] for number in _BLOCKS}
    places["block 10's first norm"] = blocks[9].norm1  # as its README advises for a ViT
    for method in (GradCAM, LayerCAM):
        with method(model, list(places.values()), as_grid) as theirs:
            pixels, targets = torch.zeros(1, 3, side, side), [RawScoresOutputTarget()]
            together = theirs(pixels, targets)[0]
            each = theirs.compute_cam_per_layer(pixels, targets, False)
        for place, heat in zip(
            [*places, "all four"], [*(m[0, 0] for m in each), together], strict=True
        ):
            yield f"{method.__name__}, {place}", heat
