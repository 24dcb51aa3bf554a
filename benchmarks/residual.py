"""Zou et al.'s tables. The ablations come from train.sh."""

import csv
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import (
    RUNS,
    Split,
    cached_classifier,
    encoded,
    medical_folders,
    samples,
    table,
)
from core.assess.episodes import Estimate, draw_episodes, episode_accuracy
from core.assets import CHECKPOINTS
from core.data.entry import Entry
from core.encoders.domain import DISTANT_FROM
from core.stages.heads.prototypes import PrototypeHead
from core.stages.learner import Learner

_STEPS = ("short-cosine", "short-abs", "short-recon", "short-mid")
_PROTOTYPES = Learner(PrototypeHead())
_encoded = cache(encoded)


def run(data: Path) -> None:
    malaria, mini = data / "medical" / "malaria", data / "miniimagenet" / "test"
    full, short = ["cosine", "residual"], [name for name in _STEPS if _model(name)]
    features = ("block4", "block3", "block2", "distant")
    for shots in (1, 5):
        rows = (
            [name, *(_accuracy(name, malaria, f, shots) for f in features)] for name in full + short
        )
        table(f"Tables 3 and 8: malaria, {shots} shots", ["Run", *features], rows)
    table(
        "Malaria without the images used for settings",
        ["Run", "1 shot", "5 shots"],
        (_confirmation(n, malaria) for n in full),
    )
    for title, source, names in (
        ("Table 4: CUB", data / "cub", full),
        ("Tables 6 and 9: miniImageNet", mini, full + short),
    ):
        rows = (
            [n, *(_accuracy(n, source, f, k) for f in ("near", "block4") for k in (1, 5))]
            for n in names
        )
        table(title, ["Run", "near, 1", "near, 5", "block4, 1", "block4, 5"], rows)
    splits = filter(
        _model, ("short-abs", "short-splits1", "short-recon", "short-splits16", "short-splits64")
    )
    table(
        "Table 10",
        ["Run", "1 shot", "Reconstruction loss"],
        ([n, _accuracy(n, mini, "near", 1), _last(n)["recon"]] for n in splits),
    )
    sources = [mini, data / "cub", *medical_folders(data), data / "lung-ultrasound"]
    table(
        "Domain distance from ten examples",
        ["Set", "5th percentile", "Median", "95th", "Called distant"],
        map(_distances, sources),
    )
    table("Lung ultrasound clips, patients apart", ["Model", "1 shot", "3 shots"], _clips(data))


def _model(name: str) -> Path | None:
    paths = (folder / f"{name}.safetensors" for folder in (CHECKPOINTS, RUNS))
    return next(filter(Path.exists, paths), None)


def _last(name: str) -> dict[str, float]:
    return dict(json.loads((RUNS / f"{name}.log.jsonl").read_text().splitlines()[-1]))


def _accuracy(name: str, source: Path, feature: str, shots: int) -> Estimate:
    per_class = 250 if source.name == "malaria" else 60
    examples = _encoded(_model(name), source, per_class)(feature).support
    return episode_accuracy(examples, _PROTOTYPES, shots, min(5, len(examples.names)), 1000)


def _confirmation(name: str, source: Path) -> list[Any]:
    files = Split.of(source).files
    classifier = cached_classifier(_model(name) or name, feature="distant")
    examples = classifier.labelled(
        classifier.described(samples(files)), [f.parent.name for f in files]
    ).support
    return [
        name,
        *(episode_accuracy(examples, _PROTOTYPES, shots, 2, 2000) for shots in (1, 5)),
    ]


def _distances(source: Path) -> list[Any]:
    encoder = cached_classifier("residual").encoder
    examples = _encoded("residual", source, 60)("+".join(encoder.widths)).support
    found = (
        encoder.domain_distance(e.support.originals) for e in draw_episodes(examples, 5, 2, 200)
    )
    values = np.array([distance.value for distance in found if distance])
    return [source.name, *np.quantile(values, [0.05, 0.5, 0.95]), (values >= DISTANT_FROM).mean()]


def _clips(data: Path) -> Iterator[list[Any]]:
    rows = list(
        csv.DictReader((data / "lung-ultrasound-clips.csv").read_text("utf-8").splitlines())
    )
    clips = [
        Entry(
            r["file"], data / "lung-ultrasound" / r["class"] / r["file"], r["class"], r["patient"]
        )
        for r in rows
    ]
    for classifier in map(cached_classifier, ("residual", "three-stream", "default")):
        labelled = classifier.labelled(
            classifier.described(clips, len(classifier.encoder.views)),
            [clip.label for clip in clips],
        )
        learner = classifier.learner(labelled.parts)
        yield [
            classifier.model,
            *(episode_accuracy(labelled.support, learner, k, episodes=100) for k in (1, 3)),
        ]
