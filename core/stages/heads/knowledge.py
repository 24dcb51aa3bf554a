"""Wang et al.'s classifier over base and novel classes (Eq. 3 to 7)."""

import math
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid, normalize

from core.encoders.checkpoints import BaseSet
from core.encoders.imagenet_names import short_name
from core.stages.heads.base import Head, LinearScores, NameLinks
from core.stages.heads.words import DEFAULT_VECTORS, WordVectors
from core.stages.scaling import Scaling
from core.stages.support import SupportSet, class_means

WELL_STOCKED = 25  # a user's class with this many examples serves as a base class
ALPHA = 0.5
_STEPS = 60
_INITIAL_GAIN = 10.0


def semantic_loss(base_logits: Tensor, similarity: Tensor, alpha: float) -> Tensor:
    """Eq. 3 and 4, both arguments (novel samples, base classes). NaN means no soft label."""
    return -((similarity > alpha) * logsigmoid(base_logits)).mean(1).sum()


def imbalance_loss(base_logits: Tensor, novel_logits: Tensor, beta: float = 1.0) -> Tensor:
    """Eq. 5, divided by the number of base samples: as printed it swamps the cross-entropy."""
    cosines = normalize(novel_logits, dim=1) @ normalize(base_logits, dim=1).T
    return (cosines + beta).relu().sum() / len(base_logits)


@dataclass(frozen=True)
class KnowledgeSettings:
    alpha: float = ALPHA
    semantic_weight: float = 1.0  # Eq. 7's mu 1
    imbalance_weight: float = 1.0  # Eq. 7's mu 2


class KnowledgeHead(Head):
    """Base classes are the user's well-stocked ones, if only some are; else the checkpoint's."""

    most_folds = 5
    takes_base = True
    reads_names = True

    def __init__(
        self, words: str | Path | None = None, settings: KnowledgeSettings | None = None
    ) -> None:
        self.words = WordVectors(words or DEFAULT_VECTORS)
        self.settings = settings or KnowledgeSettings()

    def scaling(self, support: SupportSet) -> Scaling:
        return Scaling.of(support)

    def needs_base(self, support: SupportSet) -> bool:
        return not _well_stocked(support).any()

    def fit(self, support: SupportSet, base: BaseSet | None) -> LinearScores:
        rows = support.descriptors.flatten(0, 1)
        labels = support.labels.repeat_interleave(support.descriptors.shape[1])
        is_base, extra = _well_stocked(support), tuple(base.names if base else ())
        if base is not None:
            rows = torch.cat([rows, base.descriptors])
            labels = torch.cat([labels, base.labels + len(support.names)])
            is_base = torch.cat([is_base, torch.ones(len(extra), dtype=torch.bool)])
        weights = self._train(rows, labels, [*support.names, *extra], is_base).T / _INITIAL_GAIN
        temperature = 0.4 + 2 * math.log(len(support.names))
        return LinearScores(weights, torch.zeros(len(is_base)), temperature, extra)

    def name_links(self, name: str, support: SupportSet, base: BaseSet | None) -> NameLinks:
        """Fig. 1b."""
        stocked = list(compress(support.names, _well_stocked(support)))
        others = [n for n in stocked or (base.names if base else support.names) if n != name]
        similarity = self.words.similarities([name], others)[0].tolist()
        known = sorted((-s, other) for s, other in zip(similarity, others, strict=True) if s == s)
        return NameLinks({short_name(other): -s for s, other in known[:10]}, self.settings.alpha)

    def meaningless(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if self.words.vector(name) is None]

    @torch.enable_grad()
    def _train(self, rows: Tensor, labels: Tensor, names: list[str], is_base: Tensor) -> Tensor:
        """One weight-normalised layer. It starts at the class means, so a few steps are enough."""
        direction = normalize(class_means(rows, labels, len(names)), dim=1).requires_grad_()
        log_gain = torch.zeros(len(names), 1, requires_grad=True)

        def weights() -> Tensor:
            return _INITIAL_GAIN * log_gain.exp() * normalize(direction, dim=1)

        optimiser = torch.optim.Adam([direction, log_gain], 1e-3, weight_decay=1e-4, fused=True)
        half = min(500, max(50, len(names)))
        generator = torch.Generator().manual_seed(0)
        odds = 1 / labels.bincount()[labels]
        # Half of each batch is novel, which oversamples the novel classes.
        draws = torch.cat(
            [
                torch.multinomial(odds * side, _STEPS * half, True, generator=generator).view(
                    _STEPS, half
                )
                for side in (~is_base[labels], is_base[labels])
                if side.any()
            ],
            1,
        )
        base_names = list(compress(names, is_base))
        similarity = (
            torch.from_numpy(self.words.similarities(names, base_names)) if base_names else None
        )
        for step, batch in enumerate(draws):
            optimiser.param_groups[0]["lr"] = 1e-3 / 10 ** (3 * step // _STEPS)
            logits = rows[batch] @ weights().T
            loss = cross_entropy(logits, labels[batch], reduction="sum")  # Eq. 6
            if similarity is not None:
                loss = loss + self._knowledge(
                    logits[:half], logits[half:], similarity[labels[batch[:half]]], is_base
                )
            optimiser.zero_grad()
            (loss / len(batch)).backward()
            optimiser.step()
        return weights().detach()

    def _knowledge(
        self, novel: Tensor, base: Tensor, similarity: Tensor, is_base: Tensor
    ) -> Tensor:
        """The rest of Eq. 7."""
        semantic = semantic_loss(novel[:, is_base], similarity, self.settings.alpha)
        imbalance = imbalance_loss(base, novel)
        return self.settings.semantic_weight * semantic + self.settings.imbalance_weight * imbalance


def _well_stocked(support: SupportSet) -> Tensor:
    """Which classes are, unless all are."""
    stocked = support.counts >= WELL_STOCKED
    return stocked & ~stocked.all()
