"""A class's new name keeps the fit and its answers, and they are those of a fresh fit."""

from dataclasses import fields, is_dataclass

import numpy as np
import pytest
import torch

from core import load_classifier
from core.classifier import Classifier
from core.errors import InputError
from core.projects import edits, object_edits
from core.projects.results import ProjectResults
from core.projects.store import Project
from tests.finding.smears import BLUE, RED, first, smear
from tests.pictures import save
from tests.projects.making import add, caught_up, class_id, rename
from tests.shapes import shape
from tests.volumes.stacks import stack, taught_slices, volume


@pytest.fixture
def empty(tmp_path):
    return Project.create(tmp_path / "renaming")


@pytest.fixture
def work(monkeypatch):
    """Gains "fit" for each fit, and the name of each way of judging that is asked to."""
    done = []

    def watch(name):
        own = getattr(Classifier, name)

        def watched(self, images, *rest, **options):
            images = images if name == "judge_volume" else list(images)
            done.extend([name] * bool(images))
            return own(self, images, *rest, **options)

        monkeypatch.setattr(Classifier, name, watched)

    for name in ("fit", "judge", "judge_volume"):
        watch(name)
    return done


def assert_same(ours, theirs):
    """Also in order; but sums over the classes round differently once columns have moved."""
    assert type(ours) is type(theirs)
    if is_dataclass(ours):
        for name in (field.name for field in fields(ours) if field.compare):
            assert_same(getattr(ours, name), getattr(theirs, name))
    elif isinstance(ours, dict):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(ours, float | np.ndarray | torch.Tensor):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)
    else:
        assert ours == theirs


def follow(results, work):
    """Catches up, holds the outcome against a fresh fit's, and gives the work that it took."""
    project = results.project
    work.clear()
    list(results.catch_up())
    took, fresh = set(work), caught_up(project)
    ours, theirs = results.fit_now(), fresh.fit_now()
    assert not results.waiting(project.contents)
    assert_same(ours.classifier.fitted, theirs.classifier.fitted)
    assert_same(ours.classifier.examples.support, theirs.classifier.examples.support)
    assert_same(ours.batch.survey, theirs.batch.survey)
    for or_earlier in (False, True):
        assert_same(*(each.rows(project.contents, or_earlier) for each in (results, fresh)))
    return took


def drawn(folder, kind, numbers, **options):
    return [save(shape(kind, n, **options), folder / f"{kind}-{n}.png") for n in numbers]


def test_a_rename_its_undo_and_its_redo_keep_the_fit(empty, tmp_path, work):
    for name, kind, count in (("a", "disc", 4), ("b", "disc", 7), ("c", "ring", 5)):
        own = drawn(tmp_path, kind, range(10 * count, 11 * count), letter=name == "a")
        add(empty, own, name * count)
    queries = drawn(tmp_path, "disc", range(3), letter=True) + drawn(tmp_path, "disc", range(3, 6))
    add(empty, queries + drawn(tmp_path, "ring", range(3)))
    edits.change_settings(empty, must_not_miss=class_id(empty, "a"))
    results = caught_up(empty)
    before = results.fit_now().classifier
    for edit, name in (
        (lambda: rename(empty, "a", "z"), "z"),
        (empty.undo, "a"),
        (empty.redo, "z"),
    ):
        edit()
        assert not follow(results, work)
        classifier = results.fit_now().classifier
        assert classifier.must_not_miss == classifier.self_check().shortcut.label == name
    assert before.fitted.classes == ("a", "b", "c") and before.must_not_miss == "a"
    classifier.save(tmp_path / "saved")
    fresh = caught_up(empty).fit_now().classifier
    assert_same(load_classifier(tmp_path / "saved").classify(queries), fresh.classify(queries))


def test_two_classes_can_swap_names(project, files, work):
    add(project, files[4:])
    results = caught_up(project)
    for old, new in ("ac", "ba", "cb"):
        rename(project, old, new)
    assert not follow(results, work)


def test_a_merge_refits_and_so_does_a_rename_beside_another_edit(project, files, work):
    add(project, files[4:6], "cc")
    add(project, files[6:])
    results = caught_up(project)
    rename(project, "c", "A")
    assert "fit" in follow(results, work)
    rename(project, "a", "z")
    edits.stop_teaching(project, [project.contents.examples[0].id])
    assert "fit" in follow(results, work)


def test_a_merge_passes_a_caution_on(project):
    edits.change_settings(project, must_not_miss=(spare := edits.add_class(project)))
    results = caught_up(project)
    edits.rename_class(project, spare, "b")
    assert results.fit_now().classifier.must_not_miss == "b"


def test_the_head_that_reads_names_refits(project, files, tmp_path, work):
    (words := tmp_path / "words.txt").write_text("3 2\na 1 0\nb 0 1\nc 1 1\n")
    results = ProjectResults(project, head="knowledge", words=words)
    results.fit_now()
    rename(project, "a", "c")
    assert results.fit_now().classifier.fitted.classes == ("b", "c") and work == ["fit"] * 2


def test_an_option_keeps_the_name_that_it_was_given(project):
    results = ProjectResults(project, must_not_miss="a")
    results.fit_now()
    rename(project, "a", "c")
    with pytest.raises(InputError, match="no class called 'a'"):
        results.fit_now()


def test_volumes_are_judged_again_only_if_the_all_clear_changes(empty, tmp_path, work):
    add(empty, *taught_slices(tmp_path / "slices"))
    add(empty, [stack(tmp_path / "spot.tif", volume((3, 4, 5), depth=9))])
    results = caught_up(empty)
    rename(empty, "spot", "a spot")
    assert not follow(results, work)
    assert results.rows(empty.contents)[0].prediction.outcome == "a spot"
    rename(empty, "clear", "plain")
    assert follow(results, work) == {"judge_volume"}
    assert results.rows(empty.contents)[0].prediction.unsure


def test_found_objects_take_the_new_name(empty, tmp_path, work):
    pixels, marks = smear(0, (("red", RED, 40, 12), ("blue", BLUE, 40, 8)))
    (field,) = add(empty, [save(pixels, tmp_path / "field.png")])
    object_edits.import_boxes(empty, {field: first(marks, 3)})
    results = caught_up(empty)
    rename(empty, "blue", "violet")
    assert not follow(results, work)
    found = (row for row in results.rows(empty.contents) if not row.person_label)
    assert {row.prediction.label for row in found} == {"red", "violet"}
