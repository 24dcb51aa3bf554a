"""What each paper's idea adds, on the user's own examples."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.special import bdtr

from core.assess.self_check import SelfCheck
from core.classifier import Classifier
from core.encoders.base import Idea
from core.explain.layer_study import held_out_check
from core.labelled import LabelledSet

_BY_LUCK = 0.05


def checks_by_idea(classifier: Classifier) -> Iterator[tuple[Idea, SelfCheck]]:
    """Each with the ideas before it, under the classifier's own head, views and folds."""
    encoder, examples, own = classifier.encoder, classifier.examples, classifier.fitted.check
    described = classifier.described(examples.samples, len(examples.support.turned))
    labels = [examples.classes[column] for column in examples.support.labels.tolist()]
    parts: list[str] = []
    for idea, added in encoder.ideas.items():
        parts += added
        if set(parts) == set(examples.parts.names):
            yield idea, own
        elif added:
            some = LabelledSet.of(encoder, "+".join(parts), described, labels)
            rows = torch.arange(len(labels))
            yield idea, held_out_check(classifier.learner(some.parts), some.support, own, rows)


def clearly_differ(first: SelfCheck, last: SelfCheck) -> bool:
    """A two-sided sign test over the cases. Two checks of the same examples can differ beyond luck
    though their intervals overlap. It must point the way that their accuracies do."""
    both = first.tested & last.tested
    before, after = (c.probabilities[both].argmax(1) == c.labels[both] for c in (first, last))
    gains = np.bincount(first.cases[both], after.astype(float) - before)
    gains *= np.sign((last.accuracy or 0) - (first.accuracy or 0))
    agreeing, against = int((gains > 0).sum()), int((gains < 0).sum())
    return agreeing > 0 and bool(2 * bdtr(against, agreeing + against, 0.5) < _BY_LUCK)
