"""The server over HTTP, as a public demo."""

import base64
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from core import read_image
from demo.work.workspace import forget_idle
from tests.pictures import CAT
from tests.serving import Server
from tests.shapes import shape_files
from tests.student import Student


@pytest.fixture(scope="module")
def server(tmp_path_factory, classifier):
    with Server(tmp_path_factory.mktemp("home"), "--public-demo") as server:
        yield server
    left = filter(Path.is_file, server.home.rglob("*"))
    assert not [path for path in left if not {"matplotlib", "graphs"} & set(path.parts)]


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


def test_the_batch_and_the_callers_word_govern_outcomes(client, tmp_path):
    def drawn(name, numbers, **options):
        return sorted(
            shape_files(tmp_path / name, ("disc", "ring"), numbers, **options).glob("*/*")
        )

    taught = files(drawn("taught", range(3))), ["disc"] * 3 + ["ring"] * 3
    results = client.predict(
        *taught, files(drawn("new", range(8), site="there")), api_name="/classify"
    )
    assert {result["reason"] for result in results} == {"other source"}
    wary = {"must_not_miss": "ring", "sensitivity": 0.999, "api_name": "/classify"}
    assert client.predict(*taught, files(drawn("own", [3])), **wary)[0]["reason"] == "must not miss"


def test_labels_can_be_numbers_and_0_is_one(client, cells):
    taught, query = (files([cells[0][0], cells[0][-1]]), [0, 1]), handle_file(cells[2][-1])
    (result,) = client.predict(*taught, [query], api_name="/classify")
    assert result["label"] == 1 and result["probabilities"]["1"] == result["confidence"]
    why, why_not = (client.predict(*taught, query, t, api_name="/explain") for t in (None, 0))
    assert (why["target"], why_not["target"]) == (1, 0)
    assert why["probability"] == pytest.approx(1 - why_not["probability"], abs=1e-4)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"labels": "ab"}, "`labels` takes a list"),
        ({"labels": ["a"]}, "2 `examples` but 1 `labels`"),
        ({"labels": [["a"], None]}, "`labels` takes text or a number"),
        ({"examples": ["a.png", "b.png"]}, "`examples` takes uploaded files"),
        ({"image": "a.png"}, "`image` takes uploaded files"),
        ({"target": "c"}, "`target` is one of the labels"),
        ({"rival": 0}, "`rival` is one of the labels"),
        ({"model": str(CAT)}, "offers these models"),
    ],
)
def test_a_wrong_argument_is_named(client, cells, wrong, message):
    right = {"examples": files([CAT, cells[0][0]]), "labels": ["a", "b"], "image": handle_file(CAT)}
    with pytest.raises(AppError, match=message):
        client.predict(**right | wrong, api_name="/explain")


def test_nothing_reads_a_path_or_fetches_an_address(server):
    asked = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    other = HTTPServer(("127.0.0.1", 0), Listener)
    threading.Thread(target=other.serve_forever, daemon=True).start()
    http, address = Student(server.url).http, f"http://127.0.0.1:{other.server_port}/a.png"
    (uploaded,) = http.post("gradio_api/upload", files={"files": CAT.read_bytes()}).json()
    for path in (str(CAT), f"{uploaded}/../../../lock", address):
        file = {"path": path, "meta": {"_type": "gradio.FileData"}}
        data = [[file] * 2, ["a", "b"], [file], "default"]
        call = http.post("gradio_api/call/classify", json={"data": data}).json()
        assert (
            "event: complete"
            not in http.get(f"gradio_api/call/classify/{call.get('event_id')}").text
        )
    for route in (f"gradio_api/file={uploaded}", f"gradio_api/proxy={address}"):
        assert http.get(route).status_code == 403
    other.shutdown()
    assert not asked


def test_pictures_drawings_and_downloads_are_their_owners_alone_and_never_cached(server):
    owner, stranger = Student(server.url), Student(server.url)
    owner.say("load_example", value="scans")
    page = owner.say("show", name="tab", value="explain") + owner.say("download", kind="csv")
    for kind in ("picture", "drawing", "download"):
        address = re.search(rf'page/{kind}/[^"]+', page)[0]
        assert stranger.http.get(address).status_code == 404
        fetched = owner.http.get(address)
        assert fetched.status_code == 200 and fetched.headers["cache-control"] == "no-store"
    assert "no longer exists" in stranger.say("open_project", value=owner.project)


def test_an_upload_that_is_cut_short_adds_nothing(server):
    student = Student(server.url)
    target, sizes = {"action": "upload", "role": "query"}, [{"name": "a", "size": 10}]
    line = json.dumps({"caller": student.caller, "target": target, "files": sizes})
    answer = student.http.post("page/upload", content=f"{line}\nshort")
    assert "did not all arrive" in answer.json()["problem"] and "tile" not in student.settled()


def test_twenty_visitors_at_once_each_get_their_own_results(server, cells):
    def visit(number):
        student = Student(server.url)
        names = [f"round{number}x/a.jpg", f"thin{number}x/b.jpg"]
        student.upload([cells[0][0], cells[0][-1]], "example", names)
        query, expected = (cells[2][0], "round") if number % 2 else (cells[2][-1], "thin")
        student.upload([query])
        (row,) = student.results()
        assert (row["file"], row["label"]) == (query.name, f"{expected}{number}x")
        assert "open_project" not in student.settled()

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(visit, range(20)))


def test_a_message_acts_on_the_project_that_its_tab_showed(server):
    student = Student(server.url)
    student.upload([CAT])
    first = student.project
    student.say("load_example", value="scans")
    second, student.caller["place"]["project"] = student.project, first
    assert "Class C" in student.say("add_class") and student.project == first
    student.say("delete_project", value=first)
    student.caller["place"]["project"] = first
    assert "Class C" not in student.say("add_class")
    assert "Class C" not in student.say("open_project", value=second)


def test_idle_demo_visitors_are_forgotten(tmp_path):
    for name in ("gone", "here"):
        (tmp_path / name).mkdir()
    os.utime(tmp_path / "gone", (0, 0))
    forget_idle(tmp_path, 60)
    assert [path.name for path in tmp_path.iterdir()] == ["here"]
