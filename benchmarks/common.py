"""Splits, episodes and tables that the benchmarks share."""

import random
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from core import FewShotClassifier, Sample, read_sample
from core.collections.collection import at_most, open_collection
from core.labelled import LabelledSet
from core.projects.descriptors import DescriptorFile

RUNS = Path("runs")  # not tracked: cached descriptors, and the checkpoints of train.sh
_POOL, _QUERIES = 20, 240


@dataclass(frozen=True)
class Split:
    """A pool per class to draw examples from, and queries that share no file with it."""

    name: str
    pool: dict[str, list[Path]]
    queries: list[Path]
    truth: list[str]

    @classmethod
    def of(cls, folder: Path) -> Split:
        classes = {path.name: sorted(path.iterdir()) for path in sorted(folder.iterdir())}
        for files in classes.values():
            random.Random(0).shuffle(files)
        queries = [
            f for files in classes.values() for f in files[_POOL:][: _QUERIES // len(classes)]
        ]
        pool = {name: files[:_POOL] for name, files in classes.items()}
        return cls(folder.name, pool, queries, [file.parent.name for file in queries])

    @property
    def files(self) -> list[Path]:
        return [*(file for pool in self.pool.values() for file in pool), *self.queries]

    def episodes(self, shots: int, count: int) -> Iterator[tuple[list[Path], list[str]]]:
        rng = random.Random(shots)
        for _ in range(count):
            files = [f for candidates in self.pool.values() for f in rng.sample(candidates, shots)]
            yield files, [file.parent.name for file in files]

    def accuracy(self, guesses: Sequence[Hashable]) -> float:
        """With every class counting equally."""
        right, truth = np.array(guesses) == self.truth, np.array(self.truth)
        return float(np.mean([right[truth == name].mean() for name in self.pool]))


def medical(data: Path) -> list[Split]:
    return [Split.of(folder) for folder in medical_folders(data)]


def medical_folders(data: Path) -> list[Path]:
    return [*sorted((data / "medical").iterdir()), *sorted((data / "medical-2").iterdir())]


@cache
def store() -> DescriptorFile:
    RUNS.mkdir(exist_ok=True)
    return DescriptorFile(RUNS / "descriptors.sqlite")


def cached_classifier(model: str | Path = "default", **options: Any) -> FewShotClassifier:
    """For accuracy, never for timing: its descriptors are kept between runs."""
    return FewShotClassifier(model, store=store(), **options)


_sample = cache(read_sample)


def samples(files: Iterable[Path]) -> list[Sample]:
    return [_sample(file) for file in files]


def unseen_copies(files: Iterable[Path], folder: Path) -> list[Path]:
    """Each image with a corner repainted at random, so that no cache has met it."""
    folder.mkdir(parents=True, exist_ok=True)
    copies = []
    for file in files:
        with Image.open(file) as image:
            copy = image.convert("RGB")
            copy.paste(tuple(random.randbytes(3)), (0, 0, 8, 8))
            copies.append(folder / f"{random.getrandbits(64)}{file.suffix}")
            copy.save(copies[-1], image.format, quality=90)
    return copies


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def table(title: str, headings: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    def line(cells: Sequence[object]) -> None:
        print(
            "|",
            " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells),
            "|",
            flush=True,
        )

    print(f"\n## {title}\n")
    line(headings)
    line(["---"] * len(headings))
    for row in rows:
        line(row)


def with_mean(rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    """The rows, each a name and numbers, and then their mean."""
    seen = []
    for row in rows:
        seen.append(row[1:])
        yield row
    yield ["mean", *np.mean(seen, 0).tolist()]


def encoded(model: str | Path, source: Path, per_class: int = 0) -> Callable[[str], LabelledSet]:
    """A collection, encoded once; gives it with any choice of feature."""
    with open_collection(source) as collection:
        entries = at_most(collection.entries, per_class)
        described, labels = cached_classifier(model).described(entries), [e.label for e in entries]
    return lambda feature: FewShotClassifier(model, feature=feature).labelled(described, labels)
