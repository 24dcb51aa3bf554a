"""The whole job in Chromium: unlabelled white cells to a checked count and a report."""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.cases import SEED
from benchmarks.common import seconds, table, unseen_copies
from tests.serving import Server, Visitor, chromium

_CLASSES = ("neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil")
_MIXES = ((25, 13, 7, 4, 1), (8, 30, 8, 3, 1), (15, 9, 6, 18, 2), (12, 8, 24, 3, 3))
_TAUGHT, _CHECKED = 28, 30
_SECONDS_TO_LOOK = 2


def run(data: Path) -> None:
    for times in (1, 25):
        with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
            truth = _smears(data / "medical" / "blood", Path(scratch, "smears"), times)
            with Server(Path(scratch)) as server:
                rows = _measure(Visitor(browser, server.url), Path(scratch, "smears"), truth)
                table(f"{len(truth)} cells in four folders", ["What", "Figure"], rows)


def _smears(source: Path, folder: Path, times: int) -> dict[str, str]:
    """Each file's class, by its name on the page. A large study repeats the cells, repainted."""
    rng, truth = random.Random(SEED), {}
    pools = {name: rng.sample(sorted((source / name).iterdir()), 60) for name in _CLASSES}
    for number, mix in enumerate(_MIXES):
        files = [pools[c].pop() for c, n in zip(_CLASSES, mix, strict=True) for _ in range(n)]
        copies = unseen_copies(files * times, folder / f"Patient {number + 1}")
        for file, copy in zip(files * times, copies, strict=True):
            truth[copy.relative_to(folder.parent).as_posix()] = file.parent.name
    return truth


def _measure(user: Visitor, folder: Path, truth: dict[str, str]) -> Iterator[list[Any]]:
    def label(count: int) -> list[float]:
        waits = []
        for _ in range(count):
            user.page.wait_for_selector("#viewer .stage")
            user.page.wait_for_timeout(1000 * _SECONDS_TO_LOOK)
            waits.append(seconds(user.label, truth[user.text("#viewer .file")]))
        return waits

    user.page.set_default_timeout(600_000)
    user.ready()
    start = time.perf_counter()
    user.send("#query-drop", folder, True)
    user.page.wait_for_selector("#start")
    yield ["Drop to the images being added, s", time.perf_counter() - start]
    yield [
        "Then to the first suggestions, s",
        seconds(user.page.wait_for_selector, "#start .thumb"),
    ]
    user.page.click("text=Start labelling")
    waits = label(_TAUGHT)
    yield ["Teaching to the counts, s", seconds(user.click, "text=Done: see the counts")]
    yield ["Picking the sample, s", seconds(user.click, "#checked button")]
    waits += label(_CHECKED)
    yield ["Key to the next image: median, s", median(waits)]
    yield ["Key to the next image: worst, s", max(waits)]
    yield ["Checking to the counts, s", seconds(user.click, "text=See the counts")]
    yield ["The report, s", seconds(user.download, "Save the report")]
    yield [f"All of it, at {_SECONDS_TO_LOOK} s for each look, s", time.perf_counter() - start]
    for name, count in Counter(truth.values()).items():
        said = user.text(f"#total tr:has-text('{name}') td:last-child")
        yield [f"{name}, truly {count / len(truth):.1%}", said]
    yield ["The sorted ZIP, s", seconds(user.download, "Images sorted", "Export")]
