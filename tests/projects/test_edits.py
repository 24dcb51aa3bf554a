import numpy as np
import pytest

from core import Prediction, Region
from core.errors import InputError, StorageError
from core.projects import edits, history, region_edits
from core.projects.results import ProjectResults
from core.projects.store import Project, peek
from tests.projects.making import (
    add,
    class_id,
    class_names,
    labels,
    mark_named,
    picture_of,
    rename,
    sql,
    state,
)


def test_every_edit_is_saved_and_can_be_undone_and_redone(project):
    first = next(iter(project.contents.marks))
    changes = [
        lambda: edits.add_class(project),
        lambda: rename(project, "a", "ä"),
        lambda: edits.set_label(project, [first], class_id(project, "b")),
        lambda: region_edits.set_region(project, first, box=(0, 0, 0.5, 1)),
        lambda: region_edits.set_general_region(project, first, threshold=0.4),
        lambda: edits.change_settings(project, model="default"),
        lambda: edits.remove_marks(project, [first]),
        lambda: rename(project, "ä", " B "),
        lambda: edits.remove_class(project, class_id(project, "b")),
    ]
    states = [state(project)]
    for change in changes:
        change()
        assert states[-1] != state(project) == state(Project(project.folder))
        states.append(state(project))
    reopened = Project(project.folder)
    for before in reversed(states[:-1]):
        reopened.undo()
        assert state(reopened) == before
    for after in states[1:]:
        reopened.redo()
        assert state(reopened) == after


def test_undo_takes_back_only_the_edit_that_was_shown(project):
    shown, other = project.undoable, Project(project.folder)
    rename(other, "a", "c")
    with pytest.raises(InputError, match="changed meanwhile"):
        project.undo(shown.number)
    assert project.undoable.description == "rename “a” to “c”"
    assert class_names(project) == ["c", "b"]


def test_a_value_that_could_not_be_read_back_is_refused(project):
    before = state(project)
    for fields in ({"salt": "x"}, {"patient_pattern": "("}):
        with pytest.raises(InputError):
            edits.change_settings(project, **fields)
    assert state(Project(project.folder)) == before


def test_a_removed_image_is_erased_once_no_undo_can_bring_it_back(project, monkeypatch):
    monkeypatch.setattr(history, "UNDO_STEPS", 1)
    picture = picture_of(project, "0.png")
    project.descriptors.keep({f"{picture.stem} x": np.ones(2)})
    edits.remove_marks(project, [mark_named(project, "0.png").id])
    project.sweep()
    assert picture.exists() and project.descriptors.keys()
    edits.add_class(project)
    project.sweep()
    assert not picture.exists() and not project.descriptors.keys()
    assert picture_of(project, "1.png").exists()


def test_a_box_changes_no_other_images_box(project):
    first, second, third, _ = project.contents.marks
    left, right, top = (0, 0, 0.5, 1), (0.5, 0, 1, 1), (0, 0, 1, 0.5)

    def boxes():
        contents = project.contents
        return [contents.window_of(mark)[1].box for mark in contents.marks.values()]

    region_edits.set_region(project, first, box=left)
    region_edits.set_region(project, second, box=right, threshold=0.3)
    region_edits.set_region(project, first, box=None)
    assert boxes() == [None, right, None, None]
    region_edits.set_general_region(project, third, box=top)
    assert boxes() == [top, right, top, top]
    region_edits.set_region(project, third, box=None)
    assert boxes() == [top, right, (0, 0, 1, 1), top]
    assert project.contents.mark(second).region == Region(right, 0.3)


@pytest.fixture
def corrected(project, files):
    """A query that the model called a, and a person b."""
    (query,) = add(project, files[4:5])
    said = Prediction("a", 0.9, {"a": 0.9, "b": 0.1}, (), False, False, False)
    edits.set_label(project, [query], class_id(project, "b"), {query: said})
    return query


def reviewed(project):
    (row,) = ProjectResults(project).rows(project.contents)
    return row.prediction.label, row.person_label, row.mark.label.agreed


def test_a_merge_leaves_what_the_model_said(project, corrected):
    assert reviewed(project) == ("a", "b", False)
    for old, new, expected in [
        ("a", "b", ("a", "b", False)),
        ("b", "a", ("a", "a", False)),
        ("a", "cup", ("cup", "b", False)),
    ]:
        rename(project, old, new)
        assert reviewed(project) == expected
        project.undo()
    edits.set_label(project, [corrected], class_id(project, "a"))
    assert reviewed(project) == ("a", "a", True)


def test_labels_record_how_they_came_to_be(project, files, corrected):
    add(project, files[5:6], "a", "test")
    edits.set_label(project, add(project, files[6:7]), class_id(project, "a"))
    origins = [mark.label.origin for mark in project.contents.marks.values()]
    assert origins == [*["given"] * 4, "reviewed", "test", "given"]
    check = ProjectResults(project).fit_now().classifier.self_check()
    assert check.rests_on == {"given": 5}


def test_clearing_the_results_keeps_what_they_taught(project, files, corrected):
    add(project, files[5:7])
    edits.clear(project, "query")
    assert not project.contents.queries and labels(project)["4.png"] == "b"
    assert peek(project.folder) == ("Untitled", 5)


def test_a_newer_folder_is_refused(project):
    sql(project.folder, "PRAGMA user_version = 99")
    with pytest.raises(StorageError, match="newer Fewsight"):
        Project(project.folder)
