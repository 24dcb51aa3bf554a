import numpy as np
import pytest

from core.assess.self_check import summarise
from core.prediction import Prediction, slice_ranges
from core.volumes.names import all_clear_class
from core.volumes.rule import volume_prediction

NAMED, UNNAMED = ("normal", "tumour"), ("A", "B")


def shares_of(scores):
    finding = 1 / (1 + np.exp(-np.asarray(scores, float)))
    return np.column_stack([1 - finding, finding])


def checked(shares, labels, classes):
    return summarise(shares, labels, np.arange(len(labels)), classes)


def judge(scores, classes=NAMED, spread=1.0, **marks):
    """Log-odds of the second class, from a classifier whose held-out ones were ±4 and `spread`."""
    labels = np.arange(20) % 2
    held_out = 8 * labels - 4 + spread * np.resize([1, 1, -1, -1], 20)
    return answer(shares_of(scores), checked(shares_of(held_out), labels, classes), **marks)


def answer(shares, check, unfamiliar=(), empty=(), volumes=1):
    classes = [own.label for own in check.per_class]
    slices = [
        Prediction("", 0, dict(zip(classes, row, strict=True)), (), False, n in unfamiliar, False)
        for n, row in enumerate(shares.tolist())
    ]
    return volume_prediction(slices, [n in empty for n in range(len(slices))], check, volumes)


def scores_with(finding, depth=30):
    return [6 if n in finding else -4 for n in range(depth)]


@pytest.mark.parametrize("finding", [range(13, 16), range(3), range(2, 30), range(30)])
def test_a_finding_is_named_wherever_it_lies_and_however_long_it_is(finding):
    found = judge(scores_with(finding))
    assert (found.outcome, found.slices) == ("tumour", tuple(n + 1 for n in finding))
    assert found.telling_slice in found.slices and len(found.slice_probabilities) == 30


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("few", [range(13, 16), range(27, 30)])
def test_without_telling_names_neither_class_is_taken_for_the_all_clear(few, sign):
    found = judge(sign * np.array(scores_with(few)), UNNAMED)
    assert found.unsure and found.confidence < 0.8 and found.slices == tuple(n + 1 for n in few)
    assert judge([4 * sign] * 30, UNNAMED).outcome == UNNAMED[sign > 0]


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_errors_hide_no_finding_and_spoil_few_clear_volumes(correlation):
    random, clear, with_finding = np.random.default_rng(0), [], []
    for _ in range(100):
        errors = random.normal(0, 2, 30)
        for n in range(1, 30):
            errors[n] = correlation * errors[n - 1] + (1 - correlation**2) ** 0.5 * errors[n]
        clear.append(judge(errors - 4, spread=2).outcome)
        errors[13:16] += 8
        with_finding.append(judge(errors - 4, spread=2).outcome)
    assert "normal" not in with_finding
    assert clear.count("normal") > 80 and clear.count("tumour") <= 2


def test_a_worse_self_check_rules_out_less():
    scores = np.resize([-1.0, -3, -1, -1, -1], 30)
    assert judge(scores).outcome == "normal" and judge(scores, spread=6).unsure


def test_a_low_finding_shows_against_smooth_flanks():
    scores = np.linspace(-6, -5, 30)
    scores[13:16] += 4
    assert judge(scores).unsure and {14, 15, 16} <= set(judge(scores).slices)


@pytest.mark.parametrize("kind", ["empty", "unfamiliar"])
def test_odd_ends_decide_nothing(kind):
    ends = [*range(8), *range(24, 30)]
    clear = judge(scores_with(ends), **{kind: ends})
    assert (clear.outcome, clear.slices) == ("normal", ()) and clear.telling_slice - 1 not in ends
    assert judge(scores_with([*ends, 13, 14, 15]), **{kind: ends}).slices == (14, 15, 16)
    assert judge(scores_with([]), **{kind: range(30)}).unfamiliar


def test_a_finding_that_runs_into_an_odd_end_is_not_ruled_out():
    scores = np.random.default_rng(0).normal(-4, 2, 30).clip(max=-1)
    scores[:4] = 2, 2, 2, -6
    assert judge(scores, spread=2, unfamiliar=[0]).slices == (2, 3)


def test_strange_slices_raise_a_doubt_inside_a_volume_but_not_between_two():
    inside = judge(scores_with([]), unfamiliar=range(13, 17))
    assert inside.unsure and inside.slices == (14, 15, 16, 17)
    assert judge(scores_with([]), unfamiliar=range(13, 17), volumes=2).outcome == "normal"


def test_one_finding_among_several_classes_is_named_and_two_are_a_doubt():
    sure, labels = np.eye(3) * 0.997 + 0.001, np.arange(30) % 3
    check = checked(sure[labels], labels, ("cyst", "normal", "tumour"))
    slices = np.ones(30, int)
    slices[5:8] = 0
    assert answer(sure[slices], check).outcome == "cyst"
    slices[12:30] = 2
    assert answer(sure[slices], check).unsure


@pytest.mark.parametrize("depth", [2, 3, 7, 30])
def test_it_answers_when_nothing_could_be_held_out(depth):
    check = checked(np.full((2, 2), np.nan), np.arange(2), NAMED)
    assert answer(shares_of(scores_with([], depth)), check).outcome == "normal"
    assert answer(shares_of(scores_with([0, 1], depth)), check).label == "tumour"


@pytest.mark.parametrize(
    ("names", "clear"),
    [
        (["glioma", "no_tumor"], "no_tumor"),
        (["01 Normal scans", "abnormal"], "01 Normal scans"),
        (["COVID", "non-COVID"], "non-COVID"),
        (["no", "yes"], "no"),
        (["clear cell", "papillary"], None),
        (["gram negative", "gram positive"], None),
        (["non-small cell", "squamous"], None),
        (["normal", "healthy", "cyst"], None),
        (["normal", "not normal"], "normal"),
        (["enhancing tumour", "non-enhancing tumour"], None),
        (["Class A", "Class B", 0], None),
    ],
)
def test_the_all_clear_class(names, clear):
    assert all_clear_class(names) == clear


def test_slice_ranges():
    assert slice_ranges([20, 14, 15, 16]) == "14 to 16, 20" and slice_ranges([]) == ""
