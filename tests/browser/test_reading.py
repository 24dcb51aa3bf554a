"""A collection shows how it was read, and waits where it could be read in another way."""

import numpy as np
import tifffile

from tests.collections.layouts import make, table
from tests.demo import misreads
from tests.pictures import dicom, noise
from tests.volumes.stacks import volume


def test_a_plain_folder_asks_nothing_and_shows_what_it_left_out(user, tmp_path):
    misreads.masks_beside_images(tmp_path / "set")
    user.upload("#collection", tmp_path / "set", folder=True)
    assert user.classes() == ["benign", "malignant"] and user.count("#reading *") == 0
    assert "6 images in 2 classes" in user.text("#read-as") and user.count("#read-as img") == 6
    assert "Left out: 6 files" in user.text("#read-as")


def test_the_column_is_chosen_before_anything_is_taught_also_after_a_reload(user, tmp_path):
    folder = make(tmp_path / "set", [f"{n}.png" for n in range(8)])
    rows = (f"{n}.png,{'ab'[n % 2]},{'xy'[n // 4]},P{n // 2}" for n in range(8))
    table(folder / "labels.csv", "file,diagnosis,category,patient", *rows)
    user.upload("#collection", folder, folder=True)
    user.reload()
    assert user.page.is_disabled("text=Add them") and user.classes() == ["Class A", "Class B"]
    user.click("[data-question=column] [data-key=category]")
    assert user.page.locator(".read tr[data-key=x] td").all_inner_texts()[1:3] == ["4", "2"]
    user.enter(".read input >> nth=0", "ex")
    user.enter(".read input >> nth=0", "early")
    user.click("text=Add them")
    assert user.classes() == ["early", "y"] and user.count("#reading *") == 0


def test_an_encoding_can_be_changed_and_cancel_adds_nothing(user, tmp_path):
    misreads.cyrillic_table(tmp_path / "set")
    user.upload("#collection", tmp_path / "set", folder=True)
    assert "cp1252" in user.text("#reading")
    user.click("#reading >> text=Cancel")
    assert user.page.is_disabled("#undo")
    user.upload("#collection", tmp_path / "set", folder=True)
    user.click("[data-question=encoding] [data-key^=cp1251]")
    user.click("text=Add them")
    assert user.classes() == ["норма", "опухоль"]


def test_a_test_split_is_offered_as_the_test(user, tmp_path):
    names = [f"{s}/{c}/{n}.png" for s in ("train", "test") for c in "ab" for n in range(3)]
    user.upload("#collection", make(tmp_path / "set", names), folder=True)
    user.click("text=Add them")
    user.tab("Check")
    assert user.count(".class-card .thumb") == 6 and "on 6 test images" in user.text("#score")


def test_unexplained_pages_are_asked_about_once(user, tmp_path):
    for n in range(2):
        tifffile.imwrite(tmp_path / f"{n}.tif", volume([n], 2), metadata=None)
    user.upload(".class-card >> nth=0", [tmp_path / "0.tif"])
    before = user.page.get_attribute(".previews img", "src")
    user.click("[data-question=pages] [data-key=channels]")
    assert user.page.get_attribute(".previews img", "src") != before
    user.click("text=Add them")
    user.upload("#query-drop", [tmp_path / "1.tif"])
    assert user.count(".tile") == user.count(".class-card .thumb") == 1 and user.count(".clip") == 0


def test_ct_windows_are_offered(user, tmp_path):
    pixels = noise(0)[..., 0].astype(np.int16) * 8
    tags = {"Modality": "CT", "RescaleSlope": 1, "RescaleIntercept": -1024}
    user.upload("#query-drop", [dicom(tmp_path / "slice", pixels, **tags)])
    before = user.page.get_attribute(".previews img", "src")
    user.click("[data-question=window] [data-key=lung]")
    assert user.page.get_attribute(".previews img", "src") != before
    user.click("text=Add them")
    assert user.count(".tile") == 1
