from dataclasses import replace

import cv2
import numpy as np
import pytest

from core import FewShotClassifier, Region, read_image, read_sample
from core.explain.faithfulness import blur_test
from core.explain.matches import matching_spots
from core.explain.reconstruction import reconstruction
from tests.pictures import CAT, TEXTURES


def spotted(number, place):
    picture = read_image(sorted(TEXTURES.glob("gravel/*"))[number])
    return cv2.circle(picture, place, 16, (220, 30, 30), -1) if place else picture


@pytest.fixture(scope="module")
def spotter():
    places = [(60, 60), (130, 70), (90, 140), (70, 110), *[None] * 4]
    return FewShotClassifier().fit(map(spotted, range(8), places), ["spot"] * 4 + ["clear"] * 4)


QUERY = read_sample(spotted(9, (140, 50)))


def test_heatmaps_find_the_cause_and_a_rivals_map_differs(spotter):
    why, why_not = spotter.explain(QUERY), spotter.explain(QUERY, "clear", rival="spot")
    for heat, rival in ((why.cam, why_not.cam), (why.sharp_cam, why_not.sharp_cam)):
        assert np.unravel_index(heat.argmax(), heat.shape) == pytest.approx((50, 140), abs=25)
        assert np.corrcoef(heat.ravel(), rival.ravel())[0, 1] < 0.5
        assert rival.max() < 0.3 < heat.max()


def test_heatmaps_alone_are_those_of_the_explanation(spotter):
    assert np.array_equal(spotter.heatmaps(QUERY).sharp_cam, spotter.explain(QUERY).sharp_cam)


def test_the_blur_test_passes_a_true_map_and_fails_a_false_one(classifier, cells):
    parasite = read_sample(cells[2][5])
    true, false = classifier.explain(parasite).sharp_cam, np.mgrid[:192, :192][0].astype("f4")
    assert blur_test(classifier.fitted, parasite, true, "parasite").passed
    assert not blur_test(classifier.fitted, parasite, false, "parasite").passed


def test_a_spot_matches_the_same_thing_in_an_example(spotter):
    (spot,) = matching_spots(spotter.fitted, QUERY, 140 / 192, 50 / 192, [2])
    assert (192 * spot.x, 192 * spot.y) == pytest.approx((90, 140), abs=20)


def test_maps_are_blank_outside_the_box(spotter):
    why = spotter.explain(replace(QUERY, region=Region((0.5, 0, 1, 0.5))))
    assert why.cam[:96, 96:].any()
    assert not (why.cam[96:].any() or why.mask[:, :96].any())


def test_only_residual_reconstructs(spotter):
    assert reconstruction(spotter.encoder, QUERY) is None
    rebuilt = reconstruction(FewShotClassifier("residual").encoder, read_sample(CAT))
    assert sum(rebuilt.base_classes.values()) == pytest.approx(1)
    assert 0 < rebuilt.residual_length < 2 and list(rebuilt.mid_maps) == ["block2", "block3"]
