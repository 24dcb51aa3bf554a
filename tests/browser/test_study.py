"""From an unlabelled folder to a checked count, by keyboard."""

import numpy as np
from PIL import Image

from tests.pictures import save
from tests.shapes import shape

KINDS = ("disc", "ring 2", "wedge")


def label(user, count):
    for _ in range(count):
        user.page.wait_for_selector("#viewer .stage")
        user.label(KINDS[int(user.text("#viewer .file")[-6:-4]) % 3])


def test_the_whole_job(user, tmp_path):
    for n in range(48):
        save(shape(KINDS[n % 3].split()[0], n), tmp_path / "study" / "ab"[n % 2] / f"{n:02}.png")
    user.upload("#query-drop", tmp_path / "study", True)
    user.click("text=Start labelling")
    label(user, 4)
    shown = user.text("#viewer .file")
    user.reload()
    assert user.text("#viewer .file") == shown and not user.count(".tile")
    user.press("ArrowRight")
    user.press("ArrowLeft")
    user.page.keyboard.type("slip")
    user.page.keyboard.press("Escape")
    assert user.text("#viewer .file") == shown
    label(user, 5)
    user.click("text=Done: see the counts")
    assert sorted(user.classes()) == list(KINDS) and "Unchecked" in user.text("#checked")
    user.click("text=Check 30 images")
    label(user, 30)
    user.click("text=See the counts")
    assert "33%" in user.text("#total") and user.count("#per-folder tr") == 3
    assert "Fewsight 0." in user.download("Save the report").read_text("utf-8")
    with user.page.expect_download() as chart:
        user.page.click("#group-shares [data-save-chart]")
    assert chart.value.suggested_filename == "Untitled shares per folder.svg"
    assert "Shares per folder" in chart.value.path().read_text("utf-8")
    user.tab("Check")
    user.click("text=Test it")
    label(user, 12)
    user.click("text=See the figure")
    user.page.wait_for_selector("#score >> text=12 test images")


def test_a_picture_is_saved_at_full_size_under_its_images_name(user, tmp_path):
    user.menu("Demo sets", "Textures")
    large = Image.fromarray(shape("disc", 0)).resize((1500, 1100))
    large.save(tmp_path / "field 7.png")
    user.upload("#query-drop", [tmp_path / "field 7.png"])
    for tab, name in (("Layers", "block6"), ("Explain", "heatmap for")):
        user.tab(tab)
        with user.page.expect_download() as saved:
            user.click(f"#{tab.lower()} figure .save")
        assert saved.value.suggested_filename.startswith(f"field 7 {name}")
        assert Image.open(saved.value.path()).size == (1500, 1100)
    assert (np.asarray(Image.open(saved.value.path())) == np.asarray(large)).mean() > 0.5
