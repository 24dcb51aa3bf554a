"""Nearest class mean, by cosine."""

from torch import Tensor
from torch.nn.functional import normalize

from core.heads.base import Head, class_means
from core.heads.orientation import trusted


class PrototypeHead(Head):
    """Zou et al., Eq. 1."""

    @property
    def temperature(self) -> float:
        """Cosines between positive features are all near 1, so go by how far apart classes are."""
        return 1 / max(1 - float((self.prototypes @ self.prototypes.T).mean()), 1e-4)

    def _fit(self) -> None:
        examples = trusted(self.examples)
        means = class_means(examples.descriptors.mean(1), examples.labels, len(examples.names))
        self.prototypes = normalize(means, dim=1)

    def scores(self, descriptors: Tensor) -> Tensor:
        return normalize(descriptors[:, : self.prototypes.shape[1]], dim=1) @ self.prototypes.T
