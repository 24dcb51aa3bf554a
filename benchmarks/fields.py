"""Finding and counting objects in fields that were not taught, from five boxes."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.common import table
from benchmarks.field_baselines import at_its_best, template_matching, watershed
from benchmarks.field_sets import Taught, Truth, boxes_of, correct, first_boxes, fit, load, scores
from core import ObjectFinder
from core.encoders.cache import MemoryStore
from core.finding.boxes import centres, match, sides

_CROWDED = {"malaria": {"*": "cell"}, "blood-aslan": {"rbc": "cell"}, "synthetic": {"*": "cell"}}
_RARE = {"WBC": "white cell", "Platelets": "platelet"}
_INFECTED = {"red blood cell": "uninfected", "difficult": "", "*": "infected"}
_DRAWS, _CORRECTIONS, _RARE_TESTS, _FIRST = 6, 10, 18, 0.05
_TILES = MemoryStore(2**31)  # for accuracy, never for timing


def run(data: Path) -> None:
    folder, figures = data / "fields", ["F1", "F1, IoU 0.5", "Count error"]
    sets = {name: load(folder / name, names) for name, names in _CROWDED.items()}
    crowded = (row for name, fields in sets.items() for row in _crowded(name, fields))
    table("Crowded cells", ["Set", "Method", *figures, "Worst draw's F1"], crowded)
    rare = load(folder / "blood-bccd", _RARE)
    table("Rare kinds in blood-bccd", ["Kind", "Method", *figures, "Worst draw's F1"], _rare(rare))
    malaria = load(folder / "malaria", _INFECTED)
    table("Infected cells", ["Draw", "Infected", "Found", "In the first 5%"], _infected(malaria))
    other = ([name, *_other_fields(fields)] for name, fields in sets.items())
    table("Other fields", ["Set", "F1 at × 0.5", "× 1", "× 2", "Found in 4 empty fields"], other)
    table("Times", ["Step", "Core-seconds", "Seconds"], _times(malaria))


def _finder() -> ObjectFinder:
    return ObjectFinder(tile_store=_TILES)


def _summary(name: str, results: dict[str, list[Any]]) -> Iterator[list[Any]]:
    for method, rows in results.items():
        yield [name, method, *np.mean(rows, 0).tolist(), min(rows)[0]]


def _measured(finder: ObjectFinder, tests: Sequence[Truth], label: str) -> tuple[float, ...]:
    found = [boxes_of(finder.find(field.sample), label) for field in tests]
    return scores(found, [field.boxes[field.labels == label] for field in tests])


def _baselines(taught: Taught, tests: Sequence[Truth], label: str) -> dict[str, Any]:
    marks = [(f, box) for f, own in taught.items() for box, name in own if name == label]
    crops = [f.pixels[int(b[1]) : int(b[3]), int(b[0]) : int(b[2])] for f, b in marks]
    diameter = float(np.median(sides(np.array([box for _, box in marks])).max(1)))
    truth = [field.boxes[field.labels == label] for field in tests]
    return {
        name: at_its_best([method(field.pixels, crops, diameter) for field in tests], truth)
        for name, method in (("template matching", template_matching), ("watershed", watershed))
    }


def _crowded(name: str, fields: list[Truth]) -> Iterator[list[Any]]:
    results: dict[str, list[Any]] = {}
    for draw in range(_DRAWS):
        taught, tests = first_boxes(fields, draw)
        whole, others = first_boxes(fields, draw, whole=True)
        complete = {field: field.marks() for field in taught}
        own = {
            "five boxes": _measured(fit(_finder(), taught), tests, "cell"),
            "five boxes, none at an edge": _measured(fit(_finder(), whole), others, "cell"),
            "one field checked": _measured(fit(_finder(), complete, checked=True), tests, "cell"),
        }
        for method, row in (own | _baselines(taught, tests, "cell")).items():
            results.setdefault(method, []).append(row)
    return _summary(name, results)


def _rare(fields: list[Truth]) -> Iterator[list[Any]]:
    """One finder for both kinds, with ten corrections between them."""
    results: dict[str, dict[str, list[Any]]] = {label: {} for label in _RARE.values()}
    for draw in range(_DRAWS):
        taught, rest = first_boxes(fields, draw)
        further, tests = rest[:-_RARE_TESTS], rest[-_RARE_TESTS:]
        finder = fit(_finder(), taught)
        before = {label: _measured(finder, tests, label) for label in results}
        classical = {label: _baselines(taught, tests, label) for label in results}
        correct(finder, taught, further, _CORRECTIONS)
        for label, own in results.items():
            rows = {"five boxes": before[label], "corrected": _measured(finder, tests, label)}
            for method, row in (rows | classical[label]).items():
                own.setdefault(method, []).append(row)
    return (row for label, own in results.items() for row in _summary(label, own))


def _infected(fields: list[Truth]) -> Iterator[list[Any]]:
    """Five boxes each of infected and other cells. One that isn't found counts as ranked last."""
    for draw in range(3):
        taught, tests = first_boxes(fields, draw)
        finder, chances, infected = fit(_finder(), taught), [], []
        for field in tests:
            found = finder.find(field.sample)
            rows, columns = match(centres(boxes_of(found)), field.boxes)
            hits = set(rows[field.labels[columns] == "infected"])
            chances += [one.prediction.probabilities["infected"] for one in found]
            infected += [row in hits for row in range(len(found))]
        first = np.argsort(chances)[::-1][: round(_FIRST * len(chances))]
        total = sum(int((field.labels == "infected").sum()) for field in tests)
        yield [
            draw + 1,
            total,
            sum(infected) / total,
            float(np.array(infected)[first].sum() / total),
        ]


def _other_fields(fields: list[Truth]) -> Iterator[float]:
    """Resized fields stand in for another objective, and made-up ones for bare glass."""
    taught, rest = first_boxes(fields, 0)
    finder, tests = fit(_finder(), taught), rest[:8]
    for zoom, method in ((0.5, cv2.INTER_AREA), (1, cv2.INTER_AREA), (2, cv2.INTER_CUBIC)):
        resized = (
            cv2.resize(f.pixels, None, fx=zoom, fy=zoom, interpolation=method) for f in tests
        )
        found = [boxes_of(finder.find(pixels)) / zoom for pixels in resized]
        yield scores(found, [field.boxes for field in tests])[0]
    pixels = tests[0].pixels
    y, x = np.mgrid[-1 : 1 : pixels.shape[0] * 1j, -1 : 1 : pixels.shape[1] * 1j]
    glass = np.median(pixels, (0, 1)) * (1 - 0.08 * (x**2 + y**2))[..., None]
    noise = np.random.default_rng(0).normal(size=pixels.shape)
    empty = [0 * glass, 0 * glass + 255, glass + 3 * noise, glass + 10 * noise]
    yield sum(len(finder.find(own.clip(0, 255).astype(np.uint8))) for own in empty)


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, np.ndarray]:
    start = np.array([time.process_time(), time.perf_counter()])
    return work(*arguments), np.array([time.process_time(), time.perf_counter()]) - start


def _times(fields: list[Truth]) -> Iterator[list[Any]]:
    """With two classes, from files, and with nothing in a cache but the weights."""
    taught, tests = first_boxes(fields, 0)
    finder = ObjectFinder(store=MemoryStore(), tile_store=MemoryStore(256 * 2**20))
    _, spent = _timed(fit, finder, taught)
    yield [f"Fit to ten boxes in {len(taught)} fields", *spent.tolist()]
    spans = [_timed(finder.find, field.path)[1] for field in tests[:5]]
    yield ["Find and classify 1,280 × 960, median", *np.median(spans, 0).tolist()]

    def corrected(finder: ObjectFinder, field: Truth, taught: Taught) -> list[float]:
        found, spans = finder.find(field.sample), []
        for mark in field.marks(range(0, 50, 10)):
            taught.setdefault(field, []).append(mark)
            found, spent = _timed(lambda old: fit(finder, taught).find(field.sample, old), found)
            spans.append(spent)
        return np.median(spans, 0).tolist()

    yield ["A correction, median", *corrected(finder, next(iter(taught)), taught)]
    one = replace(tests[0], labels=np.full(len(tests[0].boxes), "cell"))
    alone = {one: one.marks(range(5, 50, 10))}
    yield ["The same, with one class in one field", *corrected(fit(finder, alone), one, alone)]
    large = np.vstack([np.hstack([f.pixels for f in tests[n : n + 4]]) for n in range(0, 16, 4)])
    found, spent = _timed(finder.find, large[:3000, :4000])
    yield [f"Find {len(found)} cells in 4,000 × 3,000, one class", *spent.tolist()]
