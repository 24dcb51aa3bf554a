"""An office's proxy, and Windows' ways with text and files, simulated on any system."""

import gc
import io
import json
import os
import shutil
import sys
import tempfile
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from core.data.atomic import replacing
from core.errors import StorageError
from core.projects.portable import open_copy
from demo.cli import main
from demo.server.launch import _without_proxy
from tests.pictures import CAT, CELLS, VERSION_1
from tests.serving import Server


@pytest.mark.parametrize(("variable", "scheme"), [("http_proxy", "http"), ("ALL_PROXY", "socks5")])
def test_the_page_starts_behind_a_proxy(tmp_path, monkeypatch, variable, scheme):
    asked = []

    class Office(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(502)

    with HTTPServer(("127.0.0.1", 0), Office) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "intranet.example")
        try:
            with Server(tmp_path) as server:
                page = HTTPConnection("127.0.0.1", server.port)
                page.request("GET", "/config")
                assert json.load(page.getresponse())["title"].startswith("Fewsight")
        finally:
            proxy.shutdown()
    assert not [path for path in asked if f":{server.port}" in path]


@pytest.mark.parametrize("own", [{}, {"no_proxy": "intranet.example"}])
def test_downloads_keep_their_proxy(monkeypatch, own):
    monkeypatch.setattr(os, "environ", dict(own))
    with _without_proxy():
        assert os.environ != own
    assert os.environ == own


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path, monkeypatch):
    query = shutil.copy(CAT, tmp_path / "Łukasz.png")
    monkeypatch.setattr(sys, "stdout", redirected := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    monkeypatch.setattr(sys, "argv", ["", "classify", str(CELLS), str(query), "--model=residual"])
    with pytest.raises(SystemExit, match="0"):
        main()
    redirected.flush()
    assert "Łukasz.png".encode() in redirected.buffer.getvalue()


def test_a_private_copy_is_closed_before_it_is_deleted(monkeypatch):
    gc.collect()
    project, events = open_copy(VERSION_1), []
    folder, pictures = project.folder, project.pictures
    databases = [project._database, project.descriptors._database]

    def is_open(database):
        try:
            return bool(database.run("SELECT 1"))
        except StorageError:
            return False

    def rmdir(path, *arguments, **options):
        events.extend(map(is_open, databases) if str(path) == str(folder) else ())
        remove(path, *arguments, **options)

    remove = os.rmdir
    monkeypatch.setattr(os, "rmdir", rmdir)
    del project
    gc.collect()
    assert folder.exists() and all(map(is_open, databases))
    del pictures
    gc.collect()
    assert events == [False, False] and not folder.exists()


def test_an_unwritable_folder_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def refuse(path, *_, **__):
        tries.append(path)
        assert len(tries) == 1
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as windows:
        windows.setattr(os, "open", refuse)
        windows.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
        with (
            pytest.raises(StorageError, match=r"a\.csv can't be saved: Access is denied"),
            replacing(tmp_path / "a.csv"),
        ):
            pass
