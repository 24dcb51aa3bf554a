"""Accuracy against labels spent: suggested images, random ones, and easyfsl on the random ones."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from benchmarks.cases import SEED, labels_of
from benchmarks.common import RUNS, cached_classifier, medical_folders, samples, table, with_mean
from benchmarks.peer import Peer
from core import FewShotClassifier
from core.surveying.next_labels import has_levelled_off

_PER_CLASS = (2, 5, 10)
_FOLDERS, _RANDOM_DRAWS, _FIRST = 4, 3, 6  # sets of two or three classes get twice the folders
_WAYS = ("Suggested", "Random", "easyfsl")

Measured = dict[str, list[float]]


def run(data: Path) -> None:
    every: Measured = defaultdict(list)
    columns = [f"{way}, {count}" for count in _PER_CLASS for way in _WAYS]
    for uneven in (False, True):
        rows = []
        for folder in medical_folders(data):
            found: Measured = defaultdict(list)
            for inside, outside, rng in _folders(folder, uneven):
                _measure(inside, outside, rng, _embedded(folder), found)
            rows.append([folder.name, *(np.mean(found[column]) for column in columns)])
            for name, values in found.items():
                every[name] += values
        title = f"{'Uneven' if uneven else 'Even'} folders, by labels per class"
        table(title, ["Set", *columns], with_mean(rows))
    others = [[k, np.mean(v), len(v)] for k, v in sorted(every.items()) if k not in columns]
    table("The self-check of suggested labels, and when to stop", ["What", "Mean", "Of"], others)


def _folders(source: Path, uneven: bool) -> Iterator[tuple[list[Path], list[Path], random.Random]]:
    """Two thirds of each class, falling tenfold if uneven; and the images outside that."""
    classes = [sorted(folder.iterdir()) for folder in sorted(source.iterdir())]
    for number in range(_FOLDERS * (1 + (len(classes) < 4))):
        rng, inside, outside = random.Random(f"{SEED} {number} {uneven}"), [], []
        shares = np.geomspace(1, 0.1 if uneven else 1, len(classes)).tolist()
        for files, share in zip(rng.sample(classes, len(classes)), shares, strict=True):
            files, most = rng.sample(files, len(files)), min(100, 2 * len(files) // 3)
            inside += files[: max(2, round(share * most))]
            outside += files[most:][:50]
        yield rng.sample(inside, len(inside)), outside, rng


def _measure(
    inside: list[Path],
    outside: list[Path],
    rng: random.Random,
    embed: Callable[[Sequence[Path]], torch.Tensor],
    found: Measured,
) -> None:
    classes, classifier, chosen = len(set(labels_of(outside))), cached_classifier(), list[Path]()
    for per_class in _PER_CLASS:
        budget = min(per_class * classes, len(inside) - 1)
        while len(chosen) < budget:
            count = min(budget - len(chosen), max(2, classes // 2) if chosen else _FIRST)
            chosen += [inside[row] for row in classifier.suggest(samples(inside), count)]
            classifier.fit(samples(chosen), labels_of(chosen), origins=["blind"] * len(chosen))
        found[f"Suggested, {per_class}"].append(_accuracy(classifier, outside))
        if per_class > _PER_CLASS[0]:
            _judge_self_check(classifier, inside, outside, per_class, found)
        for _ in range(_RANDOM_DRAWS):
            drawn = rng.sample(inside, budget)
            own = cached_classifier().fit(samples(drawn), labels_of(drawn))
            found[f"Random, {per_class}"].append(_accuracy(own, outside))
            guesses = _peer().predict(embed(drawn), labels_of(drawn), embed(outside))
            found[f"easyfsl, {per_class}"].append(_balanced(guesses, outside))
    verdict = "levelled off" if found["Said to have levelled off at 5"][-1] else "still helping"
    gain = found["Suggested, 10"][-1] - found["Suggested, 5"][-1]
    found[f"Gain from 5 to 10, when {verdict}"].append(gain)


def _judge_self_check(
    classifier: FewShotClassifier, inside: list[Path], outside: list[Path], at: int, found: Measured
) -> None:
    check, fitted = classifier.self_check(), classifier.fitted
    rest = classifier.described(samples(inside))
    learner = classifier.learner(fitted.parts)
    levelled = has_levelled_off(fitted, classifier.examples, learner, rest)
    found[f"Said to have levelled off at {at}"].append(levelled)
    survey = classifier.survey(samples(inside))
    found["Own folder taken for another source"].append(survey.other_source)
    calls = zip(inside, survey.predictions, strict=True)
    if len(set(labels_of(left := [f for f, a in calls if not a.is_example]))) == len(
        fitted.classes
    ):
        gap = _accuracy(classifier, left) - _accuracy(classifier, outside)
        found[f"A test on the folder's rest less the truth, at {at}"].append(gap)
    if check.accuracy is None or check.interval is None:
        return
    tested = {row.label for row in check.per_class if row.tested}
    truth = _accuracy(classifier, [file for file in outside if file.parent.name in tested])
    found[f"Held-out accuracy less the truth, at {at}"].append((check.scored or 0) - truth)
    found[f"Stated accuracy less the truth, at {at}"].append(check.accuracy - truth)
    found["Intervals that hold"].append(check.interval[0] <= truth <= check.interval[1])


def _accuracy(classifier: FewShotClassifier, files: list[Path]) -> float:
    return _balanced(classifier.predict(samples(files)), files)


def _balanced(guesses: Sequence[object], files: list[Path]) -> float:
    truth = np.array(labels_of(files))
    return float(np.mean([(np.array(guesses) == truth)[truth == c].mean() for c in set(truth)]))


_peer = cache(Peer)


@cache
def _embedded(folder: Path) -> Callable[[Sequence[Path]], torch.Tensor]:
    files, kept = sorted(folder.glob("*/*")), RUNS / f"easyfsl-{folder.name}.pt"
    if not kept.exists():
        torch.save(_peer().embed(files), kept)
    rows = dict(zip(files, torch.load(kept), strict=True))
    return lambda wanted: torch.stack([rows[file] for file in wanted])
