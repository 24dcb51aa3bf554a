"""What each release wrote must open whole in every later one."""

import json
import zipfile

import pytest

from core.data.entry import Entry
from core.progress import finish
from core.projects.importing import add_files
from core.projects.portable import load_project
from core.projects.store import Project, peek
from tests.pictures import VERSION_1
from tests.projects.making import (
    caught_up,
    class_names,
    mark_named,
    pictures,
    sql,
    state,
    through_a_file,
)
from tests.volumes.stacks import volume

FIXTURES = VERSION_1.parent
every_format = pytest.mark.parametrize("fixture", ["project-1", "project-2"])


def expected_of(fixture):
    return json.loads((FIXTURES / fixture / "expected.json").read_text("utf-8"))


def unpacked(fixture, folder):
    with zipfile.ZipFile(FIXTURES / fixture / "folder.zip") as archive:
        archive.extractall(folder)
    return folder


def plain(project):
    """As expected.json has it."""
    contents, settings = project.contents, project.contents.settings
    return {
        "edit": project.undoable and project.undoable.description,
        "name": settings.name,
        "classes": class_names(project),
        "pattern": settings.patient_pattern,
        "threshold": settings.region.threshold,
        "marks": [
            [contents.name_of(m), m.role, contents.label_of(m), m.region.box and list(m.region.box)]
            for m in contents.marks.values()
        ],
    }


@every_format
@pytest.mark.parametrize("source", ["folder", "file"])
def test_it_opens_whole_and_answers_as_its_release_did(fixture, source, tmp_path):
    expected = expected_of(fixture)
    if source == "folder":
        project = Project(unpacked(fixture, tmp_path / "project"))
    else:
        project = finish(load_project(FIXTURES / fixture / "study.fewsight", tmp_path / "project"))
    project.sweep()
    contents, results = project.contents, caught_up(project)
    assert plain(project) | {"edit": None} == expected["states"][-1] | {"edit": None}

    rows = {row.name: row.prediction for row in results.rows(contents)}
    found = {name: rows[name].probabilities["brick"] for name in expected["results"]}
    assert found == pytest.approx(expected["results"], abs=0.2)  # the recipe has changed since
    for name, said in expected["said"].items():
        answer = rows[name]
        assert [answer.label, answer.confidence, answer.unsure, answer.unfamiliar] == said
    assert rows["clip.tif"].frames == 3
    assert len(project.sample(contents, mark_named(project, "clip.tif")).frames) == 3
    assert not mark_named(project, "corrected.png").label.agreed

    fit = results.fit_now()
    check, tests = finish(results.test(contents, fit))
    assert check.confusion.sum() == expected["tested"]
    assert contents.name_of(tests[check.tested.argmin()]) == "C201_t.png"
    cases = dict(
        zip(map(contents.name_of, fit.examples), fit.classifier.self_check().cases, strict=True)
    )
    assert cases["b.png"] == cases["scan"] and len(set(cases.values())) == len(cases) - 1

    assert not project.damage() and all("encoded again" in notice for notice in results.notices)
    assert results.notices or fixture == "project-2"
    assert state(through_a_file(project, tmp_path / "again")) == state(project)


@every_format
def test_undo_and_redo_pass_through_every_state(fixture, tmp_path):
    states, folder = expected_of(fixture)["states"], unpacked(fixture, tmp_path / "project")
    listed = peek(folder)
    Project(folder).sweep()
    project = Project(folder)
    assert listed == peek(folder) == (states[-1]["name"], len(states[-1]["marks"]))
    for step, visited in ((project.undo, states[::-1]), (project.redo, states)):
        for expected in visited:
            contents = project.contents
            assert plain(project) == expected
            assert all(project.sample(contents, m).frames.any() for m in contents.marks.values())
            assert not project.damage()
            step()


def test_format_2_keeps_merges_and_full_size(tmp_path):
    project = Project(unpacked("project-2", tmp_path / "project"))
    sample = project.sample(project.contents, mark_named(project, "large.jpg"))
    assert sample.frames.shape[2] == 1024 and sample.load_full().shape == (32, 1152, 3)
    assert len(project.contents.class_named("grass").absorbed) == 1


def test_format_2_keeps_slices_channels_and_how_pages_are_read(tmp_path):
    project = finish(load_project(FIXTURES / "project-2" / "volumes.fewsight", tmp_path / "new"))
    contents, (taught,) = project.contents, project.contents.examples
    assert [(len(i.slices), len(i.channels)) for i in contents.images.values()] == [(4, 0), (0, 2)]
    assert (project.sample(contents, taught).frames[0, ..., 0] == volume([2], 4)[2]).all()
    assert contents.settings.pages == "channels" and not project.damage()


def test_a_format_1_patient_still_meets_new_images_of_theirs(tmp_path, files):
    project = Project(unpacked("project-1", tmp_path / "project"))
    (new,) = add_files(project, [Entry("new.png", files[0], patient="C101")], "query").marks
    ids = project.contents.case_ids
    assert project.contents.images[mark_named(project, "C101_a.png").image_id].case_ids
    assert len(ids[new.image_id]) == 1
    assert ids[new.image_id] == ids[mark_named(project, "C101_a.png").image_id]


def test_damage_in_a_format_1_folder_stays_small(tmp_path):
    folder = unpacked("project-1", tmp_path / "project")
    sql(folder, "UPDATE records SET value = substr(value, 1, 99) WHERE value LIKE '%\"b.png\"%'")
    sql(folder, "UPDATE history SET before = '{' WHERE description = 'add a class'")
    sql(folder, "UPDATE descriptors SET value = 'x' WHERE rowid = 1")
    project = Project(folder)
    before = pictures(project)
    project.sweep()
    assert [error.name for error in project.damage()] == ["b.png"]
    assert len(project.contents.marks) == 12 and pictures(project) == before
    project.undo()
    assert project.contents.settings.name == "Untitled" and project.undoable is None


def test_the_first_releases_file_opens_whole(tmp_path):
    project = finish(load_project(VERSION_1, tmp_path / "project"))
    contents, results = project.contents, caught_up(project)
    rows = {row.name: row for row in results.rows(contents)}
    assert class_names(project) == ["brick", "grass"] and len(contents.marks) == 8
    assert [row.prediction.label for row in rows.values()] == ["grass", "brick", "grass"]
    assert rows["reviewed"].person_label == "grass" and rows["clip"].frames == 2
    assert rows["boxed"].mark.region.box == (0.1, 0.1, 0.9, 0.9)
    assert finish(results.test(contents, results.fit_now()))[0].confusion.sum() == 1


def test_format_2_keeps_what_the_user_said_about_doubts(tmp_path):
    project = finish(load_project(FIXTURES / "project-2" / "cautions.fewsight", tmp_path / "p"))
    contents, settings = project.contents, project.contents.settings
    named = map(contents.name_of_class, (settings.accepted_shortcut, settings.must_not_miss))
    assert (settings.side_matters, *named, settings.sensitivity) == (True, "a", "b", 0.9)
    assert mark_named(project, "q.png").label.model_said.reason == "shortcut"
