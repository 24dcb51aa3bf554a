"""Another source and a shortcut, from the first doubt to the cure."""

from tests.pictures import save
from tests.shapes import shape, shape_files

KINDS = ("disc", "ring")


def test_adapting_to_another_source_outlives_a_reload_and_reaches_the_csv(user, tmp_path):
    user.upload("#collection", shape_files(tmp_path / "taught", KINDS, range(5)), True)
    user.upload("#query-drop", shape_files(tmp_path / "new", KINDS, range(12), site="there"), True)
    assert {row["reason"] for row in user.results()} == {"other source"}
    user.click("#other-source >> text=to adapt")
    for row in range(6):
        user.label(user.text("#viewer .file").split("/")[1])
        if row == 2:
            user.reload()
    user.page.wait_for_selector("#round-end >> text=It has adapted")
    user.click("text=Back to the results")
    assert not user.count("#other-source") and user.count(".tile") == 24
    assert sum(row["outcome"] == row["file"].split("/")[1] for row in user.results()) > 18


def test_check_shows_a_shortcut_and_keeps_a_class_from_being_missed(user, tmp_path):
    for n in range(10):
        save(shape(KINDS[n % 2], n, letter=n % 2), tmp_path / "taught" / KINDS[n % 2] / f"{n}.png")
    user.upload("#collection", tmp_path / "taught", True)
    user.tab("Check")
    assert user.count("#score.poor") and user.count("#shortcut img") == 4
    user.click("text=The difference is real")
    user.click("text=Take that back")
    user.click("text=Crop every image")
    assert not user.count("#shortcut") and not user.count("#score.poor")
    user.choose("#must-not-miss select", "ring")
    user.enter("#must-not-miss input", "99")
    user.reload()
    user.page.wait_for_selector("#must-not-miss >> text=To show 99%")
    user.tab("Classify")
    user.upload("#query-drop", [save(shape("ring", 20), tmp_path / "query.png")])
    assert "Must not be missed" in user.download("Report", "Export").read_text("utf-8")
