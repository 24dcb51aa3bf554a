"""Explain and Layers, one step off the happy path."""

import json

import cv2
import numpy as np
import pytest

from core import read_sample
from core.explain.matches import Spot
from demo.page.pictures import cut_out, overlay, spot_picture
from tests.pictures import CAT, noise

BOX = (0.2, 0.2, 0.8, 0.8)


@pytest.fixture
def explaining(desk):
    desk.do("load_example", value="cells")
    desk.do("show", name="tab", value="explain")
    return desk


def test_the_effect_is_of_the_box_alone_whatever_changes_after_it(explaining):
    mark = explaining.now()["explain"].strip.mark_id
    assert explaining.now()["explain"].effect.value is None
    effect = explaining.do("set_region", mark=mark, part="box", value=BOX)["explain"].effect.value
    assert effect.words == "this image's own box" and effect.accuracies is None
    assert effect.without.name.text == effect.within.name.text == "sickle"
    other = explaining.do("configure", name="head", value="prototypes")["explain"].effect.value
    undo = lambda: explaining.do("undo", number=explaining.visit.opened.project.undoable.number)  # noqa: E731
    assert undo()["explain"].effect.value == effect
    assert undo()["explain"].effect.value is None
    plain = explaining.do("configure", name="head", value="prototypes")["explain"].found.value
    assert other.without == plain.answer.verdict


def test_a_box_for_all_images_is_set_against_a_classifier_without_it(explaining):
    before = explaining.now()["explain"]
    shown = explaining.do(
        "set_region", mark=before.strip.mark_id, part="box", value=BOX, general=True
    )
    effect = shown["explain"].effect.value
    assert effect.words == "the box for all images" and effect.accuracies == (1, 1)
    assert effect.without == before.found.value.answer.verdict


def test_removing_a_box_gives_the_answer_that_was_promised_without_it(explaining):
    mark = explaining.now()["explain"].strip.mark_id
    explaining.do("set_region", mark=mark, part="box", value=BOX, general=True)
    for own in (None, (0.3, 0.3, 0.7, 0.7)):  # the first leaves it unboxed
        effect = explaining.do("set_region", mark=mark, part="box", value=own)[
            "explain"
        ].effect.value
        after = explaining.do("set_region", mark=mark, part="box", value=None)["explain"]
        assert effect.words.startswith("this image's own box") and after.plate.box == BOX
        assert after.found.value.answer.verdict == effect.without


def test_paint_and_question_do_not_pass_to_the_image_that_takes_a_removed_ones_place(explaining):
    mark = explaining.now()["explain"].strip.mark_id
    explaining.do("paint", mark=mark, stroke=1, points=[[0.5, 0.5]])
    assert explaining.do("show", name="target", value="parasite")["explain"].painted.value
    view = explaining.do("remove", mark=mark)["explain"].view
    assert (view.strokes, view.target) == ((), "")


def test_an_example_is_not_its_own_match(explaining):
    example = explaining.contents.examples[0].id
    found = explaining.do("show", name="selected", value=example)["explain"].matches.value.found
    assert len(found) == 3 and example not in [match.mark_id for match in found]


def test_a_blank_map_says_why(explaining):
    assert explaining.now()["explain"].found.value.blank == ""
    why = explaining.do("show", name="target", value="parasite")["explain"].found.value
    assert "gives “parasite” only <1%" in why.blank


def test_paint_belongs_to_one_image_and_a_growing_stroke_is_one(explaining):
    strip = explaining.now()["explain"].strip
    for stroke, points in ((1, [[0.5, 0.5]]), (1, [[0.5, 0.5], [0.6, 0.6]]), (2, [[0, 0], [1, 1]])):
        shown = explaining.do("paint", mark=strip.mark_id, stroke=stroke, points=points)["explain"]
    assert list(map(len, shown.view.strokes)) == [2, 2] and shown.painted.value
    explaining.do("show", name="selected", value=strip.thumbs[1].id)
    late = explaining.do("paint", mark=strip.mark_id, stroke=2, points=[[0, 0]])["explain"]
    assert late.view.strokes == () and late.painted.value is None


def test_the_map_tells_the_two_doubts_apart(explaining):
    explaining.do("load_example", value="granules")
    explaining.drop(CAT, role="query")
    traces = json.loads(
        explaining.do("show", name="tab", value="layers")["layers"].map.value.figure
    )["data"]
    colours = {trace.get("name"): trace["marker"]["color"] for trace in traces}
    assert colours["Unsure"] != colours["Unlike your examples"]


@pytest.mark.parametrize("shape", [(100, 100), (30, 200), (1, 1)])
def test_a_spot_at_the_edge_is_shown_with_real_pixels_only(shape):
    picture = noise(0, 200)[: shape[0], : shape[1]]
    side = max(1, min(round(0.45 * max(shape)), *shape))
    shown = spot_picture(read_sample(picture), Spot(0, 0, 0, 0, 1))
    expected = cv2.resize(picture[:side, :side], (256, 256), interpolation=cv2.INTER_CUBIC)
    assert (shown == expected).mean() > 0.98


def test_colours_stay_under_a_heatmap_and_what_is_cut_out_is_not_black():
    image, heat = noise(0, 64), np.tile(np.linspace(0, 1, 64, dtype="f4"), (64, 1))
    shown = overlay(image, heat)
    assert (shown[:, :6] == image[:, :6]).all()
    assert np.corrcoef(shown[8:56, 48:60, 2].ravel(), image[8:56, 48:60, 2].ravel())[0, 1] > 0.99
    assert set(np.unique(cut_out(image, heat > 2))) == {205, 255}
