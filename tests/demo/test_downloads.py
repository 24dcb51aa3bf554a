"""Example sets, with a publisher on loopback that is well, refuses, hangs or never ends."""

import hashlib
import shutil
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from demo.page.actions.messages import act
from demo.work import downloads
from demo.work.example_sets import ExampleSet, example_sets
from tests.demo.desk import until
from tests.pictures import CAT, CELLS, TEXTURES, noise
from tests.serving import free_port

_over = threading.Event()


class Publisher(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["User-Agent"].startswith("python-requests"):  # as Zenodo has done
            return self.send_error(403)
        if self.path not in ("/hanging", "/endless"):
            return self.send_error(403) if self.path == "/refused" else super().do_GET()
        self.send_response(200)
        self.send_header("content-length", 10**9)
        self.end_headers()
        with suppress(OSError):
            while not _over.wait(0.01):
                self.wfile.write(bytes(50_000 * (self.path == "/endless")))


@pytest.fixture
def fetch(desk, tmp_path, monkeypatch):
    """Clicks on an example that is downloaded, in a project that holds one image."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shutil.make_archive(tmp_path / "set", "zip", TEXTURES)
    images = [noise(n)[..., 0] for n in range(14)]
    np.savez(tmp_path / "set", test_images=images, test_labels=[[0], [1]] * 7)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Publisher, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    desk.drop(CAT, "query")

    def click(name, labels=(), genuine=False, port=server.server_port, of_fields=False):
        digest = hashlib.sha256((tmp_path / name).read_bytes() if genuine else b"").hexdigest()
        source = downloads.Download(f"http://127.0.0.1:{port}/{name}", digest, labels)
        if of_fields:
            (tmp_path / "listing").write_text(f"{name} {digest}\n")
            source = downloads.Files(f"http://127.0.0.1:{port}/", tmp_path / "listing")
        sets = {"it": ExampleSet("Published", "", source, download="1 MB", of_fields=of_fields)}
        monkeypatch.setattr("demo.page.actions.working.example_sets", lambda *_: sets)
        act(desk.visit, {"action": "load_example", "value": "it"})

    _over.clear()
    yield click
    _over.set()
    server.shutdown()


@pytest.mark.parametrize(("name", "labels"), [("set.zip", ()), ("set.npz", ("no", "yes"))])
def test_a_download_becomes_a_new_project(desk, fetch, name, labels):
    fetch(name, labels, genuine=True)
    screen = desk.settled()
    cards = [(card.name.text, card.count) for card in screen["classes"].cards]
    assert cards == [(label, 5) for label in labels or ("brick", "grass", "gravel")]
    assert screen["results"].total and screen["top"].others[0].images == 1


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("set.zip", {}, "discarded"),
        ("refused", {}, "can't be downloaded"),
        ("set.zip", {"port": free_port()}, "can't be downloaded"),
        ("hanging", {}, "can't be downloaded"),
    ],
)
def test_a_failed_download_says_so_and_changes_nothing(
    desk, fetch, monkeypatch, name, options, message
):
    monkeypatch.setattr(downloads, "_SILENCE_SECONDS", 0.5)
    fetch(name, **options)
    screen = desk.settled()
    assert message in screen["status"].notices[0].text and screen["results"].total == 1


def test_stop_gives_up_a_hanging_download_at_once(desk, fetch):
    fetch("hanging")
    (job,) = desk.visit.opened.jobs
    until(lambda: any((desk.root.parent / "cache" / "sets").glob("*")))
    assert not desk.do("stop")["status"].steps and not job.ended


def test_stop_ends_a_download_and_leaves_no_part_of_it(desk, fetch, tmp_path):
    fetch("endless")
    (job,) = desk.visit.opened.jobs
    until(lambda: job.step.done)
    desk.do("stop")
    until(lambda: job.ended)
    assert not list(tmp_path.glob("cache/sets/*")) and not desk.settled()["status"].notices


def test_shipped_sets_and_offered_folders_open(tmp_path):
    sets = example_sets((CELLS,), downloads=False)
    assert list(sets) == ["cells", "scans", "textures", "granules", "shortcut", "smear", "folder0"]
    for offered in sets.values():
        with offered.open(tmp_path, print) as (examples, queries):
            enough = len(queries) == 6 if offered.of_fields else len(examples) >= 10
            assert enough and {e.path for e in examples}.isdisjoint(q.path for q in queries)


@pytest.mark.parametrize("genuine", [True, False])
def test_fields_are_fetched_one_by_one_ready_to_be_boxed(desk, fetch, tmp_path, genuine):
    shutil.copy(CAT, tmp_path / "smear.jpg")
    fetch("smear.jpg", genuine=genuine, of_fields=True)
    assert desk.settled()["results"].to_box
    names = [image.name for image in desk.contents.images.values()]
    assert names == ["smear.jpg" if genuine else "cat.jpg"]
