import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from core import FewsightError
from demo.example_sets import Download, ExampleSet, example_sets
from tests.pictures import CELLS, TEXTURES, noise


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A loopback server with a ZIP and a MedMNIST file; gives a Download of either."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    shutil.make_archive(tmp_path / "set", "zip", TEXTURES)
    np.savez(
        tmp_path / "set",
        test_images=[noise(n)[..., 0] for n in range(14)],
        test_labels=[[0], [1]] * 7,
    )
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (tmp_path / "scratch").mkdir()

    def download(name, labels=(), content=None):
        digest = hashlib.sha256(content or (tmp_path / name).read_bytes()).hexdigest()
        source = Download(f"http://127.0.0.1:{server.server_port}/{name}", digest, labels)
        return ExampleSet("", "", source).open(tmp_path / "scratch")

    yield download
    server.shutdown()


@pytest.mark.parametrize(("name", "labels"), [("set.zip", ()), ("set.npz", ("no", "yes"))])
def test_a_download_becomes_examples_and_queries(publisher, name, labels):
    with publisher(name, labels) as (examples, queries):
        assert [e.label for e in examples] == sorted((labels or ("brick", "grass", "gravel")) * 5)
        assert queries[0].read().frames.any()


def test_a_download_with_the_wrong_hash_is_discarded(publisher):
    with pytest.raises(FewsightError, match="discarded"), publisher("set.zip", content=b"other"):
        pass


def test_shipped_sets_and_offered_folders_open(tmp_path):
    sets = example_sets((CELLS,), downloads=False)
    assert list(sets) == ["cells", "scans", "textures", "folder0"]
    for offered in sets.values():
        with offered.open(tmp_path) as (examples, queries):
            assert len(examples) >= 10 and not {e.path for e in examples} & {
                q.path for q in queries
            }
