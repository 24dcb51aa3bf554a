from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from core.finding.boxes import as_boxes, boxes_around, match
from core.finding.cutoffs import calibrated, height_cutoff
from core.finding.detector import Cutoffs
from core.finding.field import Field
from core.finding.heat import Peaks, drawings_of, merged, peaks_of
from core.finding.kinds import MarkedField, kinds_of, zooms_of
from core.finding.ridge import FoldedRidge, predicted
from core.finding.tiles import Tile, tiles_over
from tests.finding.smears import DARK, drawn

FIELD = Field.read(drawn([((90, 70), 8, DARK)], (500, 400)))


def marked(**diameters):
    pairs = [(None if name == "no" else name, d) for name, own in diameters.items() for d in own]
    boxes = as_boxes([(50, 50, 50 + d, 50 + d) for _, d in pairs])
    return MarkedField(FIELD, boxes, tuple(label for label, _ in pairs))


@pytest.mark.parametrize("step", [-2, 0, 1])
@pytest.mark.parametrize("view", range(8))
def test_every_view_shows_an_object_where_its_transform_says(step, view):
    tile = Tile(FIELD, step, 0, 0, view)
    seen = np.argwhere(tile.pixels()[..., 1] < 130).mean(0)[::-1] + 0.5
    assert np.allclose(tile.to_field(seen), (90.5, 70.5), atol=0.6)


def test_peaks_recover_the_points_that_were_drawn_also_on_seams():
    points, tiles = np.array([(60.0, 50), (168, 168), (200, 170), (470, 337)]), tiles_over(FIELD, 0)
    maps = [merged(drawings_of(tile, points, 49)) for tile in tiles]
    peaks = peaks_of(tiles, maps, 49, lowest=0.5, gain=0)
    assert np.allclose(sorted(peaks.points.tolist()), points, atol=2)


def test_held_out_ridge_agrees_with_a_fit_without_the_fold():
    rng = np.random.default_rng(0)
    rows, targets = (rng.normal(2, 3, (300, n)).astype(np.float32) for n in (8, 2))
    weights, folds = rng.uniform(0.5, 2, 300), np.arange(300) % 3
    solutions = FoldedRidge(rows, weights, folds, 0.1, blocks=1).solve(targets)
    for fold, solution in enumerate(solutions):  # the last leaves nothing out
        own, alpha = folds != fold, 0.1 * weights.sum() * rows.var(0).mean()
        plain = Ridge(alpha).fit(rows[own], targets[own], weights[own])
        assert np.allclose(predicted(rows, solution), plain.predict(rows), atol=0.01)


def test_classes_of_one_size_are_one_kind_and_negatives_join_the_nearest():
    field = marked(red=[80, 84, 78], infected=[95], platelet=[20, 22], no=[25])
    large, small = (kind.fields[0] for kind in kinds_of([field], [1]))
    assert [len(own) for own in (large.objects, large.negatives, large.others)] == [4, 0, 2]
    assert [len(own) for own in (small.objects, small.negatives, small.others)] == [2, 1, 4]
    assert len(kinds_of([marked(cell=[20, 22, 90, 100])], [1])) == 2


def test_marks_show_a_taught_fields_magnification():
    fields = [marked(red=[80, 80, 80]), marked(red=[40] * 5), marked(red=[46, 50, 48])]
    assert zooms_of(fields) == pytest.approx([2, 1, 1])
    assert len(kinds_of(fields, zooms_of(fields))) == 1


def test_the_cutoff_rises_with_lookalikes_and_with_removed_objects():
    objects, none = np.ones(10), np.empty(0)
    assert height_cutoff(objects, 5, none, 0.5, 1) == 0.5
    assert height_cutoff(np.r_[objects, np.full(50, 0.4)], 5, none, 0.5, 1) == pytest.approx(0.7)
    assert 0.7 < height_cutoff(objects, 5, np.array([0.7]), 0.5, 1) < 1


def test_a_checked_field_moves_the_cutoffs_only_as_far_as_it_needs():
    points = np.c_[np.arange(20) * 50.0, np.zeros(20)]
    peaks = Peaks(points, np.r_[np.ones(14), np.full(6, 0.65)], np.ones(20))
    guess, truth = Cutoffs(0.5, 0.3), boxes_around(points, 40)
    assert calibrated(guess, [(peaks, truth)]) == guess
    assert calibrated(guess, [(peaks, truth[:14])]).height == pytest.approx(0.66)
    at_edge = replace(peaks, heights=np.ones(20), depths=np.r_[np.ones(14), np.full(6, 0.33)])
    assert calibrated(guess, [(at_edge, truth[:14])]).depth == 0.35


def test_matching_is_one_to_one():
    rows, columns = match(np.array([(8.0, 5), (5, 5), (50, 50)]), as_boxes([(0, 0, 10, 10)]))
    assert (rows.tolist(), columns.tolist()) == ([1], [0])
