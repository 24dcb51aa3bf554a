"""What the page would show, without a browser."""

import dataclasses
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from pydantic import BaseModel

from core.classifier import Classifier
from core.errors import UnreadableError
from demo.page.names import shortened
from demo.page.parts import confidence
from demo.page.screen import draw
from tests.collections.layouts import make, table
from tests.demo import misread_files, misreads
from tests.pictures import CAT, dicom, noise


def changeable(value):
    """The parts of a view model that are not plain, frozen data."""
    if dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:
        return [part for field in vars(value).values() for part in changeable(field)]
    if isinstance(value, tuple):
        return [part for item in value for part in changeable(item)]
    plain = isinstance(value, str | int | float | UnreadableError | None)
    frozen = isinstance(value, BaseModel) and value.model_config["frozen"]
    return [] if plain or frozen else [value]


def test_every_screen_is_frozen_data_and_drawing_it_computes_nothing(desk, monkeypatch):
    tile = desk.do("load_example", value="scans")["results"].tiles[0]
    desk.do("view", mark=tile.thumb.id, within="results")
    for tab in ("classify", "explain", "layers", "check"):
        screen = desk.do("show", name="tab", value=tab)
        assert screen["viewer"].why.value and not changeable(tuple(screen.values()))
        with monkeypatch.context() as patch:
            for method in ("describe", "fit", "heatmaps", "learner"):
                patch.setattr(Classifier, method, None)
            assert desk.now() == screen and "went wrong" not in str(draw(desk.visit, {}))


def test_chips_add_up_before_and_after_there_are_answers(desk):
    chips = desk.drop(CAT, "query")["results"].chips
    assert [(chip.words, chip.count) for chip in chips] == [("Waiting", 1)]
    results = desk.do("load_example", value="cells")["results"]
    assert sum(chip.count for chip in results.chips) == results.total == len(results.tiles)
    (cat,) = desk.do("show", name="outcome", value="unfamiliar")["results"].tiles
    assert cat.thumb.name == "cat.jpg" and cat.verdict.name is None


def test_the_cases_found_are_listed_and_a_pattern_only_joins(desk, tmp_path):
    for n, patient in enumerate(["SECRET-1", "SECRET-1", "SECRET-2", "SECRET-3"]):
        name = f"set/{'ab'[n // 2]}_cases/{['p1_x', 'q', 'r_x', 'r_y'][n]}"
        dicom(tmp_path / name, noise(n)[..., 0], PatientID=patient)
    desk.drop(tmp_path / "set")
    assert desk.do("show", name="tab", value="check")["check"].cases.value.count == 3
    cases = desk.do("configure", name="patient_pattern", value="^([^_]+)_")["check"].cases.value
    assert [row.files for row in cases.rows] == [
        ("set/a_cases/p1_x", "set/a_cases/q"),
        ("set/b_cases/r_x", "set/b_cases/r_y"),
    ]
    assert "SECRET" not in str(draw(desk.visit, {}))


def test_a_damaged_project_locks_no_one_out(desk, tmp_path):
    desk.drop(make(tmp_path / "set", ["a/1.png", "a/2.png", "b/1.png"]))
    database = desk.visit.opened.project.folder / "project.sqlite"
    with closing(sqlite3.connect(database)) as other, other:
        other.execute(
            "UPDATE records SET value = replace(value, 'height', 'x') WHERE value LIKE '%2.png%'"
        )
    assert [error.name for error in desk.settled()["classes"].damage] == ["set/a/2.png"]
    assert not desk.do("discard_damaged")["classes"].damage
    (database.parent.with_name("0" * 16) / "pixels").mkdir(parents=True)
    for name in ("project.sqlite", "pixels/a.png"):
        (database.parent.with_name("0" * 16) / name).touch()
    desk.visit.workspace.remember("0" * 16)
    desk.arrive()
    screen = desk.settled()
    assert "empty or damaged" in screen["status"].notices[0].text
    assert {other.images for other in screen["top"].others} == {2, None}


@pytest.mark.parametrize("write", misreads.CLASSES)
def test_a_layout_gives_its_classes_in_the_page(desk, tmp_path, write):
    write(tmp_path / "in")
    desk.do("configure", name="model", value="residual")
    desk.drop(tmp_path / "in")
    marks = desk.contents.marks.values()
    assert Counter(map(desk.contents.label_of, marks)) == misreads.CLASSES[write]


@pytest.mark.parametrize("write", misread_files.FILES)
def test_a_file_is_kept_as_its_plain_picture(desk, tmp_path, write):
    expected = write(tmp_path / "file")
    desk.drop(tmp_path / "file", "query")
    (frame,) = desk.visit.opened.project.sample(desk.contents, *desk.contents.queries).frames
    assert np.abs(frame - np.atleast_3d(expected).astype(float)).mean() < 6


def test_masks_dropped_on_a_class_do_not_teach(desk, tmp_path):
    misreads.masks_beside_images(tmp_path / "in")
    screen = desk.drop(tmp_path / "in" / "benign", class_id=next(iter(desk.contents.classes)))
    assert screen["classes"].cards[0].count == len(screen["status"].notices[0].skipped) == 3


def test_a_table_that_is_not_understood_waits_for_the_visitor(desk, tmp_path):
    folder = make(tmp_path / "in", ["day1/a.png", "day2/b.png"])
    table(folder / "labels.csv", "number,grade", "17,x", "18,y")
    card = desk.drop(folder)["reading"]
    assert not card.can_add and not desk.contents.images
    desk.do("answer", job=card.job_id)
    assert not desk.contents.images


def test_confidence_never_rounds_up_to_confident_or_certain():
    shares = [0.001, 0.796, 0.8, 0.976, 0.999]
    assert list(map(confidence, shares)) == ["<1%", "79%", "80%", "98%", ">99%"]


def test_shortened_names_stay_apart():
    names = [f"invasive ductal carcinoma, grade {n}, left side" for n in (1, 2)] + ["normal"]
    short = shortened(names, 20)
    assert len(set(short)) == 3 and max(map(len, short)) <= 20 and short[2] == "normal"
