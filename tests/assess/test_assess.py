from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from core import FewsightError
from core.assess.calibration import fit_temperature
from core.assess.episodes import Estimate, draw_episodes, episode_accuracy
from core.assess.large_scale import large_scale_accuracy, with_base_first
from core.assess.roc import roc
from core.assess.self_check import summarise, wilson_interval
from core.encoders.domain import proxy_a_distance
from core.stages.heads.prototypes import PrototypeHead
from core.stages.heads.ridge import RidgeHead
from core.stages.learner import Learner


def test_estimate_and_wilson_interval():
    assert str(Estimate.of([0.4, 0.6])) == "50.0 ± 19.6"
    assert wilson_interval(0.8, 10) == pytest.approx((0.490, 0.943), abs=1e-3)


def test_episodes_keep_patients_apart(clusters):
    data = replace(clusters([20, 20, 20]), cases=torch.arange(60) % 5)
    for episode in draw_episodes(data, shots=3, ways=2, count=30):
        assert episode.support.counts.tolist() == [3, 3]
        assert not torch.isin(data.cases[episode.query_rows], episode.support.cases).any()


def test_episodes_are_seeded(clusters):
    data = clusters([20, 20], noise=4)
    first, again, other = (
        episode_accuracy(data, Learner(RidgeHead()), 1, episodes=9, seed=s) for s in (0, 0, 1)
    )
    assert first == again != other


def test_impossible_episodes_say_why(clusters):
    with pytest.raises(FewsightError, match="5 shots need 6 images"):
        episode_accuracy(clusters([5, 9]), Learner(RidgeHead()), 5)
    with pytest.raises(FewsightError, match="too few patients"):
        episode_accuracy(replace(clusters([9, 9]), cases=torch.zeros(18)), Learner(RidgeHead()), 1)


def test_large_scale_ranks_novel_images_among_novel_classes(clusters):
    """Each novel class is a base class over again, so only all-class top-1 can suffer."""
    data, is_base = with_base_first(clusters([30] * 6), clusters([12] * 6, seed=1))
    result = large_scale_accuracy(data, is_base, Learner(PrototypeHead()), shots=2, trials=2)
    assert result.novel_top1.mean > 0.95 and result.all_top5.mean > 0.95
    assert result.all_top1.mean < 0.9


def test_calibration_recovers_a_temperature_and_doubts_noise():
    generator = torch.Generator().manual_seed(0)
    scores = torch.randn(2000, 3, generator=generator)
    labels = torch.multinomial((3 * scores).softmax(1), 1, generator=generator)[:, 0]
    assert fit_temperature(scores, labels, prior=6) == pytest.approx(3, rel=0.1)
    assert fit_temperature(scores[:12], labels[12:24], prior=6) < 1.5
    assert fit_temperature(scores * torch.nan, labels, prior=6) == 6


def test_proxy_a_distance_with_ten_examples():
    base, own = torch.randn(510, 16, generator=torch.Generator().manual_seed(0)).split(500)
    assert proxy_a_distance(own, base, 16) < 1
    assert proxy_a_distance(own + 20, base, 16) == 2


@pytest.fixture
def check():
    ill = np.array([0.1, 0.2, 0.3, 0.95, 0.9, 0.4, np.nan])
    return summarise(
        np.stack([1 - ill, ill], 1), np.array([0, 0, 0, 0, 1, 1, 1]), np.arange(7), ["well", "ill"]
    )


def test_a_self_check_by_hand(check):
    assert check.confusion.tolist() == [[3, 1], [1, 1]]
    assert check.accuracy == (0.75 + 0.5) / 2
    assert (check.per_class[1].sensitivity, check.per_class[1].specificity) == (0.5, 0.75)
    assert (check.images_in(1, 0), check.suspects) == ([5], (3,))
    assert "could be luck" in check.verdict and "“ill” is often taken for “well”" in check.verdict


def test_predictive_values_by_hand(check):
    curve = roc(check, positive=1, threshold=0.35, prevalence=0.2)
    assert (curve.area, curve.sensitivity, curve.specificity) == (0.75, 1, 0.75)
    assert (curve.positive_value, curve.negative_value) == (0.5, 1)


def test_top_5_misses_the_class_that_is_ranked_sixth(clusters):
    """Every image gets the same ranking: six base classes, then six novel ones."""
    data, is_base = with_base_first(clusters([4] * 6), clusters([4] * 6))
    ranking = SimpleNamespace(fit=lambda _: lambda rows: -torch.arange(12.0).expand(len(rows), 12))
    result = large_scale_accuracy(data, is_base, ranking, shots=1, trials=1)
    assert [e.mean for e in vars(result).values()] == pytest.approx([1 / 6, 5 / 6, 1 / 12, 5 / 12])


def test_more_images_of_the_same_patients_narrow_no_interval(check):
    def repeated(cases):
        rows = np.arange(7).repeat(10)
        return summarise(check.probabilities[rows], check.labels[rows], cases, ["well", "ill"])

    same, others = repeated(np.arange(7).repeat(10)), repeated(np.arange(70))
    assert same.interval == check.interval and others.interval[0] > check.interval[0]
    bounds = [roc(c, positive=1, threshold=0.35).at_worst for c in (check, same, others)]
    assert bounds[0] == bounds[1] < bounds[2]


def test_suggested_labels_raise_the_figure_but_neither_chance_nor_the_lower_bound():
    labels = np.arange(10) % 2

    def check(right, origin):
        guesses = np.where(np.arange(10) < right, labels, 1 - labels)
        return summarise(np.eye(2)[guesses], labels, np.arange(10), "ab", (), [origin] * 10)

    given, blind = check(8, "given"), check(8, "blind")
    assert given.accuracy == blind.scored == pytest.approx(0.8)
    assert blind.accuracy == pytest.approx(1 - 0.5 * 0.4**2)
    assert blind.interval[0] == given.interval[0] and blind.interval[1] > given.interval[1]
    assert check(4, "blind").accuracy == pytest.approx(0.4)
