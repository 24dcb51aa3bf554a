"""What users wait for in the page, the shell and HTTP, at the usual size and ten times it."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from gradio_client import Client, handle_file

from benchmarks.common import Split, seconds, table, unseen_copies
from core import FewShotClassifier
from tests.serving import APP, Server, Visitor, chromium
from tests.student import Student


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        rows = _measure(Split.of(data / "medical" / "malaria"), Path(scratch), browser)
        table("Waits, in seconds", ["What", "Figure"], rows)


def _measure(split: Split, home: Path, browser: Any) -> Iterator[list[Any]]:
    yield [
        "--help",
        median(seconds(subprocess.check_output, [sys.executable, APP, "--help"]) for _ in range(5)),
    ]
    examples, labels = next(split.episodes(5, 1))
    fresh = iter(unseen_copies(split.queries * 22, home / "fresh"))

    def take(count: int) -> list[Path]:
        return [next(fresh) for _ in range(count)]

    yield from _from_a_shell(examples, labels, take(20), home / "shell")
    start = time.perf_counter()
    with Server(home) as server:
        user = Visitor(browser, server.url)
        user.page.wait_for_selector(".class-card")
        yield ["Launch to a usable page", time.perf_counter() - start]
        user.upload(".class-card >> nth=0", examples[:5])
        user.upload(".class-card >> nth=1", examples[5:])
        user.upload("#query-drop", take(1))
        yield ["Launch to a first result", time.perf_counter() - start]
        yield ["One upload to its label", median(_label_time(user, take(1)) for _ in range(5))]
        yield [
            "The viewer, with a new image's heatmap",
            median(_viewing_time(user, number) for number in range(5)),
        ]
        yield from _inside(user, "15 images")
        user.tab("Classify")
        for count, more in ((200, 195), (1000, 800), (2000, 1000)):
            yield [f"Upload and classify {more}", seconds(user.upload, "#query-drop", take(more))]
            yield [
                f"Relabel an example, {count} results",
                median(_relabel_time(user) for _ in range(5)),
            ]
            yield [f"Memory with {count} images, GB", _gigabytes(server)]
            if count == 1000:
                yield ["Rename a class, 1000 results", seconds(user.enter, ".class-name", "z")]
                yield from _inside(user, "1,000 images")
                user.tab("Classify")
                yield from _reopen(user, browser, server)
        python = FewShotClassifier().fit(examples, labels)
        yield ["Classify 1000 in Python", seconds(python.classify, take(1000))]
        client = Client(server.url, verbose=False, analytics_enabled=False)
        for count in (1, 10, 100):
            call = [
                [handle_file(f) for f in examples],
                labels,
                [handle_file(f) for f in take(count)],
            ]
            yield [
                f"HTTP classify, {count}",
                seconds(lambda c: client.predict(*c, api_name="/classify"), call),
            ]
        yield ["A first screen during six imports", _first_screen(browser, server, take)]
        yield ["Stop, during an import", _stop_time(user, take(600))]
        with ThreadPoolExecutor(20) as pool:
            yield [
                "20 visitors at once each load an example",
                seconds(
                    list,
                    pool.map(
                        lambda _: Student(server.url).say("load_example", value="textures"),
                        range(20),
                    ),
                ),
            ]
        yield ["Memory after them, GB", _gigabytes(server)]
        yield from _many_classes(Visitor(browser, server.url), split.queries * 2, home / "classes")
        user.send("#query-drop", take(300))
        user.page.wait_for_selector("#status >> text=Classifying")
        server.process.send_signal(signal.SIGINT)
        yield ["Ctrl+C, while classifying", seconds(server.process.wait)]


def _from_a_shell(
    examples: list[Path], labels: list[str], queries: list[Path], folder: Path
) -> Iterator[list[Any]]:
    for file, label in zip(examples, labels, strict=True):
        unseen_copies([file], folder / label)
    files = [str(file) for file in queries]
    python = f"""
from core import FewShotClassifier
FewShotClassifier().fit({[str(file) for file in examples]}, {labels}).classify({files})"""
    commands = {
        "Importing torch and timm": ["-c", "import torch, timm"],
        "Ten examples and twenty images, `fewsight classify`": [APP, "classify", folder, *files],
        "The same in Python, with scikit-learn": ["-c", python],
    }
    run = partial(subprocess.run, check=True, capture_output=True, cwd=APP.parent)
    # In turn, so that the machine's moods fall on all alike.
    rounds = [[seconds(run, [sys.executable, *c]) for c in commands.values()] for _ in range(7)]
    yield from map(list, zip(commands, map(median, zip(*rounds, strict=True)), strict=True))


def _inside(user: Visitor, size: str) -> Iterator[list[Any]]:
    """Each until all of the tab has followed."""
    for tab, others in (("Explain", (1, 2, 3)), ("Layers", (4, 5, 6))):
        start = time.perf_counter()
        with user.waiting():
            user.page.click(f"button[role=tab]:has-text('{tab}')")
            drawn = (
                f"document.querySelector('#{tab.lower()} [aria-busy=false] :is(#evidence, #layer)')"
            )
            user.page.wait_for_function(drawn)
            yield [f"{size}: open {tab}, to its picture", time.perf_counter() - start]
        yield [f"{size}: open {tab}", time.perf_counter() - start]
        thumbs = (f"#{tab.lower()} .strip .thumb >> nth={n}" for n in others)
        yield [f"{size}: {tab}, for a new image", median(seconds(user.click, t) for t in thumbs)]
    user.page.focus("#depth")
    steps = (seconds(user.press, f"Arrow{way}") for way in ("Right", "Right", "Left", "Left"))
    yield [f"{size}: the next layer", median(steps)]
    user.tab("Explain")
    user.click("text=Paint out")
    dabs = (seconds(user.drag, "[data-pointable]", (x, 0.5)) for x in (0.3, 0.5, 0.7))
    yield [f"{size}: a dab of paint", median(dabs)]
    user.click("button:text-is('Box')")


def _many_classes(user: Visitor, files: list[Path], folder: Path) -> Iterator[list[Any]]:
    for number in range(200):
        unseen_copies(files[2 * number :][:2], folder / str(number))
    yield ["200 classes: teach 400 images", seconds(user.upload, "#collection", folder, True)]
    yield ["200 classes: classify 20", seconds(user.upload, "#query-drop", files[:20])]
    yield ["200 classes: remove an example", seconds(user.click, ".class-card .remove")]
    yield ["200 classes: open Check", seconds(user.tab, "Check")]


def _gigabytes(server: Server) -> float:
    return float(psutil.Process(server.process.pid).memory_info().rss / 1e9)


def _label_time(user: Visitor, files: list[Path]) -> float:
    tiles = user.count(".tile")
    with user.waiting():
        start = time.perf_counter()
        user.page.set_input_files("#query-drop input >> nth=0", files)
        user.page.wait_for_function(f"document.querySelectorAll('.tile .outcome').length > {tiles}")
        return time.perf_counter() - start


def _relabel_time(user: Visitor) -> float:
    """Until every result on the page has followed."""
    user.click(".class-card .tick")
    user.page.click("text=Label or move")
    elapsed = seconds(user.click, "#picker [data-class] >> nth=1")
    user.click("#undo")
    return elapsed


def _viewing_time(user: Visitor, tile: int) -> float:
    elapsed = seconds(user.click, f".tile >> nth={tile}")
    user.press("Escape")
    return elapsed


def _first_screen(browser: Any, server: Server, take: Callable[[int], list[Path]]) -> float:
    students = [Student(server.url) for _ in range(6)]
    for student in students:
        student.say("load_example", value="cells")
    for student in students:
        student.send(take(150))
    start = time.perf_counter()
    newcomer = Visitor(browser, server.url)
    newcomer.page.wait_for_selector(".class-card")
    elapsed = time.perf_counter() - start
    newcomer.page.close()
    for student in students:
        student.settled()
    return elapsed


def _stop_time(user: Visitor, files: list[Path]) -> float:
    user.send("#query-drop", files)
    user.page.wait_for_selector("#status >> text=/Reading files: [1-9]/")
    return seconds(user.click, "#status >> text=Stop")


def _reopen(user: Visitor, browser: Any, server: Server) -> Iterator[list[Any]]:
    saved = user.download("Save as a file", "Project")
    other = Visitor(browser, server.url)
    yield ["Reopen 1,000 images from the list", seconds(other.click, ".choices .entry")]
    yield ["Reopen 1,000 images from a file", seconds(other.upload, "#query-drop", [saved])]
    other.page.close()
