"""Accuracy beside easyfsl, on the same episodes."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.common import Split, cached_classifier, medical, samples, store, table, with_mean
from benchmarks.peer import Peer
from core import FewShotClassifier
from core.classifier import views_for
from core.fitted import originals

SHOTS, EPISODES = (1, 5), 30
MODELS = ("default", "thorough")


def run(data: Path) -> None:
    peer = Peer()
    headings = [f"{name}, {shots}" for shots in SHOTS for name in ("easyfsl", *MODELS)]
    rows = with_mean([split.name, *_row(peer, split)] for split in medical(data))
    table("Balanced accuracy by model and shots", ["Set", *headings], rows)
    table(
        "The same label from int8 and float32",
        ["Set", "All", "Or unsure"],
        with_mean(map(_agreement, medical(data))),
    )


def _row(peer: Peer, split: Split) -> Iterator[float]:
    queries = _peer_features(peer, split.queries)
    for shots in SHOTS:
        episodes = list(split.episodes(shots, EPISODES))
        guesses = (peer.predict(_peer_features(peer, f), labels, queries) for f, labels in episodes)
        yield float(np.mean([split.accuracy(guess) for guess in guesses]))
        for model in map(cached_classifier, MODELS):
            asked = originals(model.described(samples(split.queries)))
            guessed = (_predict(model, files, labels, asked) for files, labels in episodes)
            yield float(np.mean([split.accuracy(guess) for guess in guessed]))


def _predict(
    model: FewShotClassifier, files: list[Path], labels: list[str], queries: torch.Tensor
) -> list[Hashable]:
    """As `fit` and `predict` would, without the self-check, which changes no label."""
    examples = model.labelled(model.described(samples(files), views_for(len(files))), labels)
    scores = model.learner(examples.parts).fit(examples.support)(examples.parts(queries))
    return [examples.classes[column] for column in scores.argmax(1)]


def _peer_features(peer: Peer, files: list[Path]) -> torch.Tensor:
    keys = [f"{sample.content_id} peer" for sample in samples(files)]
    if missing := {
        k: f for k, f in zip(keys, files, strict=True) if store().get_descriptor(k) is None
    }:
        store().put_descriptors(
            dict(zip(missing, peer.embed(list(missing.values())).numpy(), strict=True))
        )
    return torch.from_numpy(np.array([store().get_descriptor(key) for key in keys]))


@torch.no_grad()
def _agreement(split: Split) -> list[Any]:
    """One 5-shot classifier, and every third query through both of the backbone's paths."""
    files, labels = next(split.episodes(5, 1))
    classifier, queries = cached_classifier().fit(files, labels), samples(split.queries[::3])
    exact = torch.stack([classifier.encoder.trace(sample).descriptor for sample in queries])
    columns, answers = (
        classifier.fitted.logits(exact).argmax(1).tolist(),
        classifier.classify(queries),
    )
    same = np.array(
        [classifier.classes_[c] == a.label for c, a in zip(columns, answers, strict=True)]
    )
    return [split.name, float(same.mean()), float((same | [a.unsure for a in answers]).mean())]
