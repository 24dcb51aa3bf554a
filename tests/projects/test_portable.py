import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.base import clone

from core import open_project
from core.errors import StorageError
from core.identity.case_ids import case_ids
from core.progress import finish
from core.projects import edits, portable, region_edits
from core.projects.portable import load_project, save_project
from core.projects.store import Project
from tests.pictures import CAT, VERSION_1, dicom, gradient, noise, save
from tests.projects.making import (
    add,
    answers,
    caught_up,
    class_id,
    mark_named,
    state,
    through_a_file,
)


def test_a_reopened_file_gives_identical_results(tmp_path, cells, encoded):
    project = Project.create(tmp_path / "first")
    add(project, cells[0][::4], cells[1][::4])
    reviewed, boxed, *_ = add(project, [*cells[2][::3], CAT])
    seen = {reviewed: answers(project)[cells[2][0].name]}
    edits.set_label(project, [reviewed], class_id(project, "sickle"), seen)
    region_edits.set_region(project, boxed, box=(0.1, 0.1, 0.9, 0.8))
    before = answers(project)
    encoded.clear()
    again = through_a_file(project, tmp_path / "again")
    assert state(again) == state(project) and not caught_up(again).notices
    assert answers(again) == before and len(before) == 5 and again.undoable is None
    assert again.contents.mark(reviewed).label.model_said.label == "healthy"
    assert open_project(tmp_path / "again.fewsight").classify([CAT]) == [before[CAT.name]]
    assert not encoded


def test_a_projects_classifier_can_be_cloned(project, files, tmp_path):
    finish(save_project(project, tmp_path / "a"))
    classifier = open_project(tmp_path / "a")
    twin = clone(classifier).fit(files[:4], list("aabb"))
    assert twin.predict_proba(files[4:]) == pytest.approx(classifier.predict_proba(files[4:]))


def test_a_changed_model_encodes_again_and_says_so(project):
    project.descriptors.note_fingerprint("residual", "0" * 16)
    assert "encoded again" in caught_up(project).notices[0]


def test_no_identifier_is_stored_and_files_are_private(project, tmp_path):
    exif = Image.Exif()
    exif[315] = "SECRET-ARTIST"
    photo = save(gradient(), tmp_path / "photo", format="JPEG", exif=exif)
    scans = [
        dicom(tmp_path / f"s{n}", noise(n)[..., 0], PatientName="SECRET^NAME", PatientID="SECRET-7")
        for n in (0, 1)
    ]
    add(project, [photo, *scans], "aab")
    finish(save_project(project, project.folder / "export"))
    first, second = (project.contents.case_ids[mark_named(project, s.name).image_id] for s in scans)
    assert first == second and first
    (unsalted,) = case_ids("SECRET-7")
    for path in [project.folder, *project.folder.rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0
        content = path.read_bytes() if path.is_file() else b""
        assert b"SECRET" not in content and unsalted.encode() not in content


def test_a_newer_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(portable, "FORMAT_VERSION", 0)
    with pytest.raises(StorageError, match="newer Fewsight"):
        finish(load_project(VERSION_1, tmp_path / "new"))
    assert not (tmp_path / "new").exists()


def test_opening_never_erases_another_project_and_leaves_nothing_if_stopped(project, tmp_path):
    with pytest.raises(StorageError, match="in use already"):
        finish(load_project(VERSION_1, project.folder))
    assert state(Project(project.folder)) == state(project)
    steps = load_project(VERSION_1, tmp_path / "stopped")
    next(steps)
    steps.close()
    assert not (tmp_path / "stopped").exists()


@given(st.floats(0, 1), st.binary(min_size=1, max_size=8))
def test_a_damaged_file_names_what_it_lost_or_does_not_open(project, tmp_path, place, junk):
    finish(save_project(project, tmp_path / "a"))
    data = (tmp_path / "a").read_bytes()
    start = int(place * len(data))
    (tmp_path / "a").write_bytes(data[:start] + junk + data[start + len(junk) :])
    try:
        opened = finish(load_project(tmp_path / "a", tmp_path / "opened"))
    except StorageError:
        assert not (tmp_path / "opened").exists()
        return
    contents, lost = opened.contents, {error.name for error in opened.damage()}
    assert state(opened) == state(project)
    for number, mark in enumerate(contents.marks.values()):
        if contents.name_of(mark) not in lost:
            assert (opened.sample(contents, mark).frames[0] == noise(number)).all()
    opened.delete()


@pytest.mark.parametrize("field", ["id", "content_id", "role", "height", "frames", "region"])
@pytest.mark.parametrize(
    "value", ["../../outside", -1, None, {"box": [1, 1, 0, 0]}, 10**12], ids=str
)
def test_an_edited_manifest_costs_the_edited_image(tmp_path, field, value):
    with zipfile.ZipFile(VERSION_1) as source, zipfile.ZipFile(tmp_path / "a", "w") as target:
        manifest = json.loads(source.read("fewsight.json"))
        manifest["items"][0][field] = value
        for name in source.namelist():
            target.writestr(
                name, json.dumps(manifest) if name == "fewsight.json" else source.read(name)
            )
    opened = finish(load_project(tmp_path / "a", tmp_path / "deep" / "opened"))
    assert manifest["items"][0]["name"] in {error.name for error in opened.damage()}
    assert len(opened.contents.marks) == 7
    assert {path.name for path in tmp_path.iterdir()} == {"a", "deep"}
