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
    # First, since a child inherits the peak memory of its parent.
    rows = (_command(images, count) for count in (1000, 10_000))
    table("fewsight classify", ["Files", "Seconds", "Peak GB"], rows)
    table("2,000 episodes", ["Ways", "Shots", "Views", "Seconds"], _episodes(data))
    table("Fits, from cached descriptors", ["What", "Figure"], _fits(data, images))


def _episodes(data: Path) -> Iterator[list[Any]]:
    classifier, splits = cached_classifier(), medical(data)
    for split, ways in ((splits[-1], 2), (splits[0], 5)):
        files = [file for pool in split.pool.values() for file in pool]
        teaching = classifier.teaching(
            classifier.described(samples(files), 9), [f.parent.name for f in files]
        )
        head = classifier.new_head(teaching)
        for shots, views in ((1, 9), (5, 9), (5, 1)):
            examples = teaching.examples.first_views(views)
            yield [ways, shots, views, seconds(episode_accuracy, examples, head, shots, ways, 2000)]


def _fits(data: Path, images: list[Path]) -> Iterator[list[Any]]:
    """Real images, with arbitrary labels."""
    files = [file for split in medical(data) for file in split.files]
    classifier = cached_classifier()
    many = [item.sample for item in classifier.described([*files, *images][:5000])]
    classifier.described(many[:200], 3)
    for count in (200, 2000):
        labels = [n % 8 for n in range(count)]
        yield [
            f"Fit and self-check, {count} examples, seconds",
            seconds(lambda y: classifier.fit(many[: len(y)], y).self_check(), labels),
        ]
    for head in ("ridge", "knowledge"):
        yield [
            f"Fit and self-check, 1,000 classes of 5, {head}, seconds",
            seconds(cached_classifier(head=head).fit, many, [n // 5 for n in range(5000)]),
        ]
    yield ["Peak GB so far", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6]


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
