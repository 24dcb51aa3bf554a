import cv2
import numpy as np
import pytest

from core import FewShotClassifier, FewsightError, read_image
from core.encoders.cache import MemoryStore
from tests.pictures import CAT, TEXTURES, dicom, noise, save


def test_it_classifies_and_flags_a_stranger(classifier, cells):
    *answers, cat = classifier.classify([*cells[2], CAT])
    assert [answer.outcome for answer in answers] == cells[3]
    assert cells[1][answers[0].neighbours[0].index] == cells[3][0]
    assert cat.unfamiliar and cat.outcome == "Unlike your examples"


def test_meaningless_labels_give_few_confident_answers():
    """Over several draws, since luck makes some of them look learnable."""
    answers = []
    for start in range(0, 160, 40):
        classifier = FewShotClassifier().fit([noise(start + n) for n in range(10)], list("ab" * 5))
        answers += classifier.classify(map(noise, range(10, 30)))
    assert np.mean([answer.unsure for answer in answers]) > 0.85


def test_a_result_depends_on_neither_company_nor_order(classifier, cells):
    fresh = FewShotClassifier(store=MemoryStore()).fit(cells[0][::-1], cells[1][::-1])
    alone = np.concatenate([fresh.predict_proba([query]) for query in cells[2][::4]])
    assert alone == pytest.approx(classifier.predict_proba(cells[2])[::4], abs=0.01)


@pytest.mark.parametrize("labels", [[10, 2], ["<b>é", "=1+1 "], [True, False], np.array([3, 1])])
def test_labels_are_the_callers_own_and_one_example_is_enough(cells, labels):
    classifier = FewShotClassifier().fit([cells[0][0], cells[0][-1]], labels)
    assert classifier.predict([cells[2][0], cells[2][-1]]) == list(labels)
    assert classifier.classes_ == sorted(labels)
    assert (
        classifier.self_check().accuracy is None
        and "can't tell yet" in classifier.self_check().verdict
    )


@pytest.mark.parametrize("turn", [np.fliplr, np.flipud, np.rot90])
def test_classes_that_differ_only_by_orientation(turn):
    def marked(number):
        picture = read_image(sorted(TEXTURES.glob("gr*/*"))[number])
        cv2.circle(picture, (40 + number, 60 - number), 16, (255, 255, 255), -1)
        return turn(picture) if number % 2 else picture

    classifier = FewShotClassifier().fit(map(marked, range(10)), [n % 2 for n in range(10)])
    assert np.mean(np.array(classifier.predict(map(marked, range(10, 24)))) == [0, 1] * 7) > 0.9


def test_the_self_check_points_out_copies_and_wrong_labels(cells, tmp_path):
    copy = save(read_image(cells[0][0]), tmp_path / "copy", format="JPEG", quality=95)
    classifier = FewShotClassifier().fit(
        [*cells[0], copy, cells[2][-1]], [*cells[1], "healthy", "healthy"]
    )
    assert classifier.self_check().duplicates == ((0, 12),)
    assert classifier.self_check().suspects == (13,)
    assert [a.is_example for a in classifier.classify([copy, cells[2][0]])] == [True, False]


def test_reviewed_images_and_known_patients_are_not_scored(cells):
    examples, labels, queries, truth = cells
    classifier = FewShotClassifier().fit(examples, labels, origins=["reviewed"] + ["given"] * 11)
    assert classifier.self_check().confusion.sum() == 11
    assert classifier.self_check().rests_on == {"given": 11}
    assert classifier.self_check([*queries, examples[1]], [*truth, labels[1]]).confusion.sum() == 12
    assert classifier.fit(examples, labels, groups=labels).self_check().accuracy is None


@pytest.mark.parametrize("gap", [float("nan"), np.nan, None, "", "NaN"], ids=repr)
def test_images_with_no_patient_are_not_one_patient(classifier, cells, gap):
    check = FewShotClassifier().fit(*cells[:2], groups=[7, 7.0, *[gap] * 10]).self_check()
    assert len(set(check.cases)) == 11 and check.cases[0] == check.cases[1]


def test_a_callers_groups_join_the_headers_patients(tmp_path):
    patients = ["P1", "P1", "P2", "P3"]
    scans = [
        dicom(tmp_path / str(n), noise(n)[..., 0], PatientID=p) for n, p in enumerate(patients)
    ]
    classifier = FewShotClassifier("residual").fit(scans, list("aabb"), ["x", "y", "y", None])
    cases = classifier.self_check().cases
    assert cases[0] == cases[1] == cases[2] != cases[3]
    test = classifier.self_check([noise(8), noise(9)], ["a", "b"], groups=["p3", "P4"])
    assert test.tested.tolist() == [False, True]


def test_the_same_files_twice_narrow_no_interval(cells):
    examples, labels, queries, truth = cells
    classifier = FewShotClassifier("residual").fit(examples, labels)
    once, twice = (classifier.self_check(queries * n, truth * n) for n in (1, 2))
    assert once.interval == twice.interval
    assert len(set(classifier.fit(examples * 2, labels * 2).self_check().cases)) == 12


def test_the_same_image_in_two_classes_is_named(cells):
    check = FewShotClassifier().fit([*cells[0], cells[0][0]], [*cells[1], "sickle"]).self_check()
    assert check.conflicts == ((0, 12),)
    assert "The same image is in “healthy” and in “sickle”" in check.verdict


def test_residual_chooses_its_feature_by_domain_and_base_classes_come_on_request(cells):
    classifier = FewShotClassifier("residual", head="knowledge").fit(*cells[:2])
    assert classifier.domain_distance().distant and classifier.fitted.parts.names == ("distant",)
    assert classifier.predict([CAT])[0] in cells[1]
    assert classifier.predict_with_base([CAT])[0] not in cells[1]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: FewShotClassifier().predict([CAT]), "no examples yet"),
        (lambda: FewShotClassifier().fit([], []), "No images"),
        (lambda: FewShotClassifier().fit([CAT, CAT], ["a"]), "2 images but 1 labels"),
        (lambda: FewShotClassifier().fit([CAT, CAT], ["a", float("nan")]), "no label"),
        (
            lambda: FewShotClassifier().fit([CAT, "gone.png"], ["a", "b"]),
            "gone.png: there is no such",
        ),
        (lambda: FewShotClassifier("nonsense").fit([CAT, CAT], ["a", "b"]), "no model called"),
        (lambda: FewShotClassifier(head="x").fit([CAT, CAT], ["a", "b"]), "no head called"),
    ],
)
def test_misuse_gets_a_plain_error(misuse, message):
    with pytest.raises(FewsightError, match=message):
        misuse()
