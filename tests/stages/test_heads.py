from dataclasses import replace

import pytest
import torch

from core.registry import HEADS, make_head
from core.stages.heads.ridge import RidgeHead
from core.stages.learner import Learner
from core.stages.orientation import orient
from core.stages.scaling import Scaling

every_head = pytest.mark.parametrize(
    "learner", [Learner(make_head(name, words=None, knowledge=None)) for name in HEADS], ids=HEADS
)


@every_head
def test_the_contract(learner, clusters):
    support, queries = clusters([1, 3, 30]), clusters([5, 5, 5], seed=1)
    scorer = learner.fit(support)
    rows = queries.originals.clone().requires_grad_()
    scores = scorer(rows)
    assert scores.argmax(1).equal(queries.labels)
    torch.testing.assert_close(scorer(rows[:1]), scores[:1])
    assert torch.autograd.grad(scores[0, 0], rows)[0][0].any()
    assert learner.held_out(support).isnan().any(1).tolist() == [True] + [False] * 33


@every_head
def test_a_case_is_held_out_together(learner, clusters):
    """Labels mean nothing here, but each patient's two images are twins."""
    noise = clusters([12, 12], noise=1000)
    twins = noise.take(torch.arange(24).repeat_interleave(2))

    def accuracy(examples):
        return (learner.held_out(examples).argmax(1) == examples.labels).float().mean()

    assert accuracy(twins) < 0.7 < accuracy(replace(twins, cases=torch.arange(48)))


def test_ridge_is_fair_to_a_small_class(clusters):
    queries = clusters([200, 200], noise=3, seed=100)
    right = [
        Learner(RidgeHead()).fit(clusters([2, 12], noise=3, seed=seed))(queries.originals).argmax(1)
        == queries.labels
        for seed in range(10)
    ]
    assert torch.stack(right).view(10, 2, 200).float().mean((0, 2)).min() > 0.65


def test_without_turned_views_the_layout_is_kept_only_if_it_helps(clusters):
    telling, noise = clusters([30, 30], width=8), clusters([30, 30], width=8, noise=1000, seed=1)

    def kept(*parts):
        rows = torch.cat([part.descriptors for part in parts], 2)
        return orient(replace(telling, descriptors=rows, widths=(8, 8), has_layout=True))[1].widths

    assert (kept(telling, noise), kept(noise, telling)) == ((8,), (8, 8))


def test_whitening_plays_down_the_column_that_views_change(clusters):
    still = clusters([5, 5], width=8)
    views = still.descriptors.repeat(1, 2, 1)
    unchanged = Scaling.of(replace(still, descriptors=views), whiten=True)
    torch.testing.assert_close(unchanged.scale, Scaling.of(still).scale)
    views[:, 1, 0] += 1
    scale = Scaling.of(replace(still, descriptors=views), whiten=True).scale
    assert (scale[0] / scale[1:]).tolist() == pytest.approx([(1 + 8 / 0.3) ** -0.5] * 7, rel=1e-3)


def test_ridge_gives_the_same_scores_in_both_of_its_forms(clusters):
    narrow = clusters([10, 10], width=8)
    wide = replace(
        narrow, descriptors=torch.nn.functional.pad(narrow.descriptors, (0, 40)), widths=(48,)
    )
    first, second = (Learner(RidgeHead()).fit(e)(e.originals) for e in (narrow, wide))
    torch.testing.assert_close(first, second, atol=1e-4, rtol=0)
