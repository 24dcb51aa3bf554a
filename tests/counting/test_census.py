"""Shares from made-up answers, whose truth is known."""

import numpy as np
import pytest

from core.counting.census import Census, Item
from core.errors import InputError
from core.prediction import Prediction


def answer(shares, classes="ab", **fields):
    best = int(np.argmax(shares))
    own = {"unsure": shares[best] < 0.8, "unfamiliar": False, "is_example": False} | fields
    return Prediction(
        classes[best], shares[best], dict(zip(classes, shares, strict=True)), (), **own
    )


def batch(seed, count=125, prevalence=0.02, lean=0.0):
    """A classifier that is calibrated for even classes, unless it leans towards "b"."""
    rng = np.random.default_rng(seed)
    truth = rng.random(count) < prevalence
    shares = 1 / (1 + np.exp(-rng.normal(np.where(truth, 4, -4) + lean, 8**0.5)))
    return [answer([1 - p, p]) for p in shares.tolist()], ["ab"[own] for own in truth.tolist()]


def checked(answers, truth, count=30, **each):
    def census(rows):
        items = [
            Item(
                a, truth[i] if i in rows else None, i in rows, **{k: v[i] for k, v in each.items()}
            )
            for i, a in enumerate(answers)
        ]
        return Census(items, "ab")

    return census(set(census(()).to_check(count)))


@pytest.mark.parametrize(("prevalence", "lean"), [(0.02, 0), (0.3, 2), (0.5, -2)])
def test_a_checked_share_is_near_the_truth_and_its_interval_holds(prevalence, lean):
    errors, counting, held = [], [], []
    for seed in range(20):
        answers, truth = batch(seed, 125, prevalence, lean)
        share, real = checked(answers, truth).total.shares["b"], truth.count("b") / 125
        errors.append(abs(share.estimate - real))
        counting.append(abs(sum(a.label == "b" for a in answers) / 125 - real))
        held.append(share.interval[0] <= real <= share.interval[1])
    assert np.mean(errors) < 0.03 < np.mean(counting) and sum(held) >= 18


def test_every_image_is_accounted_for_and_the_groups_add_up():
    answers, truth = batch(0, 90, 0.4)
    answers[0] = answer([0.9, 0.1], unfamiliar=True)
    census = checked(answers, truth, 5, case=[None, *"xy"] * 30, folder=["f", "g"] * 45)
    assert list(census.by_case) == ["x", "y", None]
    for tally in (census.total, *census.by_case.values(), *census.by_folder.values()):
        shares = tally.shares.values()
        assert sum(s.count for s in shares) + tally.unsure + tally.unfamiliar == tally.size
        assert sum(s.estimate for s in shares) == pytest.approx(1, abs=1e-5)
    in_cases = sum(own.size * own.shares["b"].estimate for own in census.by_case.values())
    assert in_cases == pytest.approx(90 * census.total.shares["b"].estimate)


def test_the_order_of_the_images_changes_nothing():
    answers, truth = batch(1, 60, 0.3)
    first, second = checked(answers, truth), checked(answers[::-1], truth[::-1])
    assert first.total.shares["b"].interval == second.total.shares["b"].interval
    assert first.total.shares["b"].estimate == pytest.approx(second.total.shares["b"].estimate)


def test_a_few_checks_are_not_a_sample_and_all_of_them_are_exact():
    answers, truth = batch(2, 60, 0.3)
    assert not checked(answers, truth, 5).total.checked and checked(answers, truth).total.checked
    whole, real = checked(answers, truth, 1000), truth.count("b") / 60
    assert whole.total.shares["b"].interval == (real, real) and whole.to_check(5) == []
    with pytest.raises(InputError, match="whole number"):
        whole.to_check(-1)


def test_labels_that_a_person_chose_to_give_check_nothing():
    answers, truth = batch(3, 60, 0.3)
    items = [Item(a, truth[i] if i < 40 else None) for i, a in enumerate(answers)]
    assert not Census(items, "ab").total.checked


def test_a_new_delivery_needs_checks_of_its_own():
    items = list(checked(*batch(4, 100, 0.3), delivery=["old"] * 100).items)
    census = Census(items + [Item(a, delivery="new") for a in batch(5, 200, 0.3)[0]], "ab")
    assert not census.total.checked and min(census.to_check(30)) >= 100


def test_a_small_new_delivery_is_unchecked_while_the_rest_stay_checked():
    items = list(checked(*batch(4, 100, 0.3), delivery=["old"] * 100).items)
    late = [Item(a, folder="late", delivery="new") for a in batch(5, 6, 0.3)[0]]
    census = Census(items + late, "ab")
    assert [own.checked for own in census.by_folder.values()] == [True, False]
    assert not census.total.checked and max(census.to_check(30)) >= 100


def test_a_class_that_only_the_checks_found_gets_a_share_beyond_them():
    answers, truth = batch(6, 100, 0.5)
    answers += [answer([0.6 + n / 200, 0.4 - n / 200], unfamiliar=True) for n in range(60)]
    other = checked(answers, truth + ["other"] * 60).total.shares["other"]
    assert other.count <= 30 and other.interval[0] <= 60 / 160 <= other.interval[1]
    assert other.estimate > 0.28


def test_one_class_alone_has_a_share_and_an_empty_batch_has_none():
    items = [Item(answer([p], "a", unfamiliar=p < 0.2)) for p in [0.95] * 20 + [0.02] * 20]
    assert 0.3 < Census(items, "a").total.shares["a"].estimate < 0.7
    assert Census([], "ab").total.shares["a"].count == 0 and Census([], "ab").to_check(3) == []


@pytest.mark.parametrize(("found", "counts"), [("b", (1, 2)), ("a", (0, 1))])
def test_while_images_lack_a_label_an_interval_admits_one_more_or_fewer(found, counts):
    """But never fewer than people have labelled."""
    sure = [answer([1 - 1e-6 - n * 1e-8, 1e-6 + n * 1e-8]) for n in range(49)]
    items = [Item(a, "a" if n < 46 else None, n < 46) for n, a in enumerate(sure)]
    shares = Census([*items, Item(answer([1e-6, 1 - 1e-6]), found)], "ab").total.shares
    assert shares["b"].interval == pytest.approx(np.array(counts) / 50)
    assert shares["a"].interval == pytest.approx(1 - np.array(counts[::-1]) / 50)


def test_a_checked_rare_class_never_reads_as_certain():
    for seed in range(6):
        census = checked(*batch(seed, 50, 0.03))
        rare, found = census.total.shares["b"], [item.label for item in census.items].count("b")
        low, likeliest, high = (
            round(50 * s) for s in (rare.interval[0], rare.estimate, rare.interval[1])
        )
        assert found <= low <= max(found, likeliest - 1) and high > likeliest


def test_a_group_is_exact_only_once_all_its_images_are_labelled():
    items = [Item(answer([1 - 1e-6, 1e-6]), "a", folder="done") for _ in range(5)]
    items += [Item(answer([1 - 1e-6, 1e-6]), folder="open") for _ in range(5)]
    groups = Census(items, "ab").by_folder
    assert groups["done"].shares["b"].interval == (0, 0)
    assert groups["open"].shares["b"].interval == (0, 0.2)
