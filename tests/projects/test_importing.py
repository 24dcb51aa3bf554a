import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.data.entry import Entry
from core.errors import LimitError, StorageError
from core.progress import finish
from core.projects import edits, importing
from core.projects.importing import add_files
from core.projects.portable import save_project
from core.projects.staging import sweep_abandoned
from core.projects.store import Project
from tests.pictures import CAT, noise
from tests.projects.making import (
    add,
    begin,
    class_id,
    class_names,
    entries,
    labels,
    pictures,
    rename,
    sql,
    state,
    through_a_file,
)

PRELUDE = """
import sys, pathlib
from core.projects.store import Project
from tests.pictures import noise, save
from tests.projects.making import add, begin
project, scratch = Project(pathlib.Path(sys.argv[1])), pathlib.Path(sys.argv[2])
"""


def process(program, project, scratch):
    command = [sys.executable, "-c", PRELUDE + program, project.folder, scratch]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_new_classes_come_in_reading_order(project, files):
    add(project, files[4:7], ["grade 10", "Grade 2", "benign"])
    assert class_names(project) == ["a", "b", "benign", "Grade 2", "grade 10"]


def test_unreadable_and_unlabelled_files_are_named_and_the_rest_added(project, files):
    files[5].write_text("notes")
    report = add_files(project, entries(files[4:7], ["a", "c", None]), "example")
    assert [error.name for error in report.skipped] == ["5.png", "6.png"]
    assert report.skipped[1].cause == "it has no label"
    assert labels(project)["4.png"] == "a" and class_names(project) == ["a", "b"]


def test_the_same_files_are_not_added_twice(project, files):
    add(project, files[4:6])
    before, last = state(project), project.undoable
    again = add_files(project, entries(files[4:6]), "query")
    zipped = add_files(project, [Entry("set/a/0.png", files[0], "A")], "example")
    assert (again.already_there, zipped.already_there) == (2, 1)
    assert (state(project), project.undoable) == (before, last)


@pytest.mark.parametrize("new", ["eosinophil", "b"], ids=["rename", "merge"])
def test_an_undone_rename_redirects_no_later_import(project, files, new):
    rename(project, "a", new)
    project.undo()
    add(project, files[4:5], "a")
    assert labels(project)["4.png"] == "a" and class_names(project) == ["a", "b"]


def test_a_rename_redirects_no_import_that_starts_after_it(project, files):
    rename(project, "a", "cup")
    add(project, files[4:5], "a")
    assert labels(project)["4.png"] == "a" and class_names(project) == ["cup", "b", "a"]


@pytest.mark.parametrize("by_id", [False, True])
@pytest.mark.parametrize(
    ("renames", "expected"), [(["ac"], "c"), (["ab"], "b"), (["ac", "cb", "bd"], "d")]
)
def test_an_import_follows_its_class(project, files, by_id, renames, expected):
    with begin(project, files[4:5], "a", class_id(project, "a") if by_id else None) as adding:
        for old, new in renames:
            rename(project, old, new)
        adding.commit()
    assert labels(project)["4.png"] == expected and "a" not in class_names(project)


def test_an_import_does_not_bring_back_a_removed_class(project, files):
    before = pictures(project)
    with begin(project, files[4:6], "ab") as adding:
        edits.remove_class(project, class_id(project, "a"))
        (skipped,) = adding.commit().skipped
    assert str(skipped) == "4.png: its class was removed meanwhile"
    assert class_names(project) == ["b"] and len(pictures(project) - before) == 1


def test_a_first_class_that_an_import_is_bound_for_stays(tmp_path, files):
    project = Project.create(tmp_path / "new")
    with begin(project, files[:1], None, class_id(project, "Class B")) as adding:
        add(project, files[1:2], "c")
        adding.commit()
    assert labels(project) == {"1.png": "c", "0.png": "Class B"}
    assert class_names(project) == ["Class B", "c"]


def test_an_import_stops_at_a_deletion(project, files):
    with begin(project, files[4:5], "a") as adding:
        Project(project.folder).delete()
        with pytest.raises(StorageError, match="deleted"):
            adding.commit()
    with pytest.raises(StorageError, match="deleted"):
        add(project, [CAT], "b")
    assert not project.folder.exists()


def test_overlapping_imports_do_not_pass_the_limit(project, files, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "MAX_PROJECT_IMAGES", 7)
    other = Project(project.folder)
    with begin(project, files[4:6], "cc") as first, begin(other, files[6:8], "dd") as second:
        first.commit()
        with pytest.raises(LimitError, match="8 images in one project is over the limit"):
            second.commit()
    assert class_names(other) == ["a", "b", "c"] and len(pictures(project)) == 6
    assert state(through_a_file(other, tmp_path / "copy")) == state(project)


def test_threads_importing_into_one_project_lose_nothing(project, files):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: add(project, [files[n]], [f"c{n % 3}"]), range(4, 10)))
    assert sorted(class_names(project)) == ["a", "b", "c0", "c1", "c2"]
    assert len(labels(project)) == 10 and state(project) == state(Project(project.folder))


IMPORTER = """
print(flush=True)
input()
for n in range(15):
    name = f"{scratch.name}{n}"
    add(project, [save(noise(ord(scratch.name) * 100 + n), scratch / name)], [name])
    project.sweep()
"""


def test_two_processes_importing_into_one_project_lose_nothing(project, tmp_path):
    with (
        process(IMPORTER, project, tmp_path / "x") as first,
        process(IMPORTER, project, tmp_path / "y") as second,
    ):
        for each in (first, second):
            each.stdout.readline()
        for each in (first, second):
            os.write(each.stdin.fileno(), b"\n")
    assert (first.returncode, second.returncode) == (0, 0) and project.refresh()
    names = {f"{side}{n}" for side in "xy" for n in range(15)}
    assert {name for name, label in labels(project).items() if name == label} == names
    assert len(class_names(project)) == 32 and len(pictures(project)) == 34


def test_a_full_disk_is_reported_and_harms_nothing(project, tmp_path, monkeypatch):
    before, kept = state(project), pictures(project)
    finish(save_project(project, tmp_path / "a.fewsight"))
    saved = (tmp_path / "a.fewsight").read_bytes()
    project._database.run("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="disk is full"):
        edits.change_settings(project, name="x" * 100_000)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for write in (
        lambda: add(project, [CAT], "a"),
        lambda: finish(save_project(project, tmp_path / "a.fewsight")),
    ):
        with pytest.raises(StorageError, match="No space left"):
            write()
    assert state(project) == state(Project(project.folder)) == before
    assert (tmp_path / "a.fewsight").read_bytes() == saved and not list(tmp_path.rglob("*.part"))
    assert pictures(project) == kept


@pytest.mark.parametrize("damaged", [False, True])
def test_an_import_that_fails_at_its_last_step_leaves_no_pictures(project, files, damaged):
    """Its first file is in the project already, so that picture must stay."""
    if damaged:
        sql(project.folder, "UPDATE records SET value = '' WHERE value LIKE '%\"3.png\"%'")
    before = pictures(project)
    with begin(project, [files[0], *files[4:]], "c" * 7) as adding:
        project._database.run("PRAGMA max_page_count = 1")
        with pytest.raises(StorageError, match="disk is full"):
            adding.commit("x" * 100_000)
    assert pictures(project) == before


def test_an_abandoned_import_leaves_no_pictures(project, files):
    before = pictures(project)
    with begin(project, files[4:], "c" * 6):
        assert len(pictures(project)) > len(before)
    assert pictures(project) == before


WAITER = """
adding = begin(project, [save(noise(50 + n), scratch / str(n)) for n in range(3)], "ccc")
print(flush=True)
input()
"""


def test_a_killed_import_is_swept_and_a_live_one_is_not(project, tmp_path):
    before = pictures(project)
    with process(WAITER, project, tmp_path) as importer:
        importer.stdout.readline()
        waiting = pictures(project)
        project.sweep()
        assert not sweep_abandoned(project.folder) and pictures(project) == waiting > before
        importer.kill()
    assert sweep_abandoned(project.folder) and pictures(project) == before


WRITER = """
for n in range(len(project.contents.images), 10_000):
    add(project, [save(noise(n), scratch / str(n))], "a")
    print(n, flush=True)
"""


def test_kills_while_saving_lose_no_finished_edit(tmp_path):
    rng, project = random.Random(0), Project.create(tmp_path / "killed")
    for _ in range(10):
        with process(WRITER, project, tmp_path) as writer:
            finished = [writer.stdout.readline()]
            time.sleep(rng.uniform(0, 0.05))
            writer.kill()
            finished += writer.stdout.readlines()
        project = Project(project.folder)
        contents = project.contents
        sweep_abandoned(project.folder)
        project.sweep()
        assert len(pictures(project)) == len(contents.marks) > int(finished[-1])
        for mark in contents.marks.values():
            expected = noise(int(contents.name_of(mark)))
            assert (project.sample(contents, mark).frames[0] == expected).all()
