"""Boxing objects with the mouse."""

from tests.demo.test_fields import HEIGHT, ONE_REMOVED, WIDTH, draw_field
from tests.pictures import save


def test_drag_click_move_resize_remove_and_undo(user, tmp_path):
    picture, objects = draw_field(0)
    user.upload("#query-drop", [save(picture, tmp_path / "field.png")])
    user.click(".tile")
    mouse = user.page.mouse

    def at(x, y):
        frame = user.page.locator(".sheet").bounding_box()
        return frame["x"] + x / WIDTH * frame["width"], frame["y"] + y / HEIGHT * frame["height"]

    def drag(x0, y0, x1, y1):
        with user.waiting():
            mouse.move(*at(x0, y0))
            mouse.down()
            mouse.move(*at(x1, y1), steps=3)
            mouse.up()

    def first_own():
        own = user.page.locator(".outlines .own").first
        return [int(own.get_attribute(name)) for name in ("x", "y", "width", "height")]

    for box, _ in objects[:5]:
        drag(*box)
    assert user.count(".outlines rect") == 20 and user.count(".outlines .own") == 5
    x, y, width, height = first_own()
    drag(x + width, y + height, x + width + 6, y + height + 4)
    assert first_own() == [x, y, width + 6, height + 4]
    drag(x + 20, y + 20, x + 16, y + 17)
    assert first_own() == [x - 4, y - 3, width + 6, height + 4]
    left, top, *_ = objects[12][0]
    with user.waiting():
        mouse.click(*at(left + 21, top + 21), button="right")
    assert user.count(".outlines rect") in ONE_REMOVED
    user.press("Control+z")
    user.press("2")
    with user.waiting():
        mouse.click(*at(left + 21, top + 21))
    user.reload()
    assert user.count(".outlines rect") == 20 and user.count(".outlines .own") == 6
    user.press("l")
    with user.waiting():
        mouse.click(*at(left + 21, top + 21))
    assert "Class B" in user.text("#viewer .says")
    user.click("text=Its field")
    user.click("text=See the counts")
    assert "20" in user.text("#per-field")


def test_the_shipped_smears_are_counted_in_one_click(user):
    user.click(".choices >> text=Synthetic smears")
    totals = [
        int(text.split()[0]) for text in user.page.locator(".fields .says b").all_inner_texts()
    ]
    assert len(totals) == 6 and all(62 <= total <= 92 for total in totals)
