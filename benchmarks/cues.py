"""Changes that should not matter, marks that do, and mirrored X-rays. Cases are kept apart."""

import random
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import (
    Apart,
    Change,
    answered,
    balanced,
    labels_of,
    right,
    sets_apart,
    taught,
    with_cases,
)
from benchmarks.changes import CUES, SHIFTS, plain
from benchmarks.common import cached_classifier, table, with_mean
from core import Sample

DRAWS = 12


def run(data: Path) -> None:
    sets = sets_apart(data)
    table(
        "Accuracy on changed queries",
        ["Set", "Unchanged", *(change.__name__ for change in SHIFTS)],
        with_mean(map(_steadiness, sets)),
    )
    table(
        "Shortcuts",
        [
            "Set",
            "Clean",
            *(cue.__name__ for cue in CUES),
            "Confident and wrong, accepted",
            "By default",
            "Asked about side",
        ],
        with_mean(map(_shortcuts, sets)),
    )
    xrays = next(split for split in sets if split.name == "chest-xray")
    table(
        "Mirrored X-rays",
        ["Shots", "Asked", "Accuracy", "Confident and wrong", "Accuracy once told"],
        (_mirrored(xrays, shots) for shots in (5, 8)),
    )


def _steadiness(split: Apart) -> list[Any]:
    queries = [file for own in split.queries.values() for file in own[: 64 // len(split.pool)]]
    results = [
        [balanced(classifier.classify(with_cases(queries, c)), queries) for c in (None, *SHIFTS)]
        for classifier in (taught(files, accept_shortcut=True) for files, _ in split.draws(5, 4))
    ]
    return [split.name, *np.mean(results, 0)]


def _shortcuts(split: Apart) -> list[Any]:
    """Three classes at most. The first is taught with the mark, and the others tested with it."""
    clean = [taught(files).self_check() for files, _ in split.draws(5, 2 * DRAWS)]
    names = list(split.pool)[:3]
    few = Apart(split.name, {name: split.pool[name][:7] for name in names}, split.queries)
    queries = [file for name in names for file in split.queries[name][:8]]

    def marked(files: list[Path], cue: Change, first: bool) -> list[Sample]:
        return [
            with_cases([file], cue if (file.parent.name == names[0]) == first else plain)[0]
            for file in files
        ]

    found, wrong = [], []
    for cue in CUES:
        hits = []
        for files, _ in few.draws(5, DRAWS // 3):
            classifier = cached_classifier().fit(marked(files, cue, True), labels_of(files))
            hits.append(bool(classifier.self_check().shortcut))
            row = []
            for accepted in (True, False):
                classifier.accept_shortcut = accepted
                answers: Any = list(classifier.stream(marked(queries, cue, False)))
                row.append((answered(answers) & ~right(answers, queries)).mean())
            wrong.append(row)
        found.append(np.mean(hits))
    return [
        split.name,
        np.mean([bool(check.shortcut) for check in clean]),
        *found,
        *np.mean(wrong, 0),
        np.mean([bool(check.unclear_sides) for check in clean]),
    ]


def _mirror(picture: np.ndarray, rng: random.Random) -> np.ndarray:
    return np.ascontiguousarray(picture[:, ::-1])


def _mirrored(split: Apart, shots: int) -> list[Any]:
    rng, results = random.Random(shots), []
    pool = [file for own in split.pool.values() for file in own]
    queries = [file for own in split.queries.values() for file in own[:20]]
    batch = with_cases(queries[::2]) + with_cases(queries[1::2], _mirror)
    truth = np.repeat([0, 1], len(batch) // 2)
    for _ in range(3 * DRAWS):
        files = rng.sample(pool, 2 * shots)
        examples = with_cases(files[:shots]) + with_cases(files[shots:], _mirror)
        unasked, told = (
            cached_classifier(side_matters=side).fit(examples, np.repeat([0, 1], shots))
            for side in (None, True)
        )
        hits = np.array(unasked.predict(batch)) == truth
        results.append([
            bool(unasked.self_check().unclear_sides),
            hits.mean(),
            (answered(unasked.classify(batch)) & ~hits).mean(),
            np.mean(np.array(told.predict(batch)) == truth),
        ])  # fmt: skip
    return [shots, *np.mean(results, 0)]
