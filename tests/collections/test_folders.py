import shutil
from itertools import product

import numpy as np
import pytest

from core.errors import InputError
from tests.collections.layouts import (
    asked,
    causes,
    classes,
    labels_of,
    make,
    question,
    read,
    settled,
    table,
    zipped,
)
from tests.pictures import dicom, gradient, save

TWO_EACH = {"clear": 2, "opacity": 2}


def tree(root, *levels):
    return make(root, ["/".join(parts) + "/1.png" for parts in product(*levels)])


def mask(path):
    save(np.hypot(*np.ogrid[-16:16, -16:16]) < 9, path)


@pytest.mark.parametrize(
    "levels",
    [
        [["train", "test"], TWO_EACH],
        [["Training Set", "Testing Set"], TWO_EACH],
        [["seg_train", "seg_test"], ["images"], TWO_EACH],
        [["batch1", "Batch 2"], TWO_EACH],
        [TWO_EACH, ["train", "val"]],
        [TWO_EACH, ["patient1", "patient2"]],
        [TWO_EACH, ["01", "02"]],
        [TWO_EACH, ["case 1"], ["left", "right"]],
        [TWO_EACH, ["day1", "day2"]],
    ],
)
def test_levels_that_name_no_class_are_passed_over(tmp_path, levels):
    assert settled(tree(tmp_path, *levels)) == TWO_EACH


@pytest.mark.parametrize(
    "names",
    [["test positive", "test negative"], ["control", "test"], ["day3", "day5"], ["mask", "no_mask"],
     ["band", "seg"], ["0", "1"], ["lesion", "normal"]],
)  # fmt: skip
def test_a_plain_folder_of_classes_has_no_question(tmp_path, names):
    found = read(tree(tmp_path, names))
    assert set(classes(found)) == set(names) and not found.questions and not found.skipped


def test_one_zip_per_batch_or_per_class(tmp_path):
    for batch in ("batch1", "batch2"):
        members = dict.fromkeys(["clear/1.png", "opacity/1.png"], b"x")
        zipped(tmp_path / f"{batch}.zip", members)
    assert settled(tmp_path) == TWO_EACH
    for batch, label in zip(("batch1", "batch2"), TWO_EACH, strict=True):
        (tmp_path / f"{batch}.zip").unlink()
        zipped(tmp_path / f"{label}.zip", dict.fromkeys([f"{label}/1.png", f"{label}/2.png"], b"x"))
    assert settled(tmp_path) == TWO_EACH


@pytest.mark.parametrize("top", [["north", "south"], ["8863", "8864"], ["train", "extra"]])
def test_classes_that_recur_under_other_folders_are_a_question(tmp_path, top):
    found = read(tree(tmp_path, top, TWO_EACH))
    assert asked(found) == ["level"] and classes(found) == TWO_EACH
    assert "8863" not in str(found.questions)
    with pytest.raises(InputError, match=r"--level 2  clear \(2\), opacity \(2\)"):
        labels_of(tmp_path)
    answered = read(tmp_path, level="1")
    assert set(classes(answered)) == set(top) and not question(answered, "level").open


def test_subtypes_and_magnifications_are_offered(tmp_path):
    kinds = ["benign/SOB/adenosis/SOB_B_14-22549", "malignant/SOB/ductal/SOB_M_14-2523"]
    found = read(tree(tmp_path, kinds, ["40X", "100X"]))
    assert classes(found) == {"benign": 2, "malignant": 2}
    assert question(found, "level").answers["3"] == "adenosis (2), ductal (2)"
    assert "22549" not in str(found.questions)


def test_classes_at_uneven_depths(tmp_path):
    found = read(tree(tmp_path, ["train", "more/train"], TWO_EACH))
    assert question(found, "level").current == "last" and classes(found) == TWO_EACH


@pytest.mark.parametrize("stray", ["docs", "test"])
def test_a_folder_of_other_pictures_beside_the_classes_is_listed(tmp_path, stray):
    found = read(tree(tmp_path, ["a", "b", stray]))
    assert classes(found) == {"a": 1, "b": 1} and list(causes(found)) == [f"{stray}/1.png"]


def test_splits_alone_are_not_taken_for_classes(tmp_path):
    assert asked(read(tree(tmp_path, ["train_images", "test_images"]))) == ["level"]


def test_the_test_split_is_offered_and_stays_among_the_entries(tmp_path):
    found = read(tree(tmp_path, ["train", "valid", "test"], TWO_EACH))
    assert found.test_names == {"test/clear/1.png", "test/opacity/1.png"}
    assert len(found.entries) == 6 and not asked(found)
    assert read(tmp_path, test_split="val").test_names == {
        "valid/clear/1.png",
        "valid/opacity/1.png",
    }
    assert not read(tmp_path, test_split="none").test_names


@pytest.mark.parametrize("place", ["scans", "set/set"])
def test_a_nested_second_copy_is_left_out(tmp_path, place):
    root = tree(tmp_path / "a", ["train", "test"], TWO_EACH)
    shutil.move(shutil.copytree(root, tmp_path / "b" / place).parents[place.count("/")], root)
    assert settled(root) == TWO_EACH
    assert all("second copy" in cause for cause in causes(read(root)).values())


def test_a_deeper_namesake_with_other_content_stays(tmp_path):
    assert len(read(make(tmp_path, ["a/x/1.png", "a/b/x/1.png", "c/2.png"])).entries) == 3


@pytest.mark.parametrize(
    ("image", "masks"),
    [
        ("{0}/{0} ({1}).png", ["{0}/{0} ({1})_mask.png", "{0}/{0} ({1})_mask_1.png"]),
        ("{0}/images/{0}-{1}.png", ["{0}/masks/{0}-{1}.png"]),
        ("{0}/ISIC_{0}{1}.jpg", ["GroundTruth/ISIC_{0}{1}_segmentation.png"]),
        ("images/{0}/{1}.png", ["labels/{0}/{1}.png"]),
        ("{0}/image_{1}.png", ["{0}/mask_{1}.png"]),
        ("{0}/{1}.png", ["{0}/{1}_anno.png"]),
        ("{0}/{1}.png", ["mask/{0}{1}.png", "{0}_masks/{1}.png"]),
    ],
)
def test_masks_neither_teach_nor_decide_the_classes(tmp_path, image, masks):
    places = list(product(TWO_EACH, (1, 2)))
    make(tmp_path, [image.format(*place) for place in places])
    for name, place in product(masks, places):
        mask(tmp_path / name.format(*place))
    assert settled(tmp_path) == TWO_EACH
    assert list(causes(read(tmp_path)).values()) == ["it is a mask, not an example"] * 4 * len(
        masks
    )


def test_documents_have_no_say_and_images_are_known_by_content(tmp_path):
    make(tmp_path, ["images/clear/1.png", "images/clear/photo.dat"])
    dicom(tmp_path / "images/opacity/IM0001", gradient()[..., 0])
    table(tmp_path / "images/opacity/damaged.png", "x")
    documents = {
        "docs/README.txt": "Collected in spring.\nSee 1.png for an example.",
        "docs/LICENSE": "MIT",
        "paper/paper.pdf": "%PDF-1.4",
        "labels/1.txt": "0 0.5 0.5 1 1",
        "meta/dataset.json": '{"title": "x"}',
    }
    for name, text in documents.items():
        table(tmp_path / name, text)
    found = read(tmp_path)
    assert classes(found) == TWO_EACH and not found.questions
    assert causes(found).keys() == documents.keys()
