import numpy as np
import pytest

from core import FewShotClassifier, load_classifier
from core.errors import InputError
from tests.pictures import CAT
from tests.shapes import shape_files, shapes

TAUGHT = ("disc", "ring", "wedge")


@pytest.fixture(scope="module")
def taught():
    return FewShotClassifier().fit(*shapes(TAUGHT, range(5)))


def test_the_examples_own_source_is_answered_however_uneven(taught):
    images, labels = shapes(TAUGHT, range(5, 35))
    for batch in (slice(None), slice(33)):
        survey = taught.survey(images[batch])
        assert not (survey.other_source or survey.untaught)
        assert np.mean(np.equal([p.outcome for p in survey.predictions], labels[batch])) > 0.85


def test_another_source_changes_outcomes_alone_and_labels_adapt_to_it(taught, tmp_path):
    images, labels = shapes(TAUGHT, range(12), site="there")
    survey, alone = taught.survey(images), list(taught.stream(images))
    assert survey.other_source and survey.predictions == taught.classify(images)
    assert {(p.unsure, p.reason) for p in survey.predictions} == {(True, "other source")}
    assert [p.probabilities for p in survey.predictions] == [p.probabilities for p in alone]
    assert not all(p.unsure for p in alone)
    taught.save(tmp_path / "saved")
    assert load_classifier(tmp_path / "saved").classify(images) == survey.predictions

    examples, known = shapes(TAUGHT, range(5))
    new = survey.to_label
    adapted = FewShotClassifier().fit(
        examples + [images[i] for i in new], known + [labels[i] for i in new]
    )
    after = adapted.survey(images)
    assert after.from_adapted_source and not after.other_source
    assert np.mean(np.equal([p.outcome for p in after.predictions], labels)) > 0.8
    assert not adapted.survey(shapes(TAUGHT, range(5, 15))[0]).other_source


def test_only_the_folder_that_differs_is_doubted(taught, tmp_path):
    own = sorted(shape_files(tmp_path / "north", TAUGHT, range(5, 25)).glob("*/*"))
    other = sorted(shape_files(tmp_path / "south", TAUGHT, range(8), site="there").glob("*/*"))
    assert taught.survey(own + other).from_other_source == list(range(60, 84))


def test_one_case_that_differs_keeps_its_answers(taught):
    images = shapes(TAUGHT, range(12), site="there")[0]
    survey = taught.survey(images, groups=["P1"] * 36)
    assert survey.odd_cases == [list(range(36))] and not survey.other_source
    assert survey.predictions == list(taught.stream(images))


def test_an_untaught_class_is_set_aside_even_in_a_folder_of_its_own(tmp_path):
    classifier = FewShotClassifier().fit(*shapes(("disc", "wedge"), range(5)))
    files = sorted(shape_files(tmp_path, ("disc", "ring", "wedge"), range(5, 25)).glob("*/*"))
    survey = classifier.survey(files)
    [group] = survey.untaught
    assert not survey.other_source and len(group) >= 15
    assert {(files[i].parent.name, survey.predictions[i].reason) for i in group} == {
        ("ring", "untaught class")
    }


def test_one_class_says_like_these_or_not(tmp_path):
    classifier = FewShotClassifier().fit(*shapes(["ring"], range(6)))
    own, others = (classifier.classify(shapes([k], range(6, 16))[0]) for k in ("ring", "star"))
    assert [p.outcome for p in own].count("ring") >= 6
    assert {p.outcome for p in [*others, *classifier.classify([CAT])]} == {"Unlike your examples"}
    assert "one class" in classifier.self_check().verdict and classifier.heatmaps(CAT).cam.any()
    classifier.save(tmp_path / "one")
    assert load_classifier(tmp_path / "one").classify([CAT]) == classifier.classify([CAT])


def test_suggest_works_before_and_after_fit(taught):
    images, labels = shapes((*TAUGHT, "star"), range(10))
    assert len({labels[i] for i in FewShotClassifier().suggest(images, 4)}) == 4
    chosen = taught.suggest(images, 3)
    assert labels[chosen[0]] == "star" and not {0, 1, 2, 3, 4} & set(taught.suggest(images, 99))
    assert taught.suggest([], 3) == taught.suggest(images, 0) == taught.classify([]) == []
    with pytest.raises(InputError, match="whole number"):
        taught.suggest(images, 0.5)


def test_an_untaught_class_is_found_across_two_patients_and_in_a_small_batch():
    classifier = FewShotClassifier().fit(*shapes(("disc", "wedge"), range(5)))
    new, known = shapes(["ring"], range(12))[0], shapes(("disc", "wedge"), range(5, 20))[0]
    survey = classifier.survey(new + known, groups=["P1", "P2"] * 6 + [None] * 30)
    assert all(p.unsure or p.unfamiliar for p in survey.predictions[:12]) and not survey.odd_cases
    survey = classifier.survey(new[:10] + known[::4])
    assert survey.untaught and not survey.other_source


@pytest.mark.parametrize("model", ["default", "residual"])
def test_one_example_alone_is_never_sure(model):
    classifier = FewShotClassifier(model).fit(*shapes(["ring"], [0]))
    assert all(p.unsure for p in classifier.classify(shapes(("ring", "star"), range(3))[0]))


def test_a_test_of_the_only_class_counts_what_is_unlike_it_as_missed():
    classifier = FewShotClassifier().fit(*shapes(["ring"], range(6)))
    assert (
        "found 0 of 4" in classifier.self_check(shapes(["star"], range(4))[0], ["ring"] * 4).verdict
    )


def test_copies_are_no_further_evidence_and_share_their_doubts(taught):
    own, other = (shapes(TAUGHT, range(5, 8), site=site)[0] for site in ("here", "there"))
    survey = taught.survey(own * 8)
    assert survey.predictions == taught.classify(own) * 8 and not survey.odd_cases
    assert taught.survey(other * 3).from_other_source == list(range(27))
