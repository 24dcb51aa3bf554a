"""Shortcuts, sides, classes from one case, and a class that must not be missed."""

import numpy as np
import pytest

from core import FewShotClassifier, Region, load_classifier
from core.assess.intervals import area_interval, wilson_interval
from core.assess.safety_net import SafetyNet
from core.assess.self_check import summarise
from core.errors import InputError
from tests.shapes import shape, shapes


def lettered(numbers, kinds=("disc", "disc")):
    """Two classes, of which the first has a letter."""
    images = [shape(kinds[n % 2], n, letter=not n % 2) for n in numbers]
    return images, ["ill" if n % 2 == 0 else "well" for n in numbers]


def test_a_letter_is_found_and_answers_that_rest_on_it_are_withheld(tmp_path):
    classifier, queries = FewShotClassifier().fit(*lettered(range(10))), lettered(range(10, 20))[0]
    check = classifier.self_check()
    assert check.shortcut.label == "ill" and check.tone == "poor"
    assert "wrong reason" in check.verdict
    assert all(right < 0.3 and bottom < 0.3 for _, (_, _, right, bottom) in check.shortcut.spots)
    withheld = classifier.classify(queries)
    assert sum(p.unsure for p in withheld) >= 8 and "shortcut" in {p.reason for p in withheld}
    classifier.save(tmp_path / "saved")
    assert load_classifier(tmp_path / "saved").classify(queries) == withheld

    accepted = classifier.set_params(accept_shortcut=True).classify(queries)
    assert [p.probabilities for p in accepted] == [p.probabilities for p in withheld]
    assert sum(p.unsure for p in accepted) <= 4
    assert "wrong reason" not in classifier.self_check().verdict
    boxed = FewShotClassifier(region=Region(check.shortcut.box)).fit(*lettered(range(10)))
    assert not boxed.self_check().shortcut


def test_a_box_narrows_within_the_box_that_an_image_has():
    assert Region((0.6, 0.1, 1, 0.3), 0.5).narrowed((0.5, 0, 1, 0.5)) == Region(
        (0.8, 0.1, 1, 0.2), 0.5
    )


def test_answers_that_stand_without_the_letter_are_kept():
    classifier = FewShotClassifier().fit(*lettered(range(10), ("ring", "wedge")))
    queries, labels = lettered(range(10, 20), ("ring", "wedge"))
    assert classifier.self_check().shortcut
    assert [p.outcome for p in classifier.classify(queries)] == labels


def test_a_letter_on_every_class_is_no_shortcut(classifier):
    marked = FewShotClassifier().fit(*shapes(("ring", "wedge"), range(5), letter=True))
    assert not marked.self_check().shortcut and not classifier.self_check().shortcut


def test_while_side_is_unclear_those_classes_are_unsure_until_the_user_says(monkeypatch):
    def sided(numbers):
        pictures = [shape("disc", n)[:, 40:] for n in numbers]
        return [np.fliplr(p) if n % 2 else p for n, p in zip(numbers, pictures, strict=True)]

    # Evidence that can be nearly enough, and never enough.
    monkeypatch.setattr("core.stages.orientation._CLOSER", 0)
    monkeypatch.setattr("core.stages.orientation._EVIDENCE", 4)
    for name in ("_NEARLY", "_WHEN_TOLD"):
        monkeypatch.setattr(f"core.stages.orientation.{name}", 4)
    examples, queries = (sided(range(10)), [0, 1] * 5), sided(range(10, 20))
    unasked = FewShotClassifier().fit(*examples)
    assert unasked.self_check().unclear_sides == (0, 1) and "side" in unasked.self_check().verdict
    assert {p.reason for p in unasked.classify(queries)} == {"side unclear"}
    told = FewShotClassifier(side_matters=True).fit(*examples)
    assert [p.outcome for p in told.classify(queries)] == ["0", "1"] * 5
    assert not FewShotClassifier(side_matters=False).fit(*examples).self_check().unclear_sides


def test_a_class_from_one_case_is_named_and_lowers_the_confidence():
    images, labels = shapes(("disc", "ring"), range(3))
    alone = FewShotClassifier().fit(images, labels, labels)
    assert alone.self_check().one_case_classes == ("disc", "ring")
    assert "one case each" in alone.self_check().verdict
    assert alone.fitted.temperature < 0.7 * alone.fitted.scorer.head.temperature


def scored(count, seed, apart=2.0):
    labels = np.arange(count) % 2
    odds = apart * (np.random.default_rng(seed).normal(size=count) + apart * (labels - 0.5))
    shares = 1 / (1 + np.exp(-odds))
    return summarise(np.stack([1 - shares, shares], 1), labels, np.arange(count), "ab")


def test_the_safety_net_reaches_its_target_on_new_images():
    new = scored(20_000, 99)
    for target in (0.97, 0.99):
        nets = [SafetyNet.of(scored(40, seed), 1, target) for seed in range(30)]
        caught = np.mean([net.evidence(new).caught for net in nets]) / 10_000
        assert target - 0.005 < caught < 0.999


def test_it_says_how_many_more_cases_the_target_needs():
    check = scored(10, 0, apart=6)
    evidence = SafetyNet.of(check, 1, 0.95).evidence(check)
    assert (evidence.caught, evidence.tested, evidence.more_cases) == (5, 5, 68)
    assert wilson_interval(1, 72)[0] < 0.95 < wilson_interval(1, 73)[0]


def test_the_class_that_must_not_be_missed_governs_outcomes_and_is_saved(tmp_path):
    examples, queries = shapes(("disc", "ring"), range(2)), shapes(["disc"], range(2, 8))[0]
    plain = FewShotClassifier().fit(*examples).classify(queries)
    FewShotClassifier(must_not_miss=np.str_("ring"), sensitivity=0.999).fit(*examples).save(
        tmp_path / "a"
    )
    wary = load_classifier(tmp_path / "a").classify(queries)
    assert {p.outcome for p in plain} == {"disc"}
    assert {(p.label, p.outcome, p.reason) for p in wary} == {("disc", "Unsure", "must not miss")}
    for wrong, message in (({"must_not_miss": "x"}, "no class"), ({"sensitivity": 95}, "0.999")):
        with pytest.raises(InputError, match=message):
            FewShotClassifier(**wrong).fit(*examples)


def test_a_test_of_one_class_gives_its_sensitivity(classifier, cells):
    check = classifier.self_check(cells[2][:4], cells[3][:4])
    assert check.per_class[0].sensitivity_interval == wilson_interval(1, 4)
    assert check.accuracy is None and "found 4 of 4" in check.verdict


def test_the_interval_of_an_area_holds_and_narrows():
    rng, hits = np.random.default_rng(0), []
    for _ in range(300):
        area = (rng.normal(1.19, 1, (6, 1)) > rng.normal(0, 1, 9)).mean()  # truly 0.8
        low, high = area_interval(area, 6, 9)
        hits.append(low < 0.8 < high)
    assert np.mean(hits) > 0.92
    assert area_interval(1, 5, 5)[0] < 0.8 < 0.95 < area_interval(1, 100, 100)[0]
