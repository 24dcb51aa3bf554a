import shutil
from dataclasses import fields

import numpy as np
import pytest
import torch

from core import FewShotClassifier, Region, classifier_file, load_classifier, read_image
from core.assets import CHECKPOINTS
from core.data.file_kinds import own_kind
from core.data.sample import shrink
from core.errors import InputError, ModelError, StorageError
from core.identity.case_ids import case_ids
from core.registry import HEADS
from tests.pictures import CAT, VERSION_1, noise, save
from tests.shapes import shape


@pytest.mark.parametrize(
    "options",
    [
        *({"head": head} for head in HEADS),
        {"model": "residual", "head": "knowledge"},
        {"model": "residual", "feature": "block2+near", "region": Region((0, 0, 0.9, 1))},
    ],
    ids=str,
)
def test_a_saved_classifier_answers_exactly_as_before(options, cells, tmp_path):
    examples, labels, queries, truth = cells
    first = FewShotClassifier(**options).fit([*examples, examples[0]], [*labels, "sickle"])
    first.save(tmp_path / "no suffix")
    assert [path.name for path in tmp_path.iterdir()] == ["no suffix"]
    assert own_kind(tmp_path / "no suffix") == "classifier"
    second = load_classifier(str(tmp_path / "no suffix"))
    images = [*queries, CAT, shrink(read_image(examples[1]), 120)]
    assert second.classify(images) == first.classify(images) and second.classes_ == first.classes_
    assert second.classify(images)[-1].is_example
    assert np.array_equal(second.heatmaps(CAT).cam, first.heatmaps(CAT).cam)
    for arguments in ((), (queries, truth)):
        before, after = first.self_check(*arguments), second.self_check(*arguments)
        for field in fields(before):
            np.testing.assert_equal(getattr(after, field.name), getattr(before, field.name))
    if first.fitted.scorer_with_base:
        assert second.predict_with_base(images) == first.predict_with_base(images)


@pytest.mark.parametrize("labels", [[1, 0], [True, False], [0.5, 2.0], ["é", "0"]], ids=str)
def test_labels_keep_their_type(labels, tmp_path):
    images = [noise(0), noise(1) // 4]
    FewShotClassifier("residual").fit(images, np.array(labels)).save(tmp_path / "a")
    assert repr(load_classifier(tmp_path / "a").predict(images)) == repr(labels)


def test_labels_that_would_come_back_changed_are_refused(tmp_path):
    with pytest.raises(InputError, match="text or numbers"):
        FewShotClassifier("residual").fit([noise(0), noise(1)], [(1,), (2,)]).save(tmp_path / "a")


def test_it_is_small_and_holds_no_pixels_names_or_patients(tmp_path, monkeypatch):
    monkeypatch.setattr("core.classifier._MOST_VIEWS", 1)  # views take time, and no room
    files = [save(noise(n), tmp_path / f"SECRET-{n}.png") for n in range(48)]
    groups = [f"SECRET-P{n // 2}" for n in range(48)]
    FewShotClassifier("thorough").fit(files, list("abcdef" * 8), groups).save(tmp_path / "a")
    content = (tmp_path / "a").read_bytes()
    assert len(content) < 5e6
    for secret in ("SECRET", str(tmp_path), *case_ids(groups[0])):
        assert secret.encode() not in content
    assert noise(0).tobytes()[:24] not in content and b"PNG\r\n" not in content


@pytest.mark.parametrize("kind", ["cut", "tensor", "header", "empty", "checkpoint", "pickle"])
def test_damaged_and_foreign_files(classifier, tmp_path, kind):
    classifier.save(path := tmp_path / "mine")
    whole = path.read_bytes()
    if kind == "pickle":
        torch.save({"a": torch.ones(1)}, path)
    elif kind == "checkpoint":
        shutil.copy(CHECKPOINTS / "residual.safetensors", path)
    else:
        spoilt = {"cut": whole[:-9], "tensor": whole[:-9] + b"x" * 9, "empty": b""}
        path.write_bytes(spoilt.get(kind, whole.replace(b"sickle", b"pickle")))
    with pytest.raises(StorageError, match="mine is damaged"):
        load_classifier(path)


def test_a_missing_and_a_newer_file_are_named(classifier, tmp_path, monkeypatch):
    with pytest.raises(StorageError, match="no file called"):
        load_classifier(tmp_path / "a")
    classifier.save(tmp_path / "a")
    monkeypatch.setattr(classifier_file, "FORMAT_VERSION", 0)
    with pytest.raises(StorageError, match="newer Fewsight"):
        load_classifier(tmp_path / "a")


def test_a_moved_checkpoint_is_found_beside_it_or_where_it_is_said_to_be(cells, tmp_path):
    (tmp_path / "mine").mkdir()
    checkpoint = shutil.copy(CHECKPOINTS / "residual.safetensors", tmp_path / "mine" / "net")
    classifier = FewShotClassifier(checkpoint).fit(*cells[:2])
    expected = classifier.classify([CAT])
    classifier.save(tmp_path / "mine" / "saved")
    theirs = (tmp_path / "mine").rename(tmp_path / "theirs")
    assert load_classifier(theirs / "saved").classify([CAT]) == expected
    elsewhere = (theirs / "net").rename(tmp_path / "elsewhere")
    assert load_classifier(theirs / "saved", model=elsewhere).classify([CAT]) == expected
    with pytest.raises(ModelError, match="net"):
        load_classifier(theirs / "saved")
    with pytest.raises(ModelError, match="other weights"):
        load_classifier(theirs / "saved", model="three-stream")


def test_version_1_gives_what_it_gave():
    classifier = load_classifier(VERSION_1.with_suffix(".classifier"))
    queries = [shape("disc", 7), shape("ring", 7), shape("ring", 8, letter=True)]
    gave = [[0.989, 0.011], [0.01, 0.99], [0.021, 0.979]]
    assert classifier.predict_proba(queries) == pytest.approx(np.array(gave), abs=0.02)
    assert [answer.outcome for answer in classifier.classify(queries)] == ["disc", "ring", "ring"]
    check = classifier.self_check()
    assert check.confusion.diagonal().tolist() == [3, 3] and check.shortcut.box == (0, 0.218, 1, 1)
    assert (classifier.must_not_miss, classifier.sensitivity) == ("ring", 0.9)
    assert [a.is_example for a in classifier.classify([shape("ring", 2), queries[1]])] == [
        True,
        False,
    ]
