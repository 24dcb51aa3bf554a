import json
import os
import random
import signal
import subprocess
import sys
import time
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from core import FewsightError, open_project
from core.data.collection import Entry
from core.data.sample import patient_group
from core.errors import StorageError
from core.projects import edits, portable
from core.projects.analysis import Analysis, open_analysis
from core.projects.portable import load_project, save_project
from core.projects.store import Project
from tests.pictures import CAT, VERSION_1, dicom, gradient, noise, save


def add(project, files, labels, role="example"):
    entries = [Entry(file.name, file, label) for file, label in zip(files, labels, strict=True)]
    edits.add_items(project, list(edits.take_in(project, entries, role)))
    return list(project.items)[-len(files) :]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    add(project, [save(noise(n), tmp_path / f"{n}.png") for n in range(4)], "aabb")
    return project


def state(project):
    return project.setup, project.items


def test_every_edit_is_saved_and_can_be_undone(project):
    first = next(iter(project.items))
    changes = [
        lambda: edits.add_class(project),
        lambda: edits.rename_class(project, "a", "ä"),
        lambda: edits.set_label(project, first, "b"),
        lambda: edits.set_region(project, first, box=(0, 0, 0.5, 1)),
        lambda: edits.set_region(project, None, threshold=0.4),
        lambda: edits.change_setup(project, model="residual"),
        lambda: edits.remove_items(project, [first]),
        lambda: edits.rename_class(project, "ä", " B "),
        lambda: edits.remove_class(project, "b"),
    ]
    states = []
    for change in changes:
        states.append(state(project))
        change()
        assert states[-1] != state(project) == state(Project(project.folder))
    reopened = Project(project.folder)
    for before in reversed(states):
        reopened.undo()
        assert state(reopened) == before


def test_a_reopened_file_gives_identical_results(tmp_path, cells):
    project = Project(tmp_path / "first")
    add(project, cells[0][::2], cells[1][::2])
    reviewed, boxed, *_ = add(project, [*cells[2][::3], CAT], [None] * 5, "query")
    analysis = Analysis(project)
    analysis.set_label(reviewed, "sickle")
    edits.set_region(project, boxed, box=(0.1, 0.1, 0.9, 0.8))
    list(analysis.catch_up())
    save_project(project, tmp_path / "a.fewsight")
    again = open_analysis(tmp_path / "a.fewsight")
    list(again.catch_up())
    assert state(again.project) == state(project) and not again.take_notices()
    assert again.results() == analysis.results() and len(again.results()) == 4
    assert project.items[reviewed].model_label == "healthy"
    assert (
        open_project(tmp_path / "a.fewsight").classify([CAT])
        == list(analysis.results().values())[-1:]
    )


def test_a_changed_model_encodes_again_and_says_so(project):
    project.note_fingerprint("default", "0" * 16)
    analysis = Analysis(project)
    list(analysis.catch_up())
    assert "encoded again" in analysis.take_notices()[0]


def test_new_classes_come_in_reading_order(project, tmp_path):
    files = [save(gradient() // n, tmp_path / str(n), format="PNG") for n in (1, 2, 3)]
    add(project, files, ["grade 10", "Grade 2", "benign"])
    assert project.setup.classes[-3:] == ("benign", "Grade 2", "grade 10")


def test_version_1_opens_whole():
    analysis = open_analysis(VERSION_1)
    list(analysis.catch_up())
    items = {item.name: item for item in analysis.project.items.values()}
    assert analysis.project.setup.classes == ("brick", "grass") and len(items) == 8
    assert (items["reviewed"].label, items["reviewed"].model_label) == ("grass", "grass")
    assert items["boxed"].region.box == (0.1, 0.1, 0.9, 0.9) and items["clip"].frames == 2
    assert [analysis.results()[items[name].id].label for name in ("boxed", "clip")] == [
        "brick",
        "grass",
    ]
    assert analysis.test_check().confusion.sum() == 1


def test_no_identifier_is_stored_and_files_are_private(project, tmp_path):
    exif = Image.Exif()
    exif[315] = "SECRET-ARTIST"
    photo = save(gradient(), tmp_path / "photo", format="JPEG", exif=exif)
    scans = [
        dicom(tmp_path / f"s{n}", noise(n)[..., 0], PatientName="SECRET^NAME", PatientID="SECRET-7")
        for n in (0, 1)
    ]
    _, first, second = add(project, [photo, *scans], "aab")
    save_project(project, project.folder / "export")
    assert project.items[first].patient == project.items[second].patient is not None
    for path in [project.folder, *project.folder.rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0
        content = path.read_bytes() if path.is_file() else b""
        assert b"SECRET" not in content and patient_group("SECRET-7").encode() not in content


def test_a_full_disk_is_reported_and_harms_nothing(project, tmp_path, monkeypatch):
    before = state(project)
    save_project(project, tmp_path / "a.fewsight")
    saved = (tmp_path / "a.fewsight").read_bytes()
    project._db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="disk is full"):
        edits.change_setup(project, name="x" * 100_000)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for write in (
        lambda: add(project, [CAT], "a"),
        lambda: save_project(project, tmp_path / "a.fewsight"),
    ):
        with pytest.raises(StorageError, match="No space left"):
            write()
    assert state(project) == state(Project(project.folder)) == before
    assert (tmp_path / "a.fewsight").read_bytes() == saved and not list(tmp_path.rglob("*.part"))


WRITER = """
import sys, pathlib
from core.data.collection import Entry
from core.projects import edits
from core.projects.store import Project
from tests.pictures import noise, save
folder = pathlib.Path(sys.argv[1])
project = Project(folder / "killed")
for n in range(len(project.items), 10_000):
    entry = Entry(str(n), save(noise(n), folder / "next"), "a")
    edits.add_items(project, list(edits.take_in(project, [entry], "example")))
    print(n, flush=True)
"""


def test_twenty_kills_while_saving_lose_no_finished_edit(tmp_path):
    rng = random.Random(0)
    for _ in range(20):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE
        ) as writer:
            finished = [writer.stdout.readline()]
            time.sleep(rng.uniform(0, 0.05))
            writer.send_signal(signal.SIGKILL)
            finished += writer.stdout.readlines()
        project = Project(tmp_path / "killed")
        assert len(project.items) > int(finished[-1])
        for item in project.items.values():
            assert (project.pixels.frames(item.content_id, 1)[0] == noise(int(item.name))).all()


def test_two_windows_on_one_project_lose_nothing(project):
    other = Project(project.folder)
    add(other, [CAT], "c")
    add(project, [CAT], "d")
    assert Project(project.folder).setup.classes == ("a", "b", "c", "d")


def test_an_upload_follows_a_rename_and_stops_at_a_deletion(project):
    edits.rename_class(project, "a", "cup")
    (late,) = add(project, [CAT], "a")
    assert (project.items[late].label, project.setup.classes) == ("cup", ("cup", "b"))
    project.delete()
    with pytest.raises(StorageError, match="deleted"):
        add(project, [CAT], "b")
    assert not project.folder.exists()


def test_limits_and_newer_formats(project, tmp_path, monkeypatch):
    monkeypatch.setattr(edits, "MAX_PROJECT_IMAGES", 4)
    with pytest.raises(FewsightError, match="over the limit"):
        add(project, [CAT], "a")
    monkeypatch.setattr(portable, "FORMAT_VERSION", 0)
    with pytest.raises(StorageError, match="newer Fewsight"):
        load_project(VERSION_1, tmp_path / "new")


@given(st.floats(0, 1), st.binary(min_size=1, max_size=8))
def test_a_damaged_file_opens_whole_or_not_at_all(project, tmp_path, place, junk):
    save_project(project, tmp_path / "a")
    data = (tmp_path / "a").read_bytes()
    start = int(place * len(data))
    (tmp_path / "a").write_bytes(data[:start] + junk + data[start + len(junk) :])
    try:
        opened = load_project(tmp_path / "a", tmp_path / "opened")
    except StorageError:
        assert not (tmp_path / "opened").exists()
    else:
        assert state(opened) == state(project)
        opened.delete()


@given(
    st.sampled_from(["id", "content_id", "label", "role", "height", "frames", "region"]),
    st.sampled_from(["../../outside", -1, None, [], {"box": [1, 1, 0, 0]}, 10**12]),
)
def test_an_edited_manifest_is_checked(tmp_path, field, value):
    with zipfile.ZipFile(VERSION_1) as source, zipfile.ZipFile(tmp_path / "a", "w") as target:
        manifest = json.loads(source.read("fewsight.json"))
        manifest["items"][0][field] = value
        for name in source.namelist():
            target.writestr(
                name, json.dumps(manifest) if name == "fewsight.json" else source.read(name)
            )
    with pytest.raises(StorageError):
        load_project(tmp_path / "a", tmp_path / "opened")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
