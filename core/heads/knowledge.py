"""Wang et al.'s classifier over base and novel classes (Eq. 3 to 7)."""

import copy
import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid, normalize

from core.encoders.checkpoints import BaseSet
from core.heads.base import Head, class_means
from core.heads.orientation import trusted
from core.heads.scaling import Scaling
from core.heads.words import WordVectors, short_name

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

    def __init__(
        self,
        stored: BaseSet | None = None,
        words: WordVectors | None = None,
        settings: KnowledgeSettings | None = None,
    ) -> None:
        self.stored, self._always_stored = stored, False
        self.words, self.settings = words or WordVectors(), settings or KnowledgeSettings()

    @property
    def temperature(self) -> float:
        return 0.4 + 2 * math.log(len(self.examples.names))

    def _fit(self) -> None:
        examples = trusted(self.examples)
        self.scaling = Scaling.of(examples)
        rows = self.scaling(examples.descriptors).flatten(0, 1)
        labels = examples.labels.repeat_interleave(examples.descriptors.shape[1])
        self.names, self.is_base = list(examples.names), examples.counts >= WELL_STOCKED
        self.is_base &= ~self.is_base.all()
        if self.stored is not None and (self._always_stored or not self.is_base.any()):
            rows = torch.cat([rows, self.scaling(self.stored.descriptors)])
            labels = torch.cat([labels, self.stored.labels + len(self.names)])
            self.names += self.stored.names
            self.is_base = torch.cat(
                [self.is_base, torch.ones(len(self.stored.names), dtype=torch.bool)]
            )
        self.weights = self._train(rows, labels)

    def scores(self, descriptors: Tensor) -> Tensor:
        return self.scores_with_base(descriptors)[:, : len(self.examples.names)]

    def scores_with_base(self, descriptors: Tensor) -> Tensor:
        """A column for each of `names`: the user's classes, then the checkpoint's."""
        return self.scaling(descriptors) @ self.weights.T / _INITIAL_GAIN

    @property
    def base_names(self) -> list[str]:
        return [name for name, base in zip(self.names, self.is_base, strict=True) if base]

    def closest_base_classes(self, name: str, count: int = 10) -> dict[str, float]:
        """Fig. 1b. Empty if the name has no vector."""
        others = [other for other in self.base_names or self.names if other != name]
        similarity = self.words.similarities([name], others)[0]
        known = sorted(
            (-s, other) for s, other in zip(similarity.tolist(), others, strict=True) if s == s
        )
        return {short_name(other): -s for s, other in known[:count]}

    def with_stored(self) -> "KnowledgeHead":
        """This head, fitted again if it left the checkpoint's classes out."""
        if len(self.names) > len(self.examples.names):
            return self
        head = copy.copy(self)
        head._always_stored = True
        return head.fit(self.examples)

    @torch.enable_grad()
    def _train(self, rows: Tensor, labels: Tensor) -> Tensor:
        """One weight-normalised layer. It starts at the class means, so a few steps are enough."""
        direction = normalize(class_means(rows, labels, len(self.names)), dim=1).requires_grad_()
        log_gain = torch.zeros(len(self.names), 1, requires_grad=True)

        def weights() -> Tensor:
            return _INITIAL_GAIN * log_gain.exp() * normalize(direction, dim=1)

        optimiser = torch.optim.Adam([direction, log_gain], 1e-3, weight_decay=1e-4, fused=True)
        half = min(500, max(50, len(self.names)))
        generator = torch.Generator().manual_seed(0)
        odds = 1 / labels.bincount()[labels]
        # Half of each batch is novel, which oversamples the novel classes.
        draws = torch.cat(
            [
                torch.multinomial(odds * side, _STEPS * half, True, generator=generator).view(
                    _STEPS, half
                )
                for side in (~self.is_base[labels], self.is_base[labels])
                if side.any()
            ],
            1,
        )
        base_names = self.base_names
        similarity = (
            torch.from_numpy(self.words.similarities(self.names, base_names))
            if base_names
            else None
        )
        for step, batch in enumerate(draws):
            optimiser.param_groups[0]["lr"] = 1e-3 / 10 ** (3 * step // _STEPS)
            logits = rows[batch] @ weights().T
            loss = cross_entropy(logits, labels[batch], reduction="sum")  # Eq. 6
            if similarity is not None:
                loss = loss + self._knowledge(
                    logits[:half], logits[half:], similarity[labels[batch[:half]]]
                )
            optimiser.zero_grad()
            (loss / len(batch)).backward()
            optimiser.step()
        return weights().detach()

    def _knowledge(self, novel: Tensor, base: Tensor, similarity: Tensor) -> Tensor:
        """The rest of Eq. 7."""
        semantic = semantic_loss(novel[:, self.is_base], similarity, self.settings.alpha)
        imbalance = imbalance_loss(base, novel)
        return self.settings.semantic_weight * semantic + self.settings.imbalance_weight * imbalance
