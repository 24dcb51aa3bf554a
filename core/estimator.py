"""The public classifier, as scikit-learn expects one to be."""

import warnings
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from core.arguments import check_lengths, image_list, value_list
from core.classifier import Classifier
from core.data.reading import PathLike
from core.encoders.pipeline import Source
from core.errors import InputError
from core.projects.portable import open_copy
from core.projects.results import ProjectResults


class UnfittedError(InputError, NotFittedError):
    """`fit` has not been called."""


class Classes(list[Hashable]):
    """A list that also answers what scikit-learn's scorers ask of an array of classes."""

    __hash__ = None

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def tolist(self) -> list[Hashable]:
        return list(self)

    def __eq__(self, other: object) -> Any:
        return np.array(self) == other if np.isscalar(other) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return np.array(self) != other if np.isscalar(other) else super().__ne__(other)

    def __getitem__(self, index: Any) -> Any:
        return np.array(self)[index] if np.ndim(index) else super().__getitem__(index)


class FewShotClassifier(ClassifierMixin, TransformerMixin, Classifier, BaseEstimator):
    """Classifies images from a few labelled examples.

    Images are paths, PIL images, arrays or samples. `head` and `feature` default to what suits the
    model; `words` and `knowledge` set up the knowledge head; `region` holds for every image that
    has none of its own; `pages` and `window` say how to read images, as for `read_sample`.
    `side_matters`, `accept_shortcut`, `must_not_miss` and `sensitivity` are the user's word on what
    the examples can't settle. Weights load on first use, and clones share them and their encodings.
    """

    _unfitted_error = UnfittedError

    @property
    def classes_(self) -> Classes:
        return Classes(self.fitted.classes)

    def score(
        self, images: Iterable[Source], labels: Iterable[Hashable], sample_weight: Any = None
    ) -> float:
        """Plain accuracy. Unlike `self_check`, it counts examples and their patients too."""
        images, labels = image_list(images), value_list(labels)
        check_lengths(images, labels=labels, sample_weight=sample_weight)
        right = [guess == label for guess, label in zip(self.predict(images), labels, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def transform(self, images: Iterable[Source]) -> np.ndarray:
        """(images, dimensions): unit vectors whose dot product is a neighbour's `similarity`."""
        fitted, images = self.fitted, image_list(images)
        check_lengths(images)
        return fitted.place(self.described(images)).numpy()

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None


def load_classifier(
    path: PathLike, device: str = "auto", *, model: str | Path | None = None
) -> FewShotClassifier:
    """What `save` wrote. `model` says where its checkpoint is now, if that has moved."""
    classifier = FewShotClassifier.load(path, model, device=device)
    _ = classifier.fitted
    return classifier


def open_project(path: PathLike, **options: Any) -> FewShotClassifier:
    """The classifier of a `.fewsight` file, fitted and ready. The file itself is not changed."""
    results = ProjectResults(open_copy(Path(path)), make=FewShotClassifier, **options)
    classifier = results.fit_now().classifier
    for damage in results.project.damage():
        warnings.warn(str(damage), stacklevel=2)
    assert isinstance(classifier, FewShotClassifier)
    return classifier
