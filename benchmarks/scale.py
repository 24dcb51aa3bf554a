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

from benchmarks.common import (
    cached_classifier,
    medical,
    samples,
    seconds,
    store,
    table,
    unseen_copies,
)
from core.assess.episodes import episode_accuracy
from core.data.entry import Entry
from core.projects.importing import add_files
from core.projects.results import ProjectResults
from core.projects.store import Project
from tests.serving import APP


def run(data: Path) -> None:
    images = sorted((data / "miniimagenet" / "train").glob("*/*"))
    files = [*(file for split in medical(data) for file in split.files), *images][:5000]
    # First, since a child inherits the peak memory of its parent.
    rows = (_command(images, count) for count in (1000, 10_000))
    table("fewsight classify", ["Files", "Seconds", "Peak GB"], rows)
    table("2,000 episodes", ["Ways", "Shots", "Views", "Seconds"], _episodes(data))
    table("Fits, from cached descriptors", ["What", "Figure"], _fits(files))
    table("Reopen a project", ["Images", "Seconds"], (_reopen(files[-n:]) for n in (1000, 5000)))


def _episodes(data: Path) -> Iterator[list[Any]]:
    classifier, splits = cached_classifier(), medical(data)
    for split, ways in ((next(s for s in splits if s.name == "malaria"), 2), (splits[0], 5)):
        files = [file for pool in split.pool.values() for file in pool]
        labelled = classifier.labelled(
            classifier.described(samples(files), 12), [f.parent.name for f in files]
        )
        learner = classifier.learner(labelled.parts)
        for shots, views in ((1, 12), (5, 12), (5, 1)):
            support = labelled.support.first_views(views)
            yield [
                ways,
                shots,
                views,
                seconds(episode_accuracy, support, learner, shots, ways, 2000),
            ]


def _fits(files: list[Path]) -> Iterator[list[Any]]:
    """Real images, with arbitrary labels."""
    classifier = cached_classifier()
    many = [item.sample for item in classifier.described(files)]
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
    yield ["Peak GB so far", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9]


def _reopen(files: list[Path]) -> list[Any]:
    """From its working folder to every result, with the model loaded."""
    with tempfile.TemporaryDirectory() as scratch:
        project = Project.create(Path(scratch))
        entries = [Entry(file.name, file, str(n % 2)) for n, file in enumerate(files)]
        add_files(project, entries[:10], "example")
        add_files(project, entries[10:], "query")
        wanted = {image.content_id for image in project.contents.images.values()}
        keys = store().keys()
        cached = {key: store().get_descriptor(key) for key in keys if key[:32] in wanted}
        project.descriptors.keep({key: row for key, row in cached.items() if row is not None})
        list(ProjectResults(project).catch_up())
        return [
            len(files),
            seconds(lambda: list(ProjectResults(Project(Path(scratch))).catch_up())),
        ]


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
        return [count, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9]
