"""The contract that every head keeps."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


@dataclass(frozen=True)
class Examples:
    descriptors: Tensor  # (examples, views, dimensions); view 0 is the image as given
    labels: Tensor  # (examples,): indices into `names`
    names: tuple[str, ...]
    groups: Tensor  # (examples,): equal for images that must be held out together
    widths: tuple[int, ...]  # of the descriptor's parts
    turned: tuple[bool, ...] = (False,)  # per view: whether it is flipped or rotated
    has_layout: bool = False  # whether the last part says where things lie

    @property
    def originals(self) -> Tensor:
        return self.descriptors[:, 0]

    @property
    def counts(self) -> Tensor:
        return self.labels.bincount(minlength=len(self.names))

    def take(self, rows: Tensor) -> Examples:
        """Some of the rows; the classes stay the same."""
        rows = torch.arange(len(self.labels))[rows]
        descriptors = self.descriptors.index_select(0, rows)  # several times quicker than [rows]
        return replace(
            self, descriptors=descriptors, labels=self.labels[rows], groups=self.groups[rows]
        )

    def first_views(self, count: int) -> Examples:
        return replace(self, descriptors=self.descriptors[:, :count], turned=self.turned[:count])

    def among(self, classes: Tensor) -> Examples:
        """Renumbered, for rows that all belong to these classes."""
        numbers = torch.full((len(self.names),), -1).index_put(
            (classes,), torch.arange(len(classes))
        )
        names = tuple(self.names[index] for index in classes.tolist())
        return replace(self, labels=numbers[self.labels], names=names)


class Head(ABC):
    examples: Examples
    most_folds = 20

    def fit(self, examples: Examples) -> Self:
        """A fitted copy, so that one head can serve as the pattern for many."""
        fitted = copy.copy(self)
        fitted.examples = examples
        fitted._fit()
        return fitted

    @property
    @abstractmethod
    def temperature(self) -> float:
        """A first guess at what turns scores into logits; calibration refines it."""

    @abstractmethod
    def _fit(self) -> None: ...

    @abstractmethod
    def scores(self, descriptors: Tensor) -> Tensor:
        """(queries, dimensions) to (queries, classes); differentiable, and row by row."""

    def held_out(self) -> Tensor:
        """(examples, classes): each example's scores from a head that never saw its group.

        A row is NaN if its class has no example outside its group.
        """
        examples = self.examples
        fewest = 5 if len(examples.labels) <= 3000 else 3
        folds = max(fewest, 2000 // examples.descriptors[..., 0].numel())  # a refit each
        scores = torch.full((len(examples.labels), len(examples.names)), torch.nan)
        for held in hold_out_folds(examples, min(folds, self.most_folds)):
            present = examples.labels[~held].unique()
            rows = (held & torch.isin(examples.labels, present)).nonzero()[:, 0]
            if len(present) > 1 and len(rows):
                head = self.fit(examples.take(~held).among(present))
                found = head.scores(examples.originals[rows])
                scores[rows] = found.min(1, keepdim=True).values
                scores[rows[:, None], present] = found
        return scores


def class_means(rows: Tensor, labels: Tensor, classes: int) -> Tensor:
    counts = labels.bincount(minlength=classes)
    return embedding_bag(labels.argsort(stable=True), rows, counts.cumsum(0) - counts, mode="mean")


def hold_out_folds(examples: Examples, most: int) -> list[Tensor]:
    """Masks of whole groups. Dealing them out class by class keeps the rest balanced."""
    order = (examples.labels * (examples.groups.max() + 1) + examples.groups).argsort()
    groups = list(dict.fromkeys(examples.groups[order].tolist()))
    count = min(most, len(groups))
    return [torch.isin(examples.groups, torch.tensor(groups[i::count])) for i in range(count)]
