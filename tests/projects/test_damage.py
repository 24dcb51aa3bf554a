"""Damage is named, and everything else carries on."""

import json
import random

import pytest

from core import open_project
from core.errors import StorageError
from core.projects import edits
from core.projects.store import DATABASE, Project, delete_folder, peek
from tests.pictures import noise, save
from tests.projects.making import (
    add,
    answers,
    caught_up,
    class_id,
    class_names,
    labels,
    mark_named,
    picture_of,
    pictures,
    rename,
    sql,
    state,
    through_a_file,
)

SPOILERS = {
    "altered": lambda path: save(noise(99), path),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "missing": lambda path: path.unlink(),
}


def named(project):
    return sorted(error.name for error in project.damage())


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_lost_database_costs_no_pictures(project, content):
    before = pictures(project)
    project.close()
    (project.folder / DATABASE).write_bytes(content)
    with pytest.raises(StorageError, match=r"empty or damaged|not a database"):
        Project(project.folder)
    assert peek(project.folder) is None and pictures(project) == before
    assert (project.folder / DATABASE).read_bytes() == content
    delete_folder(project.folder)
    assert not project.folder.exists()


def test_a_database_that_lost_its_rows_costs_no_pictures(project):
    before = pictures(project)
    for table in ("records", "history"):
        sql(project.folder, f"DELETE FROM {table}")
    Project(project.folder).sweep()
    assert pictures(project) == before


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_a_damaged_picture_is_named_and_mended(project, files, tmp_path, cold_cache, spoil):
    add(project, files[4:6])
    for name in ("0.png", "4.png"):
        spoil(picture_of(project, name))
    copy = through_a_file(project, tmp_path / "copy")
    with pytest.warns(UserWarning, match=r"[04].png: its picture in the project is damaged"):
        assert len(open_project(tmp_path / "copy.fewsight").examples.samples) == 3
    assert named(project) == named(copy) == ["0.png", "4.png"] and state(copy) == state(project)

    for each in (Project(project.folder), copy):
        results = caught_up(each)
        assert [row.prediction is None for row in results.rows(each.contents)] == [True, False]
        assert named(each) == ["0.png", "4.png"] and not results.waiting(each.contents)
        assert add(each, files[:1], "a") == add(each, files[4:5]) == []
        list(results.catch_up())
        assert all(row.prediction for row in results.rows(each.contents))
        assert len(results.fit_now().examples) == 4 and not each.damage()


def test_an_example_damaged_after_it_was_encoded_goes_on_teaching(project, files, cold_cache):
    add(project, files[4:5])
    before = answers(project)
    picture_of(project, "0.png").unlink()
    assert answers(Project(project.folder)) == before


def test_damaged_pictures_can_be_removed(project, tmp_path):
    picture_of(project, "0.png").unlink()
    copy = through_a_file(project, tmp_path / "copy")
    edits.discard_damaged(copy)
    assert list(labels(copy)) == ["1.png", "2.png", "3.png"] and not copy.damage()


def rewrite(project, key, change):
    ((text,),) = sql(project.folder, "SELECT value FROM records WHERE key = ?", key)
    new = change(text) if callable(change) else json.dumps(json.loads(text) | change)
    sql(project.folder, "UPDATE records SET value = ? WHERE key = ?", new, key)
    return Project(project.folder)


def cut_short(text):
    return text[:-5]


def not_text(text):
    return text.encode()[:-1] + b"\xff"


@pytest.mark.parametrize("remedy", ["add again", "discard"])
@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("image", cut_short),
        ("image", not_text),
        ("image", {"content_id": "../../outside"}),
        ("image", {"height": 10**9}),
        ("mark", cut_short),
        ("mark", {"label": None}),
        ("mark", {"role": "other"}),
        ("mark", {"region": {"box": [1, 1, 0, 0]}}),
        ("mark", {"slice": 3}),
    ],
)
def test_an_invalid_record_costs_one_image(project, files, tmp_path, kind, change, remedy):
    mark, before = mark_named(project, "0.png"), pictures(project)
    opened = rewrite(project, mark.key if kind == "mark" else f"image:{mark.image_id}", change)
    opened.sweep()
    assert named(opened) == ["0.png"] and pictures(opened) == before and peek(project.folder)
    assert list(labels(opened)) == ["1.png", "2.png", "3.png"]
    assert labels(through_a_file(opened, tmp_path / "copy")) == labels(opened)
    if remedy == "discard":
        edits.discard_damaged(opened)
    else:
        add(opened, files[:1], "a")
    opened = Project(project.folder)
    assert not opened.damage()
    assert len(opened.contents.images) == len(labels(opened)) == 3 + (remedy != "discard")


def test_an_invalid_class_keeps_its_images_until_it_is_named_again(project, files):
    own = class_id(project, "a")
    opened = rewrite(project, f"class:{own}", {"order": "x"})
    add(opened, files[4:5])
    assert named(opened) == ["a"] and answers(opened)["4.png"]
    edits.rename_class(opened, own, "a")
    assert not opened.damage() and labels(opened)["0.png"] == "a"


@pytest.mark.parametrize("change", [{"model": 7}, lambda text: "?"])
def test_invalid_settings_give_way_to_the_defaults(project, change):
    opened = rewrite(project, "settings", change)
    assert named(opened) == ["The project's settings"] and labels(opened) == labels(project)
    salt = opened.contents.settings.salt
    assert (salt == project.contents.settings.salt) == (not callable(change))
    edits.add_class(opened)
    edits.change_settings(opened, name="Mended")
    assert not opened.damage() and opened.contents.settings.salt == salt


def test_a_record_of_no_known_kind_is_set_aside(project):
    sql(project.folder, "INSERT INTO records VALUES ('thing:1', '{}')")
    opened = Project(project.folder)
    assert len(opened.damage()) == 1 and state(opened) == state(project)


@pytest.mark.parametrize("text", ["{cut", "[1]", '{"settings": 1}', None])
def test_a_damaged_step_ends_the_history_there(project, text):
    rename(project, "a", "c")
    sql(
        project.folder,
        "UPDATE history SET records = ? WHERE step = ?",
        text,
        project.undoable.number,
    )
    rename(project, "b", "d")
    project.undo()
    with pytest.raises(StorageError, match="history is damaged"):
        project.undo()
    assert class_names(project) == ["c", "b"] and project.undoable is None
    project.redo()
    project.sweep()
    assert class_names(project) == ["c", "d"] and len(pictures(project)) == 4


def test_damaged_descriptors_cost_only_time(project, files, tmp_path, cold_cache):
    add(project, files[4:5])
    before, path = answers(project)["4.png"], project.folder / "descriptors.sqlite"
    project.close()
    whole, rng = path.read_bytes(), random.Random(0)
    places = [0, 18, 47, 100, 3800, 3900, 4000, 4096, *rng.sample(range(len(whole)), 8)]
    altered = [whole[:at] + b"\xfe" * 6 + whole[at + 6 :] for at in places]
    for content in (b"", whole[: len(whole) // 2], *altered):
        path.write_bytes(content)
        opened = Project(project.folder)
        opened.sweep()
        assert answers(opened)["4.png"].probabilities == pytest.approx(
            before.probabilities, abs=1e-3
        )
        through_a_file(opened, tmp_path / "copy").delete()
        opened.close()
