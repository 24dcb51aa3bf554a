"""A GPU beside the same computer's CPU: whether they agree, and how long each takes."""

import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks import field_sets
from benchmarks.common import Split, medical, samples, seconds, table, unseen_copies, with_mean
from core import FewShotClassifier, ObjectFinder
from core.devices import CPU, choose_device, describe_device
from core.encoders.training_settings import TrainingSettings
from core.training.loop import Observer, train

_EPISODES = 3


def run(data: Path) -> None:
    if choose_device() == CPU:
        print("\nThere is no GPU to measure.")
        return
    devices, splits = (str(choose_device()), "cpu"), medical(data)
    with tempfile.TemporaryDirectory() as scratch:
        own, cpu = (dict(_waits(device, data, Path(scratch))) for device in devices)
        rows = ([what, own[what], cpu[what]] for what in own)
        table("Seconds", ["What", describe_device(devices[0]), "CPU"], rows)
        rate = _training_rate(data, Path(scratch))
        table("Training a ResNet-12", ["Images a second"], [[rate]])
    table(
        "At 5 shots",
        ["Set", "Accuracy, GPU", "CPU", "Same label", "Contradicted, both confident"],
        with_mean(_agreement(devices, split) for split in splits),
    )


def _waits(device: str, data: Path, scratch: Path) -> Iterator[tuple[str, float]]:
    """With the model loaded, and on images that no cache has met."""
    split, classifier = Split.of(data / "medical" / "blood"), FewShotClassifier(device=device)
    files, labels = next(split.episodes(5, 1))
    classifier.fit(unseen_copies(files, scratch), labels).explain(files[0])
    yield "Learn 40 examples", seconds(classifier.fit, unseen_copies(files, scratch), labels)
    for count in (200, 2000):
        queries = unseen_copies((split.queries * 9)[:count], scratch)
        yield f"Classify {count}", seconds(classifier.classify, queries)
    yield "Classify one", median(_each(classifier.classify, split, scratch, lambda file: [file]))
    yield "Heatmaps", median(_each(classifier.heatmaps, split, scratch))
    yield "Heatmaps and foreground", median(_each(classifier.explain, split, scratch))
    fields = field_sets.load(data / "fields" / "malaria", {"*": "cell"})
    taught, others = field_sets.first_boxes(fields, 0)
    finder, marks = ObjectFinder(device=device), list(taught.values())
    yield "Learn five boxes", seconds(finder.fit, [field.pixels for field in taught], marks)
    yield "Find a field's cells", median(seconds(finder.find, f.pixels) for f in others[:3])


def _each(work: Any, split: Split, scratch: Path, given: Any = lambda file: file) -> list[float]:
    return [seconds(work, given(file)) for file in unseen_copies(split.queries[::30], scratch)]


def _training_rate(data: Path, scratch: Path) -> float:
    """At full width on 84 px crops, by the median step."""
    settings = TrainingSettings("residual", "resnet12", epochs=3, per_class=100)
    times: list[float] = []

    def note(stage: str, done: int, total: int) -> None:
        if stage == "Training":
            times.append(time.perf_counter())

    source, out = data / "miniimagenet" / "train", scratch / "trained.safetensors"
    train(source, out, settings, observer=Observer(note))
    return settings.batch_size / median(later - earlier for earlier, later in pairwise(times))


def _agreement(devices: tuple[str, str], split: Split) -> list[Any]:
    rows, queries = [], samples(split.queries)
    for files, labels in split.episodes(5, _EPISODES):
        own, cpu = (
            FewShotClassifier(device=device).fit(samples(files), labels).classify(queries)
            for device in devices
        )
        same = np.array([a.label == b.label for a, b in zip(own, cpu, strict=True)])
        confident = [
            a.outcome == a.label and b.outcome == b.label for a, b in zip(own, cpu, strict=True)
        ]
        accuracies = (split.accuracy([one.label for one in answers]) for answers in (own, cpu))
        rows.append([*accuracies, same.mean(), (~same & confident).mean()])
    return [split.name, *np.mean(rows, 0).tolist()]
