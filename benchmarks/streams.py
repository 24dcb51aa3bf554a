"""Wang et al.'s ablations: streams, losses, alpha and the large-scale protocol."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.stats import spearmanr

from benchmarks.common import Split, cached_classifier, encoded, table
from core.assess.episodes import episode_accuracy
from core.assess.large_scale import large_scale_accuracy, with_base_first
from core.encoders.streams_net import STREAMS
from core.labelled import LabelledSet
from core.stages.heads.knowledge import KnowledgeSettings
from core.stages.heads.prototypes import PrototypeHead
from core.stages.heads.words import WordVectors
from core.stages.learner import Learner
from core.stages.support import SupportSet

MODEL, ALL = "three-stream", "+".join(STREAMS)
_CHOICES = (*STREAMS, "original+foreground", "original+background", "foreground+background", ALL)
_LOSSES = {"cross-entropy": (0, 0), "+ semantic": (1, 0), "+ imbalance": (0, 1), "+ both": (1, 1)}
_SHOTS = (1, 2, 5, 10, 20)


def run(data: Path) -> None:
    table("Word vectors", ["Names", "With a vector", "Spearman"], [_words(data)])
    table("As shipped, on malaria", ["1 shot / 5 shots"], [[_shipped(data)]])
    sets = {"miniImageNet": encoded(MODEL, data / "miniimagenet" / "test", 60)}
    sets |= {
        folder.name: encoded(MODEL, folder, 250 if folder.name == "malaria" else 40)
        for folder in sorted((data / "medical").iterdir())
    }
    rows = (
        [
            choice,
            *(
                _cell(name, load(choice), Learner(PrototypeHead()), 600)
                for name, load in sets.items()
            ),
        ]
        for choice in _CHOICES
    )
    table("Streams, with prototypes: 1 shot / 5 shots", ["Streams", *sets], rows)
    whole = {name: load(ALL) for name, load in sets.items()}
    rows = (
        [
            loss,
            *(
                _cell(name, t, _learner(t, semantic_weight=a, imbalance_weight=b), 25)
                for name, t in whole.items()
            ),
        ]
        for loss, (a, b) in _LOSSES.items()
    )
    table("Losses of the knowledge head: 1 shot / 5 shots", ["Loss", *sets], rows)
    table("Large scale, top-5: novel / all", ["Loss", *_SHOTS], _large_scale(whole["miniImageNet"]))
    _alpha(data)


def _alpha(data: Path) -> None:
    validation = encoded(MODEL, data / "miniimagenet" / "val", 50)(ALL)
    rows = (
        [str(alpha), _cell("miniImageNet", validation, _learner(validation, alpha=alpha), 60)]
        for alpha in (0.2, 0.4, 0.5, 0.6, 0.8)
    )
    table("Alpha, on the validation classes", ["Alpha", "1 shot / 5 shots"], rows)


def _learner(labelled: LabelledSet, **settings: float) -> Learner:
    return cached_classifier(MODEL, knowledge=KnowledgeSettings(**settings)).learner(labelled.parts)


def _cell(name: str, labelled: LabelledSet, learner: Learner, episodes: int) -> str:
    ways = 5 if name == "miniImageNet" else None
    return " / ".join(
        str(episode_accuracy(labelled.support, learner, k, ways, episodes)) for k in (1, 5)
    )


def _shipped(data: Path) -> str:
    """With the knowledge head and the examples' extra views; no image was used for settings."""
    classifier, files = cached_classifier(MODEL), Split.of(data / "medical" / "malaria").files
    described = classifier.described(files, len(classifier.encoder.views))
    labelled = classifier.labelled(described, [file.parent.name for file in files])
    return _cell("malaria", labelled, classifier.learner(labelled.parts), 200)


def _large_scale(novel: LabelledSet) -> Iterator[list[Any]]:
    """The checkpoint's 64 base classes, from its stored features, and the 20 test classes."""
    stored = _learner(novel).base
    assert stored is not None
    base = SupportSet(
        stored.descriptors[:, None],
        stored.labels,
        tuple(stored.names),
        torch.arange(len(stored.labels)),
        novel.support.widths,
    )
    data, is_base = with_base_first(base, novel.support)
    for loss, (semantic, imbalance) in _LOSSES.items():
        learner = _learner(novel, semantic_weight=semantic, imbalance_weight=imbalance)
        results = [large_scale_accuracy(data, is_base, learner, shots, 3) for shots in _SHOTS]
        yield [loss, *(f"{result.novel_top5} / {result.all_top5}" for result in results)]


def _words(data: Path) -> list[Any]:
    lines = next((data / "word-vectors").glob("*.txt")).read_text().splitlines()
    rows = [fields for line in lines if len(fields := line.split()) > 2]
    names, reference = [row[0] for row in rows], np.array([row[1:] for row in rows], float)
    reference /= np.linalg.norm(reference, axis=1, keepdims=True)
    ours = WordVectors().similarities(names, names)
    pairs = np.triu(~np.isnan(ours), 1)
    return [
        len(names),
        int((~np.isnan(ours.diagonal())).sum()),
        spearmanr(ours[pairs], (reference @ reference.T)[pairs])[0],
    ]
