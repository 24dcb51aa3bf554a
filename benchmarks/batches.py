"""What a batch shows: another source, and a class that nobody taught. Cases are kept apart."""

import random
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import (
    Apart,
    answered,
    balanced,
    labels_of,
    right,
    sets_apart,
    taught,
    with_cases,
)
from benchmarks.changes import scanner
from benchmarks.common import cached_classifier, samples, table, with_mean

DRAWS = 16
_FOUR = ("eosinophil", "lymphocyte", "monocyte", "neutrophil")
_SIZES = (25, 10, 1)


def run(data: Path) -> None:
    sets = sets_apart(data)
    table(
        "Batches from the examples' own source",
        ["Set", "Flagged", "Without ids", "Of 10", "Answered alone", "In batch", "Group shown"],
        with_mean(map(_same_source, sets)),
    )
    headings = [f"{what}, {n}" for n in _SIZES for what in ("Flagged", "Confident and wrong")]
    blood = next(s for s in sets if s.name == "blood")
    four = Apart("blood", {c: blood.pool[c] for c in _FOUR}, blood.queries)
    sources = {
        folder.name: [f for f in sorted(folder.glob("*/*")) if f.parent.name in _FOUR]
        for folder in sorted((data / "white-cells").iterdir())
    }
    rows = [[name, *_other_source(four, files)] for name, files in sources.items()]
    simulated = [_other_source(s, s.batch(60, random.Random(0)), scanner) for s in sets]
    rows.append(["a simulated scanner", *np.mean(simulated, 0)])
    table("Another source, by the batch's size", ["Source", *headings], rows)
    table(
        "Adapting",
        [
            "Source",
            "Before",
            "Two per class",
            "Still flagged",
            "Confident and wrong",
            "12 suggested",
            "12 more",
        ],
        ([name, *_adapted(four, files)] for name, files in sources.items()),
    )
    table(
        "An untaught class",
        ["Set", "Confident alone", "In batch", "Taught answered alone", "In batch", "Group shown"],
        with_mean(_untaught(s) for s in sets if len(s.pool) > 2),
    )
    table(
        "One class: like these",
        ["Set", "Its own", "Other classes", "Its own unlike", "Other modalities unlike"],
        with_mean(_one_class(s, sets) for s in sets),
    )


def _same_source(split: Apart) -> list[Any]:
    results = []
    for files, rng in split.draws(5, DRAWS):
        classifier = taught(files)
        without_ids = cached_classifier().fit(samples(files), labels_of(files))
        for size, uneven in ((25, False), (25, True), (120, False), (120, True)):
            batch = split.batch(size, rng, uneven)
            survey = classifier.survey(with_cases(batch))
            results.append([
                survey.other_source,
                without_ids.survey(samples(batch)).other_source,
                classifier.survey(with_cases(rng.sample(batch, 10))).other_source,
                answered(classifier.stream(with_cases(batch))).mean(),
                answered(survey.predictions).mean(),
                bool(survey.untaught),
            ])  # fmt: skip
    return [split.name, *np.mean(results, 0)]


def _other_source(split: Apart, others: list[Path], change: Any = None) -> list[float]:
    results = []
    for files, rng in split.draws(5, DRAWS):
        classifier, row = taught(files), list[float]()
        for size in _SIZES:
            drawn = rng.sample(others, 25 if size == 25 else 20)
            batches = [drawn[start : start + size] for start in range(0, len(drawn), size)]
            surveys = [classifier.survey(with_cases(batch, change)) for batch in batches]
            answers = [answer for survey in surveys for answer in survey.predictions]
            row.append(float(np.mean([survey.other_source for survey in surveys])))
            row.append((answered(answers) & ~right(answers, drawn)).mean())
        results.append(row)
    return np.mean(results, 0).tolist()


def _adapted(split: Apart, others: list[Path]) -> list[float]:
    results = []
    for files, rng in split.draws(5, 2 * DRAWS):
        before = taught(files).survey(samples(others))
        drawn = [f for c in _FOUR for f in rng.sample([f for f in others if f.parent.name == c], 2)]
        rest = [file for file in others if file not in drawn]
        after = taught(files + drawn).survey(samples(rest))
        row = [balanced(before.predictions, others), balanced(after.predictions, rest)]
        row += [
            after.other_source,
            (answered(after.predictions) & ~right(after.predictions, rest)).mean(),
        ]
        survey, rest = before, others
        for _round in range(2):
            files = files + [rest[index] for index in survey.to_label]
            rest = [file for file in rest if file not in files]
            survey = taught(files).survey(samples(rest))
            row.append(balanced(survey.predictions, rest))
        results.append(row)
    return np.mean(results, 0).tolist()


def _untaught(split: Apart) -> list[Any]:
    """10 to 30 of it, among about 100."""
    results, names = [], list(split.pool)
    for number, (files, rng) in enumerate(split.draws(5, 2 * DRAWS)):
        name = names[number % len(names)]
        classifier = taught([file for file in files if file.parent.name != name])
        new = rng.sample(split.queries[name], min(rng.randint(10, 30), len(split.queries[name])))
        batch = with_cases(new + [f for f in split.batch(120, rng) if f.parent.name != name])
        survey, count = classifier.survey(batch), len(new)
        alone, together = answered(classifier.stream(batch)), answered(survey.predictions)
        shown = any(np.mean(np.array(group) < count) > 0.5 for group in survey.untaught)
        sides = (slice(count), slice(count, None))
        results.append([*(a[side].mean() for side in sides for a in (alone, together)), shown])
    return [split.name, *np.mean(results, 0)]


def _one_class(split: Apart, sets: list[Apart]) -> list[Any]:
    results, names = [], list(split.pool)
    foreign = [f for other in sets if other is not split for f in other.batch(4, random.Random(0))]
    for number, (files, rng) in enumerate(split.draws(5, DRAWS)):
        name = names[number % len(names)]
        classifier = taught([file for file in files if file.parent.name == name])
        rest = [file for file in split.batch(60, rng) if file.parent.name != name]
        own, others, strange = map(
            classifier.classify, map(samples, (split.queries[name], rest, foreign))
        )
        results.append([
            answered(own).mean(),
            answered(others).mean(),
            *(np.mean([answer.unfamiliar for answer in answers]) for answers in (own, strange)),
        ])  # fmt: skip
    return [split.name, *np.mean(results, 0)]
