"""What someone who counts cells waits for, in Chromium and in the shell."""

import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.common import seconds, table
from tests.serving import APP, Server, Visitor, chromium

_SETTLED = "document.querySelector('[data-settled]') && !document.querySelector('#pens .spinner')"


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        with Server(Path(scratch)) as server:
            user = Visitor(browser, server.url)
            rows = list(_page(user, data / "fields" / "malaria"))
            saved = user.download("Save the classifier", "Project")
        rows += _shell(saved, sorted(data.glob("fields/malaria/images/*")))
        table("Counting cells in fields of 1,280 × 960", ["What", "Figure"], rows)


def _page(user: Visitor, folder: Path) -> Iterator[list[Any]]:
    files, mouse = sorted((folder / "images").iterdir()), user.page.mouse
    with (folder / "boxes.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["file"] == files[0].name]
    boxes = [[int(row[side]) for side in ("x0", "y0", "x1", "y1")] for row in rows]
    infected = [box for box, row in zip(boxes, rows, strict=True) if "red" not in row["class"]]

    def at(x: float, y: float) -> tuple[float, float]:
        frame = user.page.locator(".sheet").bounding_box()
        return frame["x"] + x / 1280 * frame["width"], frame["y"] + y / 960 * frame["height"]

    def updated(release: Any) -> float:
        turn, start = user.page.get_attribute("[data-turn]", "data-turn"), time.perf_counter()
        release()
        user.page.wait_for_selector(f"[data-turn]:not([data-turn='{turn}'])", state="attached")
        user.page.wait_for_function(_SETTLED)
        return time.perf_counter() - start

    def box(left: int, top: int, right: int, bottom: int) -> float:
        mouse.move(*at(left, top))
        mouse.down()
        mouse.move(*at(right, bottom))
        return updated(mouse.up)

    def click(number: int, button: str) -> float:
        user.page.wait_for_timeout(1500)
        frame = user.page.locator(".outlines .found").nth(number).bounding_box()
        middle = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2
        return updated(lambda: mouse.click(*middle, button=button))

    user.page.set_default_timeout(600_000)
    user.ready()
    user.upload("#query-drop", files[:5])
    user.click("text=Box a few")
    waits = [box(*own) for own in boxes[30:80:10]]
    yield ["The first box to the field outlined, s", waits[0]]
    yield ["The fifth, s", waits[-1]]
    user.page.keyboard.press("2")
    user.page.wait_for_timeout(500)
    for own in infected:
        x, y = at((own[0] + own[2]) / 2, (own[1] + own[3]) / 2)
        with user.waiting():
            mouse.click(x, y)
    yield [
        "Removing an object, to the field found again, s",
        median(click(n, "right") for n in range(5)),
    ]
    user.ready()
    user.press("Escape")
    yield [
        "Each of 15 more fields, added, found and classified, s",
        seconds(user.upload, "#query-drop", files[5:20]) / 15,
    ]
    yield ["The counts of 20 fields, s", seconds(user.click, "button:text-is('Counts')")]
    user.click("button:text-is('Fields')")
    user.click(".fields .tile")
    yield ["Removing an object among 20 fields, s", median(click(n, "right") for n in range(5))]
    yield ["Then all 20 following, s", seconds(user.ready)]
    user.press("Escape")


def _shell(saved: Path, files: list[Path]) -> Iterator[list[Any]]:
    for count in (2, 20):
        start, peak = time.perf_counter(), 0
        command = [sys.executable, APP, "count", saved, *files[:count]]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.1)
        assert process.returncode == 0
        yield [f"`count`, {count} fields, launch included, s", time.perf_counter() - start]
        yield ["Its memory, GB", peak / 1e9]
