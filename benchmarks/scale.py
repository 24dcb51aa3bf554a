"""Large jobs in Python and on the command line."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import cached_classifier, medical, samples, seconds, table, unseen_copies
from core.assess.episodes import episode_accuracy
from tests.serving import APP


def run(data: Path) -> None:
    images = sorted((data / "miniimagenet" / "train").glob("*/*"))
    table("From cached descriptors", ["What", "Seconds"], _cached(data, images))
    table(
        "Memory",
        ["Peak GB of the above"],
        [[resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6]],
    )
    table(
        "fewsight classify",
        ["Files", "Seconds", "Peak GB"],
        (_command(images, n) for n in (300, 3000)),
    )


def _command(images: list[Path], count: int) -> list[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        unseen_copies(images[:5], folder / "examples" / "a")
        unseen_copies(images[-5:], folder / "examples" / "b")
        unseen_copies(images[:count], folder / "queries")
        start = time.perf_counter()
        command = [sys.executable, APP, "classify", "examples", "queries", "--out", "out.csv"]
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return [count, time.perf_counter() - start, usage.ru_maxrss / 1e6]


def _cached(data: Path, images: list[Path]) -> Iterator[list[Any]]:
    classifier, splits = cached_classifier(), medical(data)
    for split, ways in ((splits[-1], 2), (splits[0], 5)):
        files = [file for pool in split.pool.values() for file in pool]
        teaching = classifier.teaching(
            classifier.described(samples(files), 9), [f.parent.name for f in files]
        )
        for shots in (1, 5) if ways == 2 else (5,):
            time_taken = seconds(
                episode_accuracy,
                teaching.examples,
                classifier.new_head(teaching),
                shots,
                ways,
                2000,
            )
            yield [f"2,000 episodes, {ways}-way {shots}-shot", time_taken]
    # Real images, with arbitrary labels. The first ones are cached already.
    pools = [file for split in splits for pool in split.pool.values() for file in pool]
    many = samples([*pools, *(file for split in splits for file in split.queries), *images][:5000])
    classifier.described(many)
    for count in (200, 2000):
        labels = [n % 8 for n in range(count)]
        yield [
            f"Fit and self-check, {count} examples",
            seconds(lambda y: classifier.fit(many[: len(y)], y).self_check(), labels),
        ]
    for head in ("ridge", "knowledge"):
        yield [
            f"Fit 1,000 classes of 5, {head}",
            seconds(cached_classifier(head=head).fit, many, [n // 5 for n in range(5000)]),
        ]
