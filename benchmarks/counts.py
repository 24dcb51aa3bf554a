"""How near the shares come to the truth, before and after a sample is checked."""

import csv
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import SEED, Apart, labels_of, sets_apart, taught
from benchmarks.common import cached_classifier, samples, table
from core import FewShotClassifier, Sample, read_image, read_sample
from core.counting.census import Tally

_SIZE, _CHECKED, _DRAWS = 125, 30, 12
_PREVALENCES = (0.02, 0.1, 0.25, 0.5)
_FOUR = ("eosinophil", "lymphocyte", "monocyte", "neutrophil")
_HEADINGS = ["Batches", "Counting labels", "Unchecked", "Hold", "Checked", "Hold", "Width",
             "Per group", "Hold"]  # fmt: skip


def run(data: Path) -> None:
    sets = sets_apart(data)
    pairs, many = ([s for s in sets if (len(s.pool) == 2) == two] for two in (True, False))
    found = {(s.name, p): list(_pair(s, p)) for s in pairs for p in _PREVALENCES}
    rows = [_row(s.name, [r for p in _PREVALENCES for r in found[s.name, p]]) for s in pairs]
    rows += [_row(f"{p:.0%}", [r for s in pairs for r in found[s.name, p]]) for p in _PREVALENCES]
    table("Two classes: mean error of a share, 30 of 125 checked", _HEADINGS, rows)
    rows = [_row(s.name, list(_many(s))) for s in many]
    blood = next(s for s in sets if s.name == "blood")
    rows += [_row(f.name, list(_foreign(blood, f))) for f in sorted(data.glob("white-cells/*"))]
    table("More classes, and other sources", _HEADINGS, rows)
    large = {
        "20 classes of photos": _photos(data / "miniimagenet" / "test"),
        "Cells cut from smears": _cells(data / "fields" / "malaria"),
    }
    rows = []
    for name, (images, labels, groups) in large.items():
        for checks in (30, 200):
            title = f"{name}: {len(images)}, {checks} checked"
            rows.append(_row(title, list(_large(images, labels, groups, checks))))
    table("Thousands of images", _HEADINGS, rows)


def _row(name: str, results: list[list[float]]) -> list[Any]:
    return [name, *np.mean(results, 0)]


def _pair(split: Apart, prevalence: float) -> Iterator[list[float]]:
    """A class that has too few images for its share makes the batch smaller."""
    for examples, rng in split.draws(5, _DRAWS):
        rare, common = (split.queries[name] for name in rng.sample(list(split.queries), 2))
        size = min(_SIZE, len(rare) / prevalence, len(common) / (1 - prevalence))
        files = rng.sample(rare, max(1, round(prevalence * size)))
        files += rng.sample(common, int((1 - prevalence) * size))
        yield _of_files(taught(examples), files, rng, round(_CHECKED * len(files) / _SIZE))


def _many(split: Apart) -> Iterator[list[float]]:
    for number, (examples, rng) in enumerate(split.draws(5, _DRAWS)):
        yield _of_files(taught(examples), split.batch(_SIZE, rng, number % 2 == 1), rng, _CHECKED)


def _foreign(blood: Apart, folder: Path) -> Iterator[list[float]]:
    files = sorted(folder.glob("*/*"))  # with a few basophils, which are not taught
    for examples, rng in Apart("", {c: blood.pool[c] for c in _FOUR}, {}).draws(5, _DRAWS):
        yield _of_files(taught(examples), rng.sample(files, min(_SIZE, len(files))), rng, _CHECKED)


def _of_files(
    classifier: FewShotClassifier, files: list[Path], rng: random.Random, checks: int
) -> list[float]:
    """They are dealt to four groups, each with a mix of its own."""
    labels = labels_of(files)
    mixes = {label: [rng.expovariate(1) ** 2 for _ in range(4)] for label in sorted(set(labels))}
    groups = [rng.choices(range(4), mixes[label])[0] for label in labels]
    return _measure(classifier, samples(files), labels, groups, checks)


def _large(
    images: list[Sample], labels: list[str], groups: list[Hashable], checks: int
) -> Iterator[list[float]]:
    members = defaultdict(list)
    for row, label in enumerate(labels):
        members[label].append(row)
    for number in range(4):
        rng = random.Random(f"{SEED} {number}")
        own = [row for rows in members.values() for row in rng.sample(rows, 5)]
        rest = sorted(set(range(len(images))) - set(own))
        classifier = cached_classifier().fit([images[r] for r in own], [labels[r] for r in own])
        asked, truth, homes = zip(*((images[r], labels[r], groups[r]) for r in rest), strict=True)
        yield _measure(classifier, asked, truth, homes, checks)


def _photos(folder: Path) -> tuple[list[Sample], list[str], list[Hashable]]:
    classes, rng = sorted(path for path in folder.iterdir() if path.is_dir()), random.Random(SEED)
    sizes = np.geomspace(200, 40, len(classes)).astype(int)
    files = [f for c, n in zip(classes, sizes, strict=True) for f in sorted(c.iterdir())[:n]]
    return samples(files), labels_of(files), [rng.randrange(10) for _ in files]


def _cells(folder: Path) -> tuple[list[Sample], list[str], list[Hashable]]:
    """Infected or not, by field."""
    with (folder / "boxes.csv").open(newline="") as file:
        boxes = [row for row in csv.DictReader(file) if row["class"] != "difficult"]
    fields = {name: read_image(folder / "images" / name) for name in {b["file"] for b in boxes}}
    cells = []
    for box in boxes:
        left, top, right, bottom = (max(0, int(box[side])) for side in ("x0", "y0", "x1", "y1"))
        cells.append(read_sample(fields[box["file"]][top:bottom, left:right].copy()))
    labels = ["clear" if box["class"] == "red blood cell" else "infected" for box in boxes]
    return cells, labels, [box["file"] for box in boxes]


def _measure(
    classifier: FewShotClassifier,
    images: Sequence[Any],
    labels: Sequence[Any],
    groups: Sequence[Hashable],
    checks: int,
) -> list[float]:
    def errors(tally: Tally) -> list[float]:
        truth, found = Counter(labels[row] for row in tally.images), []
        for label, share in tally.shares.items():
            real, (low, high) = truth[label] / tally.size, share.interval
            found.append(
                [abs(share.estimate - real), low - 1e-9 <= real <= high + 1e-9, high - low]
            )
        return list(np.mean(found, 0))

    before = classifier.survey(images, groups)
    after = classifier.survey(images, groups, {row: labels[row] for row in before.to_check(checks)})
    calls, truth = Counter(answer.label for answer in before.predictions), Counter(labels)
    counting = np.mean([abs(calls[c] - truth[c]) / len(labels) for c in classifier.classes_])
    per_group = np.mean([errors(own) for own in after.by_group.values() if own.size >= 8], 0)
    return [float(counting), *errors(before.total)[:2], *errors(after.total), *per_group[:2]]
