"""What each paper's idea adds, on the user's own examples."""

from collections.abc import Iterator

import torch

from core.assess.self_check import SelfCheck
from core.classifier import Classifier
from core.encoders.base import Idea
from core.explain.layer_study import held_out_check
from core.labelled import LabelledSet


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
