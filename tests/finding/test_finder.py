import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

from core import FewsightError, ObjectFinder, read_sample
from core.data.cutting import overlaps
from core.errors import InputError, ModelError
from core.finding.boxes import as_boxes, centres, match
from core.finding.field import Field
from tests.finding.smears import BLUE, DARK, RED, drawn, f1, first, smear
from tests.pictures import save

TWO_COLOURS = (("red", RED, 40, 14), ("blue", BLUE, 40, 10))
PIXELS, MARKS = smear(0)


@pytest.fixture(scope="module")
def finder():
    return ObjectFinder().fit([PIXELS], [first(MARKS)])


@pytest.fixture(scope="module")
def two_classes():
    pixels, marks = smear(0, TWO_COLOURS)
    return ObjectFinder().fit([pixels], [first(marks, 3)])


def test_five_boxes_find_and_outline_the_cells_of_another_field(finder):
    pixels, marks = smear(1)
    found = finder.find(pixels)
    assert f1(found, marks) > 0.95
    boxes, truth = as_boxes([one.box for one in found]), as_boxes([box for box, _ in marks])
    rows, columns = match(centres(boxes), truth)
    assert overlaps(boxes[rows], truth[columns]).mean() > 0.75
    assert {(one.label, one.confidence, one.outcome) for one in found} == {("red", 1, "red")}


def test_a_taught_field_keeps_its_marks_and_gains_the_rest(finder):
    found = finder.find(PIXELS)
    assert [(one.box, one.label) for one in found if one.marked] == first(MARKS)
    assert f1(found, MARKS) > 0.95


def test_touching_cells_are_told_apart(finder):
    clump = [((110 + 40 * x + 20 * (y % 2), 120 + 34.6 * y), 20, RED) for x, y in np.ndindex(3, 3)]
    assert len(finder.find(drawn(clump))) == 9


def test_cut_cells_count_if_mostly_in_view_and_slivers_once_one_is_marked(finder):
    pixels = drawn([((12, 80), 20, RED), ((-6, 200), 20, RED), ((200, 200), 20, RED)])
    boxes = sorted(one.box for one in finder.find(pixels))
    assert np.allclose(boxes, [(0, 60, 32, 100), (180, 180, 220, 220)], atol=6)
    assert min(boxes[0]) >= 0
    other = drawn([((100, -5), 20, RED), ((250, 100), 20, RED)], seed=1)
    taught = ObjectFinder().fit([PIXELS, other], [first(MARKS), [((80, 0, 120, 15), "red")]])
    assert len(taught.find(pixels)) == 3


@pytest.mark.parametrize("zoom", [0.5, 2])
def test_another_magnification(finder, zoom):
    pixels, marks = smear(2)
    found = finder.find(cv2.resize(pixels, None, fx=zoom, fy=zoom))
    assert f1(found, [(np.multiply(box, zoom), label) for box, label in marks]) > 0.9
    assert np.median([one.box[2] - one.box[0] for one in found]) == pytest.approx(40 * zoom, 0.25)


@pytest.mark.parametrize("size", [(336, 336), (3, 2)])
def test_an_empty_field_has_nothing(finder, two_classes, size):
    for pixels in (drawn([], size), np.zeros((*size[::-1], 3), np.uint8)):
        assert finder.find(pixels) == two_classes.find(pixels) == []


def test_kinds_of_very_different_size_share_a_field():
    kinds = (("large", BLUE, 110, 3), ("small", DARK, 28, 10))
    pixels, marks = smear(0, kinds)
    finder = ObjectFinder().fit([pixels], [first(marks, 3)])
    assert [round(own.diameter, -1) for own in finder.locator.detectors] == [110, 30]
    pixels, marks = smear(1, kinds)
    assert f1(finder.find(pixels), marks) > 0.9


def test_classes_come_from_the_classifier(two_classes):
    pixels, marks = smear(1, TWO_COLOURS)
    found = two_classes.find(pixels)
    assert f1(found, marks) > 0.95
    windows = [Field.read(pixels).window(one.box) for one in found]
    assert [one.prediction for one in found] == two_classes.classifier.classify(windows)


def test_removed_objects_stay_removed_and_teach():
    kinds = (("red", RED, 40, 14), (None, (190, 120, 150), 40, 10))
    (pixels, marks), (other, truth) = smear(0, kinds), smear(1, kinds)
    wanted = [mark for mark in truth if mark[1]]
    before = ObjectFinder().fit([pixels], [marks[:5]]).find(other)
    finder = ObjectFinder().fit([pixels], [marks[:5] + marks[14:]])
    assert f1(finder.find(other), wanted) > max(0.9, f1(before, wanted))
    assert f1(finder.find(pixels), marks[:14]) > 0.95


def test_it_reports_errors_only_from_checked_fields(finder):
    assert finder.self_check().missed is None
    assert "can't yet tell" in str(finder.self_check())
    bare = np.array([(x, y, x + 40, y + 40) for x in range(20, 280, 4) for y in range(20, 280, 4)])
    gaps = np.linalg.norm(centres(bare)[:, None] - centres(as_boxes([b for b, _ in MARKS])), axis=2)
    marks = [*MARKS[1:], (tuple(bare[gaps.min(1).argmax()]), "red")]  # one left out, one made up
    checked = ObjectFinder().fit([PIXELS, drawn([])], [marks, []], checked=[0, 1])
    report = checked.self_check()
    assert (report.objects, report.missed, report.false) == (len(marks), 1, 1)
    assert [one.box for one in checked.find(PIXELS)] == [box for box, _ in marks]


def test_one_box_is_enough_to_start():
    pixels, marks = smear(1)
    assert f1(ObjectFinder().fit([PIXELS], [MARKS[:1]]).find(pixels), marks) > 0.8


def test_boxes_stay_still_through_a_correction(finder):
    pixels, _ = smear(1)
    before = finder.find(pixels)
    refitted = ObjectFinder().fit([PIXELS], [MARKS[:6]])
    assert {one.box for one in refitted.find(pixels)} != {one.box for one in before}
    assert {one.box for one in refitted.find(pixels, before)} == {one.box for one in before}


def test_a_large_file_is_searched_at_full_size_and_decoded_once(two_classes, tmp_path):
    pixels, marks = smear(3, TWO_COLOURS, size=(1500, 160))
    sample, loads = read_sample(save(pixels, tmp_path / "wide.png")), []
    counted = replace(sample, load_full=lambda: loads.append(1) or sample.load_full())
    assert f1(two_classes.find(counted), marks) > 0.95
    assert len(loads) == 1


def test_a_locator_needs_no_taught_pixels_and_a_seen_field_none_of_its_own(finder):
    field, encoder = Field.read(smear(1)[0]), finder.tile_encoder
    located = finder.locator.locate(field, encoder)
    copy = pickle.loads(saved := pickle.dumps(finder.locator))
    assert len(saved) < PIXELS.nbytes
    again = copy.locate(Field(replace(field.sample, load=None)), encoder)
    assert np.array_equal(again.boxes, located.boxes)
    with pytest.raises(ModelError, match="other weights"):
        replace(copy, fingerprint="other").locate(field, encoder)


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ([[((300, 300, 400, 400), "a")]], "not inside its 336 × 336"),
        ([[((0, 0, float("nan"), 9), "a")]], "not inside"),
        ([[((50, 50, 50, 90), "a")]], "is empty"),
        ([[((90, 90, 50, 50), "a")]], "is empty"),
        ([[((0.1, 0.1, 0.3, 0.3), "a")]], "in pixels"),
        ([[]], "No object is marked"),
        ([[((0, 0, 9, 9), None)]], "No object is marked"),
        ([MARKS, MARKS], "1 images but 2 lists"),
        (MARKS[:1], "a list of marks for each image"),
        ([[((0, 0, 9), "a")]], "a list of marks for each image"),
        (None, "a list of marks for each image"),
        ([[((0, 0, 9, 9), ["a"])]], "text or a number"),
    ],
)
def test_bad_marks_are_refused(marks, message):
    with pytest.raises(InputError, match=message):
        ObjectFinder().fit([PIXELS], marks)


@pytest.mark.parametrize("checked", [[1], [-1], [False], True, ["0"]])
def test_checked_takes_indices(checked):
    with pytest.raises(InputError, match="indices"):
        ObjectFinder().fit([PIXELS], [MARKS], checked=checked)


def test_bad_images_are_refused(finder, tmp_path):
    (path := tmp_path / "notes.png").write_text("not a picture")
    with pytest.raises(FewsightError, match=r"notes\.png"):
        ObjectFinder().fit([path], [MARKS])
    with pytest.raises(FewsightError, match=r"notes\.png"):
        finder.find(path)
    with pytest.raises(InputError, match="still images"):
        finder.find(np.stack([PIXELS] * 3))
    with pytest.raises(InputError, match="fit"):
        ObjectFinder().find(PIXELS)


def test_marks_on_nothing_or_of_extreme_size_do_not_break_it():
    flat = np.full((40, 50, 3), 200, np.uint8)
    for box in ((0, 0, 50, 40), (10, 10, 12, 12), (0, 0, 1, 40)):
        found = ObjectFinder().fit([flat], [[(box, "a")]]).find(flat)
        assert [one.box for one in found] == [box]


def test_an_empty_field_can_follow_earlier_boxes(finder):
    assert finder.find(drawn([]), previous=finder.find(PIXELS)) == []
