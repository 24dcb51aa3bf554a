"""The server over HTTP, as a public demo."""

import base64
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from core import read_image
from demo.workspace import forget_idle
from tests.pictures import CAT
from tests.serving import Server
from tests.student import Student


@pytest.fixture(scope="module")
def server(tmp_path_factory, classifier):
    with Server(tmp_path_factory.mktemp("home"), "--public-demo") as server:
        yield server
    assert not [
        path for path in server.home.rglob("*") if path.is_file() and "matplotlib" not in path.parts
    ]


@pytest.fixture(scope="module")
def client(server):
    return Client(server.url, verbose=False, analytics_enabled=False)


def files(paths):
    return [handle_file(path) for path in paths]


def test_classify_and_explain(client, classifier, cells, tmp_path):
    (tmp_path / "empty.png").write_text("x")
    taught = files(cells[0]), cells[1]
    *results, bad = client.predict(
        *taught, files([*cells[2], tmp_path / "empty.png"]), api_name="/classify"
    )
    assert [r["confidence"] for r in results] == pytest.approx(
        [p.confidence for p in classifier.classify(cells[2])], abs=0.01
    )
    assert [r["label"] for r in results] == cells[3] and "not an image" in bad["error"]
    why = client.predict(*taught, handle_file(cells[2][0]), target="sickle", api_name="/explain")
    (tmp_path / "cam").write_bytes(base64.b64decode(why["cam"].partition(",")[2]))
    assert (why["outcome"], why["target"]) == ("healthy", "sickle")
    assert read_image(tmp_path / "cam").shape == (384, 384, 3)
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {
        "/classify",
        "/explain",
    }


def test_the_api_names_its_errors_and_takes_no_path_as_a_model(client):
    with pytest.raises(AppError, match="two classes"):
        client.predict(files([CAT]), ["a"], files([CAT]), api_name="/classify")
    with pytest.raises(AppError, match="offers these models"):
        client.predict(files([CAT, CAT]), ["a", "b"], files([CAT]), str(CAT), api_name="/classify")


def test_nothing_reads_a_path_or_fetches_an_address(server):
    asked = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    other = HTTPServer(("127.0.0.1", 0), Listener)
    threading.Thread(target=other.serve_forever, daemon=True).start()
    student = Student(server.url)
    uploaded = student.send_files([CAT])[0]["path"]
    for path in (
        str(CAT),
        f"{uploaded}/../../../lock",
        f"http://127.0.0.1:{other.server_port}/a.png",
    ):
        assert "Waiting" not in student.say(
            "upload", role="query", files=[{"name": "a", "path": path}]
        )
        file = {"path": path, "meta": {"_type": "gradio.FileData"}}
        call = student.http.post(
            "gradio_api/call/classify", json={"data": [[file] * 2, ["a", "b"], [file], "default"]}
        )
        assert (
            "event: complete"
            not in student.http.get(f"gradio_api/call/classify/{call.json().get('event_id')}").text
        )
    for route in (
        f"gradio_api/file={uploaded}",
        f"gradio_api/proxy=http://127.0.0.1:{other.server_port}/",
    ):
        assert student.http.get(route).status_code == 403
    assert "Waiting" in student.say("upload", role="query", files=student.send_files([CAT]))
    other.shutdown()
    assert not asked


def test_twenty_visitors_at_once_each_get_their_own_results(server, cells):
    def visit(number):
        student = Student(server.url)
        for label, file in ((f"round{number}x", cells[0][0]), (f"thin{number}x", cells[0][-1])):
            student.say("upload", role="example", label=label, files=student.send_files([file]))
        query, expected = (cells[2][0], "round") if number % 2 else (cells[2][-1], "thin")
        student.say("upload", role="query", files=student.send_files([query]))
        (row,) = student.results()
        assert (row["file"], row["label"]) == (query.name, f"{expected}{number}x")
        assert student.say("refresh").count("open_project") == 0

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(visit, range(20)))


def test_a_message_acts_on_the_project_that_its_tab_shows(server):
    student = Student(server.url)
    answer = student.say("upload", role="query", files=student.send_files([CAT]))
    first = re.search(r"data-project=\W+(\w+)", answer)[1]
    student.say("load_example", value="scans")
    student.say("delete_project", project=first)
    answer = student.say("refresh")
    assert first not in answer and "25 images" in answer


def test_idle_demo_visitors_are_forgotten(tmp_path):
    for name in ("gone", "here"):
        (tmp_path / name).mkdir()
    os.utime(tmp_path / "gone", (0, 0))
    forget_idle(tmp_path, 60)
    assert [path.name for path in tmp_path.iterdir()] == ["here"]
