"""The support set: labelled descriptors, as each stage takes them and hands them on."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


@dataclass(frozen=True)
class SupportSet:
    descriptors: Tensor  # (examples, views, dimensions); view 0 is the image as given
    labels: Tensor  # (examples,): indices into `names`
    names: tuple[str, ...]
    cases: Tensor  # (examples,): equal for images that must be held out together
    widths: tuple[int, ...]  # of the descriptor's parts
    turned: tuple[bool, ...] = (False,)  # per view: whether it is flipped or rotated
    has_layout: bool = False  # whether the last part says where things lie

    @property
    def originals(self) -> Tensor:
        return self.descriptors[:, 0]

    @property
    def counts(self) -> Tensor:
        return self.labels.bincount(minlength=len(self.names))

    @property
    def class_ranks(self) -> Tensor:
        """Each class's place in an order that goes by its cases, which no new name can change."""
        cases = [
            self.cases[self.labels == c].sort().values.tolist() for c in range(len(self.names))
        ]
        return torch.tensor(sorted(range(len(cases)), key=cases.__getitem__)).argsort()

    def take(self, rows: Tensor) -> SupportSet:
        """Some of the rows; the classes stay the same."""
        rows = torch.arange(len(self.labels))[rows]
        descriptors = self.descriptors.index_select(0, rows)  # several times quicker than [rows]
        return replace(
            self, descriptors=descriptors, labels=self.labels[rows], cases=self.cases[rows]
        )

    def first_views(self, count: int) -> SupportSet:
        return replace(self, descriptors=self.descriptors[:, :count], turned=self.turned[:count])

    def among(self, classes: Tensor) -> SupportSet:
        """Renumbered, for rows that all belong to these classes."""
        numbers = torch.full((len(self.names),), -1).index_put(
            (classes,), torch.arange(len(classes))
        )
        names = tuple(self.names[index] for index in classes.tolist())
        return replace(self, labels=numbers[self.labels], names=names)


def class_means(rows: Tensor, labels: Tensor, classes: int) -> Tensor:
    counts = labels.bincount(minlength=classes)
    return embedding_bag(labels.argsort(stable=True), rows, counts.cumsum(0) - counts, mode="mean")
