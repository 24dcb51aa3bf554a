import copy
from dataclasses import replace
from itertools import permutations

import cv2
import numpy as np
import pytest
import torch

from core import FewShotClassifier, Region, read_image, read_sample
from core.assess.self_check import summarise
from core.encoders.imagenet_names import short_name
from core.explain.faithfulness import BlurTest, blur_test
from core.explain.ideas import clearly_differ
from core.explain.image_map import tiled
from core.explain.layer_maps import LayerMaps
from core.explain.layer_study import LayerStudy, layer_weights, warm_up
from core.explain.matches import matching_spots
from core.explain.painting import answer_without
from tests.pictures import CAT, TEXTURES, noise, save


def spotted(number, place):
    picture = read_image(sorted(TEXTURES.glob("gravel/*"))[number])
    return cv2.circle(picture, place, 16, (220, 30, 30), -1) if place else picture


@pytest.fixture(scope="module")
def spotter():
    places = [(60, 60), (130, 70), (90, 140), (70, 110), *[None] * 4]
    return FewShotClassifier().fit(
        map(spotted, range(8), places, strict=True), ["spot"] * 4 + ["clear"] * 4
    )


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
    why, false = classifier.explain(cells[2][5]), np.mgrid[:192, :192][0].astype("f4")
    assert blur_test(classifier.encoder, classifier.fitted, why, why.sharp_cam).passed
    assert not blur_test(classifier.encoder, classifier.fitted, why, false).passed


def test_the_blur_test_starts_from_the_maps_own_question_and_shows_its_frame(classifier, cells):
    clip = np.stack([read_image(cells[2][n]) for n in (0, 5)])
    for rival in (None, "healthy"):
        why = classifier.explain(clip, "parasite", rival, frame=1)
        test = blur_test(classifier.encoder, classifier.fitted, why, why.sharp_cam, 1)
        assert test.probabilities[0] == pytest.approx(why.probability, abs=1e-4)
        first, second = ((test.pictures[0] == frame).mean() for frame in clip)
        assert second > 0.5 > first


def test_the_blur_tests_rule_has_no_hidden_minimum():
    assert BlurTest(9, 8.9, 8.96, None).passed and not BlurTest(9, 8, 8.4, None).passed
    assert not BlurTest(9, 9.1, 10, None).passed


def test_painting_out_the_cause_changes_the_answer_and_painting_elsewhere_does_not(spotter):
    item = spotter.described([QUERY])[0]
    on, off = (
        answer_without(spotter.encoder, spotter.fitted, item, [[point]], 0.22)[0]
        for point in ((140 / 192, 50 / 192), (0.3, 0.8))
    )
    assert (on.label, off.label) == ("clear", "spot")


def test_a_layers_spots_are_alike_by_what_they_show_and_not_by_where(spotter):
    """Two spots far apart, against one of them and the gravel right beside it."""
    picture = cv2.circle(spotted(9, (40, 40)), (150, 150), 16, (220, 30, 30), -1)
    maps = LayerMaps(spotter.encoder, read_sample(picture), 0)
    for layer in spotter.encoder.shown_layers:
        vectors = maps.vectors(layer).astype(float) / 127
        assert vectors.shape[:2] == (32, 32)
        assert vectors[6, 6] @ vectors[25, 25] > 0.3 + vectors[6, 6] @ vectors[6, 12]


@pytest.mark.parametrize("count", [2, 40, 500])
def test_no_two_thumbnails_share_a_tile(count):
    places, pictured = tiled(np.random.default_rng(0).random((count, 2)) ** 4, 15, 8)
    assert len(np.unique(places[pictured], axis=0)) == pictured.sum() >= min(count, 40)


def test_a_spot_matches_the_same_thing_in_an_example(spotter):
    example = {2: spotter.examples.samples[2]}
    (spot,) = matching_spots(spotter.encoder, QUERY, 140 / 192, 50 / 192, example)
    assert (192 * spot.x, 192 * spot.y) == pytest.approx((90, 140), abs=20)


def test_maps_are_blank_outside_the_box(spotter):
    boxed = FewShotClassifier(region=Region((0.5, 0, 1, 0.5)))
    why = boxed.fit(spotter.examples.samples, ["spot"] * 4 + ["clear"] * 4).explain(QUERY)
    assert why.cam[:96, 96:].any()
    assert not (why.cam[96:].any() or why.mask[:, :96].any())


def test_only_residual_reconstructs(spotter):
    assert spotter.encoder.reconstruction(QUERY, 0) is None
    rebuilt = FewShotClassifier("residual").encoder.reconstruction(read_sample(CAT), 0)
    assert 0 < rebuilt.residual_length < 2 and list(rebuilt.mid_maps) == ["block2", "block3"]


def test_an_image_made_of_one_prototype_is_rebuilt_from_it_alone():
    encoder = copy.copy(FewShotClassifier("residual").encoder)
    network = encoder.network = copy.deepcopy(encoder.network)
    network.settings = replace(network.settings, neighbours=1)
    with torch.no_grad():
        maps = [layer.activation for layer in encoder.trace(QUERY).layers.values()]
        network.classifier.weight[5] = network.backbone.pool(maps)[-1][0]
    rebuilt = encoder.reconstruction(QUERY, 0)
    assert rebuilt.base_classes == {short_name(encoder.base.names[5]): 1}
    assert rebuilt.residual_length == pytest.approx(0, abs=1e-3)


def test_a_layer_tells_true_classes_apart_and_not_arbitrary_ones(spotter):
    examples, layer = spotter.examples, spotter.encoder.layers[-1]
    arbitrary = ["".join(order) for order in sorted(set(permutations("aabb")))]
    mixed = [FewShotClassifier().fit(examples.samples, list("aabb" + half)) for half in arbitrary]
    true, *false = (LayerStudy(c.encoder, c.fitted, c.examples) for c in (spotter, *mixed))
    assert true.accuracy(layer) == 1
    assert np.mean([study.accuracy(layer) for study in false]) < 0.7
    channel = true.channels(layer, spots=2)[0]
    assert {"spot" if spot.example < 4 else "clear" for spot in channel.spots} == {channel.favours}


def test_a_part_that_the_head_ignores_has_no_weight(spotter):
    fitted, width = spotter.fitted, spotter.fitted.parts.widths[0]
    weights = fitted.scorer.head.weights.clone()
    weights[width:] = 0
    scaling = replace(fitted.scorer.scaling, scale=weights.any(1).float())
    scorer = replace(
        fitted.scorer, scaling=scaling, head=replace(fitted.scorer.head, weights=weights)
    )
    shares = layer_weights(
        spotter.encoder, replace(fitted, scorer=scorer), spotter.examples.support
    )
    assert shares.pop("block6") == 1 and set(shares.values()) == {0}


def test_an_example_whose_file_has_gone_is_left_out_of_the_pictures(tmp_path):
    files = [save(noise(n, 40), tmp_path / f"{n}.png") for n in range(6)]
    classifier = FewShotClassifier("residual").fit(files, list("aaabbb"))
    files[0].unlink()
    encoder, examples = classifier.encoder, classifier.examples
    assert list(warm_up(encoder, examples))[-1] == (6, 6)
    assert sorted(LayerStudy(encoder, classifier.fitted, examples).rows.tolist()) == [1, 2, 3, 4, 5]
    spots = matching_spots(encoder, QUERY, 0.5, 0.5, dict(enumerate(examples.samples[:2])))
    assert [spot.example for spot in spots] == [1]


@pytest.mark.parametrize(
    ("mended", "per_case", "clear"), [(0, 1, False), (5, 1, False), (6, 1, True), (12, 4, False)]
)
def test_two_checks_differ_clearly_once_enough_cases_change(mended, per_case, clear):
    labels, cases = np.arange(24) % 2, np.arange(24) // per_case
    guesses = labels ^ (np.arange(24) < mended)
    worse, better = (summarise(np.eye(2)[g], labels, cases, "ab") for g in (guesses, labels))
    assert clearly_differ(worse, better) == clearly_differ(better, worse) == clear
