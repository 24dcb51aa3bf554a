"""Calibration, abstention, novelty, unequal classes and review."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import answered
from benchmarks.common import Split, cached_classifier, medical, samples, table, with_mean
from core import FewShotClassifier, Prediction

EPISODES = 20


def run(data: Path) -> None:
    splits, classifier = medical(data), cached_classifier()
    everyday = (
        sorted((data / "miniimagenet" / "test").glob("*/*"))[::100]
        + sorted((data / "ecssd" / "images").iterdir())[:40]
    )
    headings = [
        "Set",
        "ECE, 1 shot",
        "ECE, 5",
        "Answered",
        "Error, all",
        "Error, answered",
        "Self-check minus truth",
    ]
    table("Confidence", headings, with_mean(_confidence(classifier, split) for split in splits))
    headings = ["Set", "Ordinary", "Other modalities", "Everyday things"]
    table(
        "Flagged as unlike",
        headings,
        with_mean(_novelty(classifier, s, splits, everyday) for s in splits),
    )
    table(
        "Recall with 2 against 12",
        ["Set", "Class", "With 2", "With 12"],
        (row for s in splits if len(s.pool) == 2 for row in _unequal(classifier, s)),
    )
    table(
        "Review",
        ["Set", "Before", "At random", "Doubtful first"],
        with_mean(_review(classifier, s) for s in splits),
    )


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum((10 * confidence).astype(int), 9)
    return float(np.abs(np.bincount(bins, right - confidence)).sum() / len(right))


def _confidence(classifier: FewShotClassifier, split: Split) -> list[Any]:
    """Pooled over episodes. All but the first figure are at 5 shots."""
    errors = []
    for shots in (1, 5):
        answers: list[Prediction] = []
        checks = []
        for files, labels in split.episodes(shots, EPISODES):
            answers += classifier.fit(samples(files), labels).classify(samples(split.queries))
            checks.append(classifier.self_check().accuracy or 0)
        right = np.array([answer.label for answer in answers]) == split.truth * EPISODES
        errors.append(calibration_error(np.array([answer.confidence for answer in answers]), right))
    kept = answered(answers)
    return [
        split.name,
        *errors,
        kept.mean(),
        1 - right.mean(),
        1 - right[kept].mean(),
        np.mean(checks) - right.mean(),
    ]


def _novelty(
    classifier: FewShotClassifier, split: Split, splits: list[Split], everyday: list[Path]
) -> list[Any]:
    foreign = [file for other in splits if other is not split for file in other.queries[::12]]
    shares = []
    for files, labels in split.episodes(5, EPISODES // 4):
        classifier.fit(samples(files), labels)
        shares.append([
            np.mean([answer.unfamiliar for answer in classifier.classify(samples(images))])
            for images in (split.queries, foreign, everyday)
        ])  # fmt: skip
    return [split.name, *np.mean(shares, 0)]


def _unequal(classifier: FewShotClassifier, split: Split) -> Iterator[list[Any]]:
    rng, truth = random.Random(0), np.array(split.truth)
    recall: dict[tuple[str, bool], list[float]] = {}
    for small in list(split.pool) * EPISODES:
        files = [
            f
            for name, pool in split.pool.items()
            for f in rng.sample(pool, 2 if name == small else 12)
        ]
        guesses = np.array(
            classifier.fit(samples(files), [f.parent.name for f in files]).predict(
                samples(split.queries)
            )
        )
        for name in split.pool:
            recall.setdefault((name, name == small), []).append(
                (guesses[truth == name] == name).mean()
            )
    for name in split.pool:
        yield [split.name, name, np.mean(recall[name, True]), np.mean(recall[name, False])]


def _review(classifier: FewShotClassifier, split: Split) -> list[Any]:
    """From 2 shots, 3 more labels per class, in three rounds, out of the rest of the pool."""
    rng, results = random.Random(0), []

    def learn(files: list[Path]) -> FewShotClassifier:
        return classifier.fit(samples(files), [file.parent.name for file in files])

    for first, _ in split.episodes(2, EPISODES // 4):
        lessons = [first]
        for doubtful_first in (False, True):
            files = list(first)
            for _round in range(3):
                rest = [f for pool in split.pool.values() for f in pool if f not in files]
                rng.shuffle(rest)
                if doubtful_first:
                    answers = dict(zip(rest, learn(files).classify(samples(rest)), strict=True))
                    rest = sorted(
                        answers, key=lambda f: (not answers[f].unfamiliar, answers[f].confidence)
                    )
                files += rest[: len(split.pool)]
            lessons.append(files)
        results.append(
            [split.accuracy(learn(files).predict(samples(split.queries))) for files in lessons]
        )
    return [split.name, *np.mean(results, 0)]
