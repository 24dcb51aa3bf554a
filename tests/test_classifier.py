from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from core import FewShotClassifier, FewsightError, Region, read_image, read_sample
from core.encoders.cache import MemoryStore
from core.explain.activations import Activations
from core.explain.layer_study import LayerStudy, layer_weights
from tests.pictures import CAT, TEXTURES, noise, save, split


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"head": "prototypes"},
        {"head": "knowledge"},
        {"model": "thorough"},
        {"model": "residual"},
        {"model": "residual", "feature": "near"},
        {"model": "three-stream"},
        {"model": "resnet18.a1_in1k"},
    ],
    ids=str,
)
def test_every_model_keeps_the_contract(options):
    examples, labels, queries, truth = split(TEXTURES, shots=2)
    classifier = FewShotClassifier(**options).fit(examples, labels)
    assert np.mean(np.array(classifier.predict(queries)) == truth) > 0.6
    assert classifier.predict_proba(queries).sum(1) == pytest.approx(1, abs=1e-5)
    assert classifier.self_check().confusion.sum() == 6
    clip = np.stack([read_image(query)[:150] for query in queries[:2]])
    why = classifier.explain(clip, frame=1)
    assert why.mask.dtype == bool and why.mask.shape == (150, 192)
    for picture in (why.cam, why.sharp_cam, why.saliency):
        assert picture.shape == (150, 192) and 0 <= picture.min() < picture.max() <= 1
    assert len(why.stream_cams) == (3 if options.get("model") == "three-stream" else 1)
    layer = classifier.encoder.layers[-1]
    assert Activations.of(classifier.encoder, read_sample(clip)).colours(layer).shape == (
        150,
        192,
        3,
    )
    study = LayerStudy(classifier.fitted)
    assert study.accuracy(layer) > 0.3 and study.channels(layer)[0].favours in labels
    assert sum(layer_weights(classifier.fitted).values()) == pytest.approx(1)
    plain, *changed = (
        classifier.predict_proba(replace(read_sample(CAT), region=region))
        for region in (Region(), Region(box=(0, 0, 0.5, 0.5)), Region(threshold=0.8))
    )
    assert not any(np.allclose(plain, other) for other in changed)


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


def test_residual_finds_copies_whatever_its_near_feature_does(cells):
    classifier = FewShotClassifier("residual")
    described = classifier.described(cells[0][:11])
    parts = described[0].descriptors.clone().split(list(classifier.encoder.widths.values()), -1)
    dict(zip(classifier.encoder.widths, parts, strict=True))["near"].neg_()
    copy = replace(classifier.described(cells[0][11:])[0], descriptors=torch.cat(parts, -1))
    assert classifier.teaching([*described, copy], cells[1]).duplicates == [(0, 11)]


def test_reviewed_images_and_known_patients_are_not_scored(cells):
    examples, labels, queries, truth = cells
    classifier = FewShotClassifier().fit(examples, labels, reviewed=[True] + [False] * 11)
    assert classifier.self_check().confusion.sum() == 11
    assert classifier.self_check([*queries, examples[1]], [*truth, labels[1]]).confusion.sum() == 12
    assert classifier.fit(examples, labels, groups=labels).self_check().accuracy is None


def test_residual_chooses_its_feature_by_domain_and_base_classes_come_on_request(cells):
    classifier = FewShotClassifier("residual", head="knowledge").fit(*cells[:2])
    assert classifier.domain_distance().distant and classifier.fitted.teaching.feature == (
        "distant",
    )
    assert classifier.predict([CAT])[0] in cells[1]
    assert classifier.predict_with_base([CAT])[0] not in cells[1]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: FewShotClassifier().predict([CAT]), "no examples yet"),
        (lambda: FewShotClassifier().fit([], []), "No images"),
        (lambda: FewShotClassifier().fit([CAT, CAT], ["a"]), "2 images but 1 labels"),
        (lambda: FewShotClassifier().fit([CAT, CAT], ["a", "a"]), "two classes"),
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
