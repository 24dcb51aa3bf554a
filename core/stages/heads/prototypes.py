"""Nearest class mean, by cosine."""

import torch
from torch.nn.functional import normalize

from core.encoders.checkpoints import BaseSet
from core.stages.heads.base import Head, LinearScores
from core.stages.scaling import Scaling
from core.stages.support import SupportSet, class_means


class PrototypeHead(Head):
    """Zou et al., Eq. 1."""

    def scaling(self, support: SupportSet) -> Scaling:
        return Scaling.to_unit_length(support)

    def fit(self, support: SupportSet, base: BaseSet | None) -> LinearScores:
        means = class_means(support.descriptors.mean(1), support.labels, len(support.names))
        prototypes = normalize(means, dim=1)
        # Cosines between positive features are all near 1, so go by how far apart classes are.
        temperature = 1 / max(1 - float((prototypes @ prototypes.T).mean()), 1e-4)
        return LinearScores(prototypes.T, torch.zeros(len(means)), temperature)
