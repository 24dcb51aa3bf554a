"""What each layer is worth on the user's own examples (Zou et al., Fig. 1)."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, normalize

from core.assess.self_check import SelfCheck, summarise
from core.data.parallel import in_threads
from core.data.sample import Sample
from core.encoders.base import Encoder
from core.encoders.cache import MemoryStore
from core.encoders.descriptors import LAYOUT
from core.encoders.pipeline import descriptor_key
from core.encoders.pooling import border_contrast, foreground_weights, mean_pool, unit_range
from core.errors import InputError, UnreadableError
from core.explain.activations import Activations, telling_layer
from core.explain.matches import Spot, place_of
from core.fitted import Fitted
from core.labelled import LabelledSet
from core.stages.heads.ridge import RidgeHead
from core.stages.learner import Learner
from core.stages.support import SupportSet, class_means

_MOST_CLASSES, _MOST_EXAMPLES = 20, 80
_profiles = MemoryStore(64 * 2**20)


@dataclass(frozen=True)
class Channel:
    number: int
    favours: str  # the class that excites it most
    spots: list[Spot]  # where it responds most, among the examples


class LayerStudy:
    """From a sample of the examples, so that it stays quick in large projects."""

    def __init__(self, encoder: Encoder, fitted: Fitted, examples: LabelledSet) -> None:
        self.samples, readable = examples.samples, {}
        for row in _sampled(examples.support).tolist():
            with suppress(UnreadableError):  # it teaches from its descriptors, but can't be shown
                readable[row] = _profile(encoder, self.samples[row])
        if len(examples.support.labels[list(readable)].unique()) < 2:
            raise InputError("Too few examples' pictures can be read. Add their files again.")
        self.rows, found = torch.tensor(list(readable)), list(readable.values())
        chosen = examples.support.take(self.rows)
        self.support = chosen.among(chosen.labels.unique())
        self._check = fitted.check
        self.profiles = {
            layer: torch.from_numpy(np.stack([one[layer] for one in found])) for layer in found[0]
        }

    def accuracy(self, layer: str, over_foreground: bool = False) -> float | None:
        """Held-out accuracy from this layer alone, with the ridge head."""
        pooled = normalize(self.profiles[layer][:, None, int(over_foreground)], dim=2)
        own = self.support
        alone = SupportSet(pooled, own.labels, own.names, own.cases, (pooled.shape[2],))
        return held_out_check(Learner(RidgeHead()), alone, self._check, self.rows).accuracy

    def channels(self, layer: str, count: int = 3, spots: int = 4) -> list[Channel]:
        """Those whose strongest response differs most between classes, and least within."""
        peaks, labels = self.profiles[layer][:, 2], self.support.labels
        means = class_means(peaks, labels, len(self.support.names))
        within = (peaks - means[labels]).square().mean(0)
        separation = means.var(0) / (within + 0.1 * peaks.var(0).mean() + 1e-9)
        return [
            Channel(
                channel,
                self.support.names[int(means[:, channel].argmax())],
                [
                    self._spot(layer, channel, int(i))
                    for i in peaks[:, channel].argsort(descending=True)[:spots]
                ],
            )
            for channel in separation.topk(count).indices.tolist()
        ]

    def _spot(self, layer: str, channel: int, position: int) -> Spot:
        _, _, peak, *place = self.profiles[layer][position, :, channel].tolist()
        row = int(self.rows[position])
        return Spot.at(row, self.samples[row], place, peak)


def held_out_check(
    learner: Learner, support: SupportSet, own: SelfCheck, rows: Tensor
) -> SelfCheck:
    """Of these rows of the examples, scored as the classifier's `own` self-check scores them."""
    scores = learner.held_out(support)
    scores[~torch.from_numpy(own.tested)[rows]] = torch.nan
    return summarise(
        scores.softmax(1).numpy(),
        support.labels.numpy(),
        support.cases.numpy(),
        support.names,
        origins=[own.origins[row] for row in rows.tolist()],
    )


def warm_up(encoder: Encoder, examples: LabelledSet) -> Iterator[tuple[int, int]]:
    """Does a study's slow part beforehand, yielding (done, total)."""

    def profile(row: int) -> None:
        with suppress(UnreadableError):
            _profile(encoder, examples.samples[row])

    rows = _sampled(examples.support).tolist()
    return ((done, len(rows)) for done, _ in enumerate(in_threads(profile, rows), 1))


def _sampled(support: SupportSet) -> Tensor:
    classes = support.counts.argsort(descending=True, stable=True)[:_MOST_CLASSES]
    each = _MOST_EXAMPLES // len(classes)
    return torch.cat([(support.labels == c).nonzero()[:each, 0] for c in classes])


def _profile(encoder: Encoder, sample: Sample) -> dict[str, np.ndarray]:
    """Per layer, (6, channels): the summary, the foreground's mean, the peak, and its place."""
    keys = {layer: descriptor_key(sample, encoder, layer) for layer in encoder.shown_layers}
    found = {
        n: row for n, key in keys.items() if (row := _profiles.get_descriptor(key)) is not None
    }
    if len(found) < len(keys):
        seen = Activations.of(encoder, sample, encoder.size, None)
        salient = unit_range(border_contrast(seen.grids[telling_layer(encoder)]))
        for name, grid in seen.grids.items():
            weights = adaptive_avg_pool2d(foreground_weights(salient), grid.shape[1])
            peaks, cells = grid.flatten(0, 2).max(0)
            pools = seen.summaries[name].mean(0), mean_pool(grid, weights).mean(0), peaks
            places = place_of(cells.numpy(), grid.shape[:3])
            found[name] = np.vstack([*pools, places]).astype(np.float32)
        _profiles.put_descriptors({keys[name]: profile for name, profile in found.items()})
    return {name: found[name] for name in keys}


def layer_weights(encoder: Encoder, fitted: Fitted, support: SupportSet) -> dict[str, float]:
    """Shares that sum to 1: the network's own weights if it has any, else each part's influence."""
    rows = support.originals[:200]
    sizes = encoder.layer_sizes(rows, fitted.parts.names) or _influence(fitted, rows)
    total = sum(sizes.values()) or 1
    return {name: size / total for name, size in sizes.items() if size or name != LAYOUT}


def _influence(fitted: Fitted, rows: Tensor) -> dict[str, float]:
    """How far the scores move when one part is replaced by its mean."""
    scores, start, sizes = fitted.scorer(rows), 0, {}
    for name, width in zip(fitted.parts.names, fitted.parts.widths, strict=True):
        changed = rows.clone()
        changed[:, start : start + width] = rows[:, start : start + width].mean(0)
        sizes[name] = float((fitted.scorer(changed) - scores).std(1).mean())
        start += width
    return sizes
