import cv2
import pytest

from tests.pictures import animation, gradient, save
from tests.volumes.stacks import stack, taught_slices, volume


def sheet(user):
    return user.page.locator("#viewer .sheet").bounding_box()


def test_it_opens_over_a_grid_that_stays_put_and_steps_by_keyboard(taught):
    names = taught.page.locator(".tile img").evaluate_all("all => all.map(e => e.alt)")
    tile = taught.page.locator(".tile").nth(3)
    before = tile.bounding_box()
    tile.focus()
    taught.press("Enter")
    assert tile.bounding_box() == before and sheet(taught)["height"] > 700
    for key, shown in (("ArrowRight", 4), ("ArrowRight", 5), ("ArrowLeft", 4)):
        taught.press(key)
        assert taught.text("#viewer .file") == names[shown]
    taught.press("h")
    assert taught.count("#viewer .heat") == 1
    taught.press("Escape")
    assert taught.page.evaluate("document.activeElement.title") == names[4]


def test_labelling_and_removing_keep_its_place_in_a_filtered_list(taught):
    taught.click("#counts >> text=grass")
    taught.click(".tile")
    taught.click("#viewer .labels button:has-text('brick')")
    assert "corrected by you" in taught.text("#viewer .says")
    taught.press("ArrowRight")
    second = taught.text("#viewer .file")
    assert taught.text("#viewer .position") == "2 of 7"
    taught.click("#viewer >> text=Remove")
    assert taught.text("#viewer .position") == "2 of 6" and taught.text("#viewer .file") != second


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_large_image_is_there_at_its_own_resolution_to_zoom_and_pan(user, tmp_path, kind):
    user.upload(
        "#query-drop", [save(cv2.resize(gradient(), (4000, 3000)), tmp_path / "a", format=kind)]
    )
    with user.page.expect_response("**/page/picture/*/*/0") as fetched:
        user.click(".tile")
    assert fetched.value.headers["cache-control"] == "no-store"
    user.page.wait_for_function("document.querySelector('.whole-image').naturalWidth === 4000")
    fitted = sheet(user)
    user.page.click("#viewer >> text=1:1")
    middle = sheet(user)
    user.page.mouse.move(500, 400)
    user.page.mouse.down()
    user.page.mouse.move(600, 450)
    user.page.mouse.up()
    assert (sheet(user)["x"] - middle["x"], sheet(user)["width"]) == pytest.approx((100, 4000))
    user.page.mouse.wheel(0, -200)
    user.page.wait_for_function("document.querySelector('.sheet').offsetWidth > 5000")
    user.page.keyboard.press("0")
    assert sheet(user) == fitted


def test_a_clips_frames_by_keyboard(taught, tmp_path):
    taught.upload("#query-drop", [animation(tmp_path / "clip")])
    taught.click(".tile >> nth=-1")
    for key, frame in (("ArrowDown", 1), ("ArrowDown", 2), ("ArrowDown", 2), ("ArrowUp", 1)):
        taught.press(key)
        assert taught.page.get_attribute(".whole-image", "src").endswith(f"/{frame}")


def test_a_volume_names_its_slices_and_a_slice_becomes_an_example(user, tmp_path):
    taught_slices(tmp_path / "slices")
    user.upload("#collection", tmp_path / "slices", folder=True)
    user.upload("#query-drop", [stack(tmp_path / "scan.tif", volume())])
    assert "spot" in user.text(".tile") and "slices 14 to 16" in user.text(".tile")
    user.click(".tile")
    assert user.count(".scores span") == 30 and user.count(".scores .named.here") == 1
    user.click(".scores span >> nth=2")
    examples = user.count(".class-card .thumb")
    user.pick("text=Make slice 3 an example", "clear")
    assert user.count(".class-card .thumb") == examples + 1 and user.count(".scores .taught") == 1
    user.click("#viewer >> text=Explain")
    assert "Slice 3 of 30" in user.text("#explain") and "clear" in user.text("#explain .says")
    user.click("#undo")
    user.tab("Classify")
    assert user.count(".class-card .thumb") == examples
    assert user.results()[0]["slices"] == "slices 14 to 16"
