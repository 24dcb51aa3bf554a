from dataclasses import replace

import pytest
import torch

from core.heads.knowledge import KnowledgeHead
from core.heads.orientation import trusted
from core.heads.prototypes import PrototypeHead
from core.heads.ridge import RidgeHead
from core.heads.scaling import Scaling

every_head = pytest.mark.parametrize(
    "head", [RidgeHead(), PrototypeHead(), KnowledgeHead()], ids=type
)


@every_head
def test_the_contract(head, clusters):
    fitted, queries = head.fit(clusters([1, 3, 30])), clusters([5, 5, 5], seed=1)
    rows = queries.originals.clone().requires_grad_()
    scores = fitted.scores(rows)
    assert scores.argmax(1).equal(queries.labels)
    torch.testing.assert_close(fitted.scores(rows[:1]), scores[:1])
    assert torch.autograd.grad(scores[0, 0], rows)[0][0].any()
    assert fitted.held_out().isnan().any(1).tolist() == [True] + [False] * 33


@every_head
def test_a_group_is_held_out_together(head, clusters):
    """Labels mean nothing here, but each patient's two images are twins."""
    noise = clusters([12, 12], noise=1000)
    twins = noise.take(torch.arange(24).repeat_interleave(2))

    def accuracy(examples):
        return (head.fit(examples).held_out().argmax(1) == examples.labels).float().mean()

    assert accuracy(twins) < 0.7 < accuracy(replace(twins, groups=torch.arange(48)))


def test_ridge_is_fair_to_a_small_class(clusters):
    queries = clusters([200, 200], noise=3, seed=100)
    right = [
        RidgeHead().fit(clusters([2, 12], noise=3, seed=seed)).scores(queries.originals).argmax(1)
        == queries.labels
        for seed in range(10)
    ]
    assert torch.stack(right).view(10, 2, 200).float().mean((0, 2)).min() > 0.65


def test_without_turned_views_the_layout_is_kept_only_if_it_helps(clusters):
    telling, noise = clusters([30, 30], width=8), clusters([30, 30], width=8, noise=1000, seed=1)

    def kept(*parts):
        rows = torch.cat([part.descriptors for part in parts], 2)
        return trusted(replace(telling, descriptors=rows, widths=(8, 8), has_layout=True)).widths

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
    first, second = (RidgeHead().fit(e).scores(e.originals) for e in (narrow, wide))
    torch.testing.assert_close(first, second, atol=1e-4, rtol=0)
