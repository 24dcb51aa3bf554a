"""The survey's statistics, on points whose truth is known."""

import numpy as np
import pytest
import torch

from core.surveying.places import sketched
from core.surveying.rare import rare_calls
from core.surveying.source import Reference
from core.surveying.suggestions import suggested
from core.surveying.untaught import find_untaught

CENTRES = np.random.default_rng(0).normal(size=(6, 200)) / 200**0.5
ELSEWHERE = 0.8 * CENTRES[5]


def points(counts, seed=1, shift=0):
    labels = np.repeat(np.arange(len(counts)), counts)
    noise = np.random.default_rng(seed).normal(size=(len(labels), 200)) / 200**0.5
    return (CENTRES[labels] + noise + shift).astype(np.float32), labels


def reference(*groups):
    places, labels = map(np.concatenate, zip(*groups, strict=True))
    return Reference(places, labels, np.arange(len(labels)))


@pytest.mark.parametrize("shots", [1, 5, 40])
@pytest.mark.parametrize("counts", [(10, 10, 10), (300, 0, 0), (1, 2, 40)])
def test_a_shift_shows_and_no_mix_of_classes_does(shots, counts):
    examples, cases = reference(points([shots] * 3, 2)), np.arange(sum(counts))
    assert examples.compare(points(counts)[0], cases) == "same"
    assert examples.compare(points(counts, shift=2 * ELSEWHERE)[0], cases) == "other"


def test_a_source_counts_as_adapted_to_only_once_several_examples_come_from_it():
    batch, own = points([20] * 3, shift=ELSEWHERE)[0], points([5] * 3, 2)
    found = [
        reference(own, points(counts, 3, ELSEWHERE)).compare(batch, np.arange(60))
        for counts in ([1, 0, 0], [2, 2, 2])
    ]
    assert found == ["other", "adapted"]


def test_many_images_of_two_cases_are_weaker_evidence_than_as_many_cases():
    examples, batch = reference(points([20] * 3, 2)), points([20] * 3, shift=0.45 * ELSEWHERE)[0]
    assert examples.compare(batch, np.arange(60)) == "other"
    assert examples.compare(batch, np.arange(60) % 2) == "same"


@pytest.mark.parametrize("each", [30, 400])
def test_a_cluster_without_examples_is_one_group_in_any_order(each):
    (batch, labels), examples = points([each] * 4), points([5] * 3, 2)[0]
    for order in (np.arange(len(batch)), np.random.default_rng(0).permutation(len(batch))):
        found = find_untaught(batch[order], np.full(len(batch), 0.9), order, examples)
        assert [set(order[group]) for group in found.groups] == [set(np.flatnonzero(labels == 3))]
        assert found.doubted[labels[order] < 3].mean() < 0.05


def test_one_patients_images_are_no_group():
    (batch, labels), examples = points([30] * 4), points([5] * 3, 2)[0]
    cases = np.where(labels == 3, -1, np.arange(120))
    assert not find_untaught(batch, np.full(120, 0.9), cases, examples).groups


def test_rare_calls_are_discounted_as_bayes_would_and_even_ones_are_not():
    rng, apart = np.random.default_rng(0), 2.5

    def found(share):
        truth = rng.random(4000) < share
        scores = 1 / (1 + np.exp(-apart * (rng.normal(size=4000) + apart * (truth - 0.5))))
        calls = np.select([scores > 0.8, scores < 0.2], [1, 0], -1)
        return rare_calls(np.stack([1 - scores, scores], 1), calls), truth

    rare, truth = found(0.02)
    assert list(rare) == [1] and truth[rare[1].images].mean() < 0.4
    assert rare[1].likely_real == pytest.approx(truth[rare[1].images].sum(), rel=0.25)
    assert not found(0.5)[0]


def test_suggestions_cover_every_cluster_and_pass_over_what_is_taught():
    (batch, labels), examples = points([60, 20, 10]), points([5], 2)[0]
    assert sorted(labels[suggested(batch, 3, examples[:0])]) == [0, 1, 2]
    assert sorted(labels[suggested(batch, 2, examples)]) == [1, 2]
    assert sorted(suggested(batch[:4], 9, examples)) == [0, 1, 2, 3]


def test_a_sketch_keeps_dot_products():
    rows = torch.nn.functional.normalize(torch.rand(9, 3000) - 0.3)
    sketch = sketched(rows).astype(np.float32)
    assert sketch @ sketch.T == pytest.approx((rows @ rows.T).numpy(), abs=0.15)
