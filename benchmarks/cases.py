"""Sets whose examples and queries come from different patients."""

import os
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import cached_classifier, medical_folders, samples
from core import FewShotClassifier, Prediction, Sample, read_sample
from core.identity.case_ids import case_ids

SEED = int(os.environ.get("SEED", 0))  # settings were chosen with 1
_PATTERNS = {
    "malaria": r"^(C\d+)",
    "colorectal": r"(CRC-Prim-HE-\d\d)",
    "chest-xray": r"^(person\d+|(?:NORMAL2-)?IM-\d+)",
    "knee-xray": r"^(\d{7})",
    "colon": r"^(p\d+)",
}
_POOL, _FEWEST = 12, 8

Change = Callable[[np.ndarray, random.Random], np.ndarray]


def case_of(file: Path) -> str:
    """The file's own name, where its set has no ids."""
    found = re.search(_PATTERNS.get(file.parts[-3], "$^"), file.name)
    return found[1] if found else f"{file.parent.name}/{file.name}"


def labels_of(files: Iterable[Path]) -> list[str]:
    return [file.parent.name for file in files]


def with_cases(files: Sequence[Path], change: Change | None = None) -> list[Sample]:
    return [replace(_changed(file, change), case_ids=case_ids(case_of(file))) for file in files]


@cache
def _changed(file: Path, change: Change | None) -> Sample:
    [sample] = samples([file])
    if change is None:
        return sample
    return read_sample(change(sample.frames[0], random.Random(f"{SEED} {file.name}")))


@dataclass(frozen=True)
class Apart:
    """A class is left out if too few cases hold it to stand on both sides."""

    name: str
    pool: dict[str, list[Path]]
    queries: dict[str, list[Path]]

    @classmethod
    def of(cls, folder: Path, split: int = 0) -> Apart:
        rng, files = random.Random(SEED + 10 * split), sorted(folder.glob("*/*"))
        rng.shuffle(files)
        cases = sorted(set(map(case_of, files)))

        def attempt() -> Apart:
            teaching = set(rng.sample(cases, round(0.4 * len(cases))))
            sides = [[f for f in files if (case_of(f) in teaching) == side] for side in (1, 0)]
            counts = Counter(labels_of(sides[0])) & Counter(labels_of(sides[1]))
            pool, queries = (
                {c: [f for f in side if f.parent.name == c] for c in sorted(counts)}
                for side in sides
            )
            kept = [c for c in pool if counts[c] >= _FEWEST]
            return cls(
                folder.name, {c: pool[c][:_POOL] for c in kept}, {c: queries[c][:100] for c in kept}
            )

        return max((attempt() for _ in range(30)), key=lambda split: len(split.pool))

    def draws(self, shots: int, count: int) -> Iterator[tuple[list[Path], random.Random]]:
        rng = random.Random(f"{SEED} {shots}")
        for _ in range(count):
            yield [file for pool in self.pool.values() for file in rng.sample(pool, shots)], rng

    def batch(self, size: int, rng: random.Random, uneven: bool = False) -> list[Path]:
        """Uneven classes fall tenfold from the commonest to the rarest."""
        names = rng.sample(list(self.queries), len(self.queries))
        shares = np.geomspace(1, 0.1 if uneven else 1, len(names))
        counts = Counter(rng.choices(names, shares.tolist(), k=size))
        return [
            file
            for name, count in counts.items()
            for file in rng.sample(self.queries[name], min(count, len(self.queries[name])))
        ]


def sets_apart(data: Path, split: int = 0) -> list[Apart]:
    return [Apart.of(folder, split) for folder in medical_folders(data)]


def taught(files: Sequence[Path], **options: Any) -> FewShotClassifier:
    return cached_classifier(**options).fit(with_cases(files), labels_of(files))


def answered(answers: Iterable[Any]) -> np.ndarray:
    return np.array([not (answer.unsure or answer.unfamiliar) for answer in answers])


def right(answers: Iterable[Any], files: Iterable[Path]) -> np.ndarray:
    return np.array([answer.label for answer in answers]) == np.array(labels_of(files))


def balanced(answers: Sequence[Prediction], files: Sequence[Path]) -> float:
    hits, labels = right(answers, files), np.array(labels_of(files))
    return float(np.mean([hits[labels == label].mean() for label in set(labels)]))
