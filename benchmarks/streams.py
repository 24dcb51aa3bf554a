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
from core.heads.base import Examples, Head
from core.heads.knowledge import KnowledgeHead, KnowledgeSettings
from core.heads.prototypes import PrototypeHead
from core.heads.words import WordVectors
from core.teaching import Teaching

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
        [choice, *(_cell(name, load(choice), PrototypeHead(), 600) for name, load in sets.items())]
        for choice in _CHOICES
    )
    table("Streams, with prototypes: 1 shot / 5 shots", ["Streams", *sets], rows)
    whole = {name: load(ALL) for name, load in sets.items()}
    rows = (
        [
            loss,
            *(
                _cell(name, t, _head(t, semantic_weight=a, imbalance_weight=b), 25)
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
        [str(alpha), _cell("miniImageNet", validation, _head(validation, alpha=alpha), 60)]
        for alpha in (0.2, 0.4, 0.5, 0.6, 0.8)
    )
    table("Alpha, on the validation classes", ["Alpha", "1 shot / 5 shots"], rows)


def _head(teaching: Teaching, **settings: float) -> Head:
    return cached_classifier(MODEL, knowledge=KnowledgeSettings(**settings)).new_head(teaching)


def _cell(name: str, teaching: Teaching, head: Head, episodes: int) -> str:
    ways = 5 if name == "miniImageNet" else None
    return " / ".join(
        str(episode_accuracy(teaching.examples, head, k, ways, episodes)) for k in (1, 5)
    )


def _shipped(data: Path) -> str:
    """With the knowledge head and the examples' extra views; no image was used for settings."""
    classifier, files = cached_classifier(MODEL), Split.of(data / "medical" / "malaria").files
    described = classifier.described(files, len(classifier.encoder.views))
    teaching = classifier.teaching(described, [file.parent.name for file in files])
    return _cell("malaria", teaching, classifier.new_head(teaching), 200)


def _large_scale(novel: Teaching) -> Iterator[list[Any]]:
    """The checkpoint's 64 base classes, from its stored features, and the 20 test classes."""
    head = _head(novel)
    assert isinstance(head, KnowledgeHead) and head.stored is not None
    stored = head.stored
    base = Examples(
        stored.descriptors[:, None],
        stored.labels,
        tuple(stored.names),
        torch.arange(len(stored.labels)),
        novel.examples.widths,
    )
    data, is_base = with_base_first(base, novel.examples)
    for loss, (semantic, imbalance) in _LOSSES.items():
        head = _head(novel, semantic_weight=semantic, imbalance_weight=imbalance)
        results = [large_scale_accuracy(data, is_base, head, shots, 3) for shots in _SHOTS]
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
