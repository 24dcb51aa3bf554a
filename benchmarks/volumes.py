"""Volumes judged slice by slice: how often a finding is missed, and a clear stack called clear."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import cached_classifier, table, with_mean
from benchmarks.volume_stacks import DEPTH, Material, scans, stills, with_lesion
from core import Prediction, read_sample
from core.volumes.rule import volume_prediction

_EPISODES, _STACKS = 6, 50
_HEADINGS = ("Slices right", "Clear: called clear", "Clear: called a finding",
             "Finding: called so", "Finding: called clear")  # fmt: skip


def run(data: Path) -> None:
    sets = list(stills(data))
    for clear in ("normal", "A"):
        tables = defaultdict(list)
        for material in sets:
            for title, rates in _stacks(material, clear):
                tables[title].append([material.name, *rates])
        for title, rows in tables.items():
            table(f"{title}, the clear class named {clear}", ["Set", *_HEADINGS], with_mean(rows))
    table("Planted lesions", ["Scan", *_HEADINGS], (_planted(*scan) for scan in scans(data)))


def _stacks(material: Material, clear: str) -> Iterator[tuple[str, list[float]]]:
    """Thirty clear slices, and the same with three adjacent ones replaced by a finding."""
    names = [clear, "B", "C"]
    for shots in (5, 10):
        rng, counts = random.Random(shots), defaultdict[str, _Counts](_Counts)
        for _ in range(_EPISODES):
            examples = [picture for pool in material.pools for picture in rng.sample(pool, shots)]
            labels = [name for name in names[: len(material.pools)] for _ in range(shots)]
            classifier = cached_classifier().fit(examples, labels)
            check, apart = classifier.self_check(), classifier.classify(material.clear)
            drifting = list(map(classifier.classify, material.drifting))
            fading = classifier.classify(material.dissolving)
            findings = [(c, classifier.classify(views)) for c, views in material.findings]
            for _ in range(_STACKS):
                start, (column, views) = rng.randrange(len(fading) - DEPTH), rng.choice(findings)
                alike = [own[0] for other, own in findings if other == column]
                for kind, stack, finding in (
                    ("independent", rng.sample(apart, DEPTH), rng.sample(alike, 3)),
                    ("drifting", rng.choice(drifting), views),
                    ("dissolving", fading[start : start + DEPTH], views),
                ):
                    at = rng.randrange(DEPTH - 2)
                    for found, slices in enumerate([stack, stack[:at] + finding + stack[at + 3 :]]):
                        answer = volume_prediction(slices, [False] * DEPTH, check)
                        counts[kind].add(answer, clear, range(at, at + 3 * found))
        for kind, own in counts.items():
            yield f"{shots} shots, {kind} slices", own.rates()


def _planted(name: str, slices: Sequence[np.ndarray]) -> list[object]:
    """Taught some slices with and without a lesion; asked about the others, as one stack."""
    counts, depth = _Counts(), len(slices)
    middle = range(depth // 4, depth - depth // 4) if depth > DEPTH else range(depth)
    for first, swapped in product((0, 1), repeat=2):
        taught = middle[first::2]
        labels = [("normal", "lesion")[(row + swapped) % 2] for row in range(len(taught))]
        examples = [
            with_lesion(slices[n], n) if label == "lesion" else slices[n]
            for n, label in zip(taught, labels, strict=True)
        ]
        classifier = cached_classifier().fit(examples, labels)
        asked = [n for n in range(depth) if n not in taught]
        places = [at for at in range(len(asked) - 2) if set(asked[at : at + 3]) <= set(middle)]
        for planted in (range(0), *(range(at, at + 3) for at in places[:: 1 + len(places) // 8])):
            stack = [
                with_lesion(slices[n], depth + planted.start) if row in planted else slices[n]
                for row, n in enumerate(asked)
            ]
            volume = read_sample(np.stack(stack), pages="slices")
            counts.add(classifier.classify([volume])[0], "normal", planted)
    return [name, *counts.rates()]


class _Counts:
    """By whether there was a finding, and then by what was said."""

    def __init__(self) -> None:
        self._volumes, self._slices = Counter[tuple[bool, str]](), Counter[tuple[bool, bool]]()

    def add(self, answer: Prediction, clear: Hashable, finding: range) -> None:
        said = "clear" if answer.label == clear else "finding"
        self._volumes[bool(finding), "doubt" if answer.unsure or answer.unfamiliar else said] += 1
        for row, shares in enumerate(answer.slice_probabilities):
            self._slices[row in finding, (shares[clear] < 0.5) == (row in finding)] += 1

    def rates(self) -> list[float]:
        def share(counts: Counter, found: bool, said: object) -> float:
            return counts[found, said] / sum(n for key, n in counts.items() if key[0] == found)

        right = (share(self._slices, False, True) + share(self._slices, True, True)) / 2
        cells = ((False, "clear"), (False, "finding"), (True, "finding"), (True, "clear"))
        return [right, *(share(self._volumes, *cell) for cell in cells)]
