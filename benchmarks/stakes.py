"""The self-check's interval, one-case classes, rare classes and those that must not be missed."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import (
    Apart,
    answered,
    balanced,
    case_of,
    labels_of,
    right,
    sets_apart,
    taught,
    with_cases,
)
from benchmarks.common import cached_classifier, samples, table, with_mean

DRAWS = 24
_SPLITS = 4  # of the cases: one pool's luck is shared by all its draws


def run(data: Path) -> None:
    sets = sets_apart(data)
    table(
        "The self-check, and a class that must not be missed",
        [
            "Set",
            "Interval holds",
            "Self-check minus truth",
            "Caught",
            "Aiming at 95",
            "Others answered",
            "Aiming at 95",
            "Its interval holds",
        ],
        with_mean(map(_promises, zip(*(sets_apart(data, n) for n in range(_SPLITS)), strict=True))),
    )
    table(
        "Each class from one case",
        ["Set", "Ids", "Answered", "Stated confidence", "Right, of those"],
        (row for s in sets if s.name in ("colorectal", "colon") for row in _one_case(s)),
    )
    table(
        "A class at 2 to 3 in 100",
        ["Set", "Confident calls", "Real", "Noted", "Real, where noted", "Said to be"],
        (_rare(s) for s in sets if len(s.pool) == 2),
    )


def _promises(splits: tuple[Apart, ...]) -> list[Any]:
    return [splits[0].name, *np.mean([row for split in splits for row in _kept(split)], 0)]


def _kept(split: Apart) -> list[list[Any]]:
    queries = [file for own in split.queries.values() for file in own]
    results, names, truth = [], list(split.pool), np.array(labels_of(queries))
    for number, (files, _) in enumerate(split.draws(5, DRAWS // 3)):
        classifier, name = taught(files), names[number % len(names)]
        check, own, caught, others = classifier.self_check(), truth == name, [], []
        for wanted in (None, name):
            classifier.must_not_miss = wanted
            answers: Any = list(classifier.stream(with_cases(queries)))
            caught.append((right(answers, queries) | ~answered(answers))[own].mean())
            others.append(answered(answers)[~own].mean())
        accuracy, net = balanced(answers, queries), classifier.fitted.safety_net
        assert net is not None
        low, high = check.interval or (0, 1)
        least, most = net.evidence(check).interval or (0, 1)
        gap = (check.accuracy or accuracy) - accuracy
        results.append([low <= accuracy <= high, gap, *caught, *others, least <= caught[1] <= most])
    return results


def _one_case(split: Apart) -> Iterator[list[Any]]:
    rng, outcomes = random.Random(0), {True: list[Any](), False: list[Any]()}
    queries = [file for own in split.queries.values() for file in own]
    for _ in range(DRAWS):
        files = []
        for pool in split.pool.values():
            counts = Counter(map(case_of, pool))
            case = rng.choice([case for case, count in counts.items() if count >= 3])
            own = [file for file in pool if case_of(file) == case]
            files += rng.sample(own, min(5, len(own)))
        for ids, examples in ((False, samples(files)), (True, with_cases(files))):
            classifier = cached_classifier().fit(examples, labels_of(files))
            answers: Any = list(classifier.stream(samples(queries)))
            confidence = [answer.confidence for answer in answers]
            outcomes[ids] += zip(
                answered(answers), confidence, right(answers, queries), strict=True
            )
    for ids in (False, True):
        kept, confidence, hits = np.array(outcomes[ids]).T
        yield [split.name, ids, kept.mean(), confidence[kept > 0].mean(), hits[kept > 0].mean()]


def _rare(split: Apart) -> list[Any]:
    results, names = [], list(split.pool)
    for number, (files, rng) in enumerate(split.draws(5, 2 * DRAWS)):
        rare, common = names[number % 2], names[1 - number % 2]
        batch = rng.sample(split.queries[rare], 2) + split.queries[common]
        survey = taught(files).survey(with_cases(batch))
        calls = answered(survey.predictions) & [a.label == rare for a in survey.predictions]
        said = survey.rare.get(rare)
        real = calls[:2].sum()
        results.append(
            [
                calls.sum(),
                real,
                calls.sum() * bool(said),
                real * bool(said),
                said.likely_real if said else 0,
            ]
        )
    calls, real, noted, noted_real, estimate = np.sum(results, 0)
    where_noted = [noted_real / noted, estimate / noted] if noted else ["–", "–"]
    return [split.name, calls / len(results), real / calls, noted / calls, *where_noted]
