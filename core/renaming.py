"""A classifier and its answers under new class names, as a fit to those names would give them."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch

from core.arguments import ordered_classes
from core.assess.self_check import SelfCheck
from core.classifier import Classifier
from core.fitted import Fitted
from core.labelled import LabelledSet
from core.prediction import Prediction
from core.stages.learner import Scorer
from core.volumes.names import all_clear_class


class Renaming:
    """`names` has each class's new name. Classes are sorted by name, so their columns move."""

    def __init__(self, classifier: Classifier, names: Mapping[Hashable, Hashable]) -> None:
        self._classifier, self._before = classifier, classifier.fitted.classes
        self._names = {label: names[label] for label in self._before}
        self._classes = tuple(ordered_classes(list(self._names.values())))
        renamed = list(self._names.values())
        self._old_columns = [renamed.index(label) for label in self._classes]
        self._new_columns = np.array([self._classes.index(label) for label in renamed])

    @property
    def needs_refit(self) -> bool:
        head = self._classifier.learner(self._classifier.fitted.parts).head
        return head.reads_names or len(self._classes) < len(self._before)

    @property
    def keeps_volumes(self) -> bool:
        """A volume's answer depends on which class, by its name, is the all-clear."""
        return self._names.get(all_clear_class(self._before)) == all_clear_class(self._classes)

    @torch.inference_mode(False)  # tensors made in that mode could never give a heatmap
    def classifier(self) -> Classifier:
        """A new one, since other threads may be using the old."""
        old, new = self._classifier, deepcopy(self._classifier)
        new.must_not_miss = self._names.get(old.must_not_miss)
        return new.holding(self._fitted(old.fitted), self._examples(old.examples))

    def prediction(self, old: Prediction) -> Prediction:
        return replace(
            old,
            label=self._names[old.label],
            probabilities=self._shares(old.probabilities),
            neighbours=tuple(replace(n, label=self._names[n.label]) for n in old.neighbours),
            slice_probabilities=tuple(map(self._shares, old.slice_probabilities)),
        )

    def _shares(self, old: Mapping[Hashable, float]) -> dict[Hashable, float]:
        labels = (self._before[column] for column in self._old_columns)
        return {self._names[label]: old[label] for label in labels}

    def _fitted(self, old: Fitted) -> Fitted:
        return replace(
            old,
            classes=self._classes,
            scorer=self._scorer(old.scorer),
            scorer_with_base=old.scorer_with_base and self._scorer(old.scorer_with_base),
            scorer_without_cue=old.scorer_without_cue and self._scorer(old.scorer_without_cue),
            check=self._check(old.check),
            cautions=replace(
                old.cautions, must_not_miss=self._names.get(old.cautions.must_not_miss)
            ),
        )

    def _scorer(self, old: Scorer) -> Scorer:
        head = old.head
        columns = [*self._old_columns, *range(len(self._classes), len(head.bias))]
        moved = replace(head, weights=head.weights[:, columns], bias=head.bias[columns])
        return replace(old, head=moved)

    def _check(self, old: SelfCheck) -> SelfCheck:
        columns, names, shortcut = self._old_columns, self._names, old.shortcut
        rows = (old.per_class[column] for column in columns)
        unclear = {names[label] for label in old.unclear_sides}
        return replace(
            old,
            per_class=tuple(replace(row, label=names[row.label]) for row in rows),
            confusion=old.confusion[np.ix_(columns, columns)],
            labels=self._new_columns[old.labels],
            probabilities=old.probabilities.take(columns, 1),
            shortcut=shortcut and replace(shortcut, label=names[shortcut.label]),
            unclear_sides=tuple(label for label in self._classes if label in unclear),
        )

    def _examples(self, old: LabelledSet) -> LabelledSet:
        labels = torch.from_numpy(self._new_columns)[old.support.labels]
        support = replace(old.support, labels=labels, names=tuple(map(str, self._classes)))
        return replace(old, classes=self._classes, support=support)
