"""Long work, and what happens one step off its path: Stop, a reload, an edit, another tab."""

import time

import pytest

from tests.pictures import CAT, TEXTURES, noise, save

_READING = "#status >> text=/Reading files: [1-9]/"


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow") / "set"
    return [save(noise(n), folder / ("brick", "moss")[n % 2] / f"slow-{n}.png") for n in range(60)]


def start(user, zone, files, **options):
    user.send(zone, files, **options)
    user.page.wait_for_selector(_READING)


def total(user):
    return int(user.text("#counts .all b"))


def test_stop_and_continue_lose_no_file_even_twice_and_across_a_reload(taught, slow):
    start(taught, "#query-drop", slow)
    taught.click("#status >> text=Stop")
    assert "Stopped. Reading files" in taught.text("#status") and total(taught) == 22
    taught.page.click("#status >> text=Continue")
    taught.click("#status button:text-is('Stop')")
    taught.reload()
    taught.click("#status >> text=Continue")
    assert len(taught.results()) == 82
    taught.click("#undo")
    assert total(taught) == 22


def test_a_stopped_import_can_be_discarded_and_leaves_nothing(taught, slow, server):
    project = taught.page.get_attribute("[data-project]", "data-project")
    folder = server.home / "projects" / "local" / project
    pictures = set(folder.rglob("*.png"))
    start(taught, "#query-drop", slow)
    taught.click("#status >> text=Stop")
    taught.click("#status >> text=Discard")
    while any(folder.glob("incoming/*")):
        time.sleep(0.05)
    assert total(taught) == 22 and set(folder.rglob("*.png")) == pictures


def test_an_import_outlives_a_reload_and_shows_in_a_second_tab(taught, slow):
    start(taught, "#query-drop", slow)
    taught.page.reload()
    other = taught.second_tab()
    taught.ready()
    assert total(taught) == total(other) == 82


def test_a_reload_while_files_are_being_sent_says_so(user):
    user.page.route("**/page/upload", lambda route: None)
    user.page.on("dialog", lambda dialog: dialog.accept())
    user.send("#query-drop", [CAT])
    user.reload()
    assert "reloaded while files were being sent" in user.text("#local")


def test_stop_does_not_wait_for_one_slow_file_and_other_work_goes_on(taught, tmp_path):
    taught.send("#query-drop", [save(noise(0), tmp_path / "stuck-1.png")])
    taught.click("#status >> text=Stop")
    taught.upload(
        "#query-drop", [TEXTURES / "brick" / "brick-01.jpg", save(noise(1), tmp_path / "a")]
    )
    assert total(taught) > 22 and "Waiting" not in taught.text("#counts")


def test_classifying_stops_and_continues(taught, tmp_path):
    taught.send("#query-drop", [save(noise(1000 + n), tmp_path / f"{n}.png") for n in range(400)])
    taught.page.wait_for_selector("#status >> text=Classifying")
    taught.click("#status >> text=Stop")
    assert "images are waiting" in taught.text("#results")
    taught.click("#results >> text=Continue")
    assert len(taught.results()) == 422


def test_a_class_removed_meanwhile_stays_removed_and_a_renamed_one_gets_its_images(taught, slow):
    start(taught, ".class-card >> nth=0", slow[:40])
    taught.page.click("[aria-label='Remove this class']")
    taught.page.wait_for_selector("text=its class was removed meanwhile")
    assert taught.classes() == ["grass", "gravel"]
    start(taught, ".class-card >> nth=0", slow[:40])
    taught.enter(".class-name", "lawn")
    assert taught.classes() == ["lawn", "gravel"] and "45" in taught.text(".class-top")


def test_a_folder_does_not_bring_back_a_class_removed_meanwhile(taught, slow):
    start(taught, "#collection", slow[0].parents[1], folder=True)
    taught.click("[aria-label='Remove this class']")
    assert taught.classes() == ["grass", "gravel", "moss"]


def test_a_stopped_report_never_downloads_and_another_outlives_a_reload(taught, slow_heatmaps):
    downloads = []
    taught.page.on("download", lambda download: downloads.append(download))
    slow_heatmaps()
    taught.page.click("summary:has-text('Export')")
    taught.page.click("text=with file names")
    taught.click("#status >> text=Stop")
    taught.click(".tile .says >> nth=0", modifiers=[])
    taught.press("Escape")
    assert not downloads
    taught.click("text=Clear")
    taught.upload("#query-drop", sorted(TEXTURES.glob("brick/*"))[:3])
    taught.page.click("summary:has-text('Export')")
    taught.page.click("text=with file names")
    taught.page.wait_for_selector("#status >> text=Drawing the report")
    with taught.page.expect_download() as started:
        taught.page.reload()
    assert started.value.suggested_filename == "Textures report.html"


def test_explain_never_leaves_another_image_up_while_it_works(taught, slow_heatmaps):
    taught.tab("Explain")
    first = taught.page.get_attribute("#explain img[alt=Heatmap]", "src")
    slow_heatmaps()
    taught.page.click("#explain .strip .thumb >> nth=1")
    taught.page.wait_for_selector("#explain .spinner")
    assert taught.count("#explain img[alt=Heatmap]") == 0
    taught.ready()
    assert taught.page.get_attribute("#explain img[alt=Heatmap]", "src") != first


def test_the_same_files_again_add_nothing(taught):
    files = sorted(TEXTURES.glob("brick/*"))
    taught.click("text=Clear")
    for _ in range(2):
        taught.upload("#query-drop", files)
    assert total(taught) == 12 and "Not added twice: 12 images" in taught.text("#status")
    taught.upload(".class-card >> nth=1", files)
    assert "The same image is in two classes" in taught.text("#conflicts")


def test_a_reload_keeps_the_tab_the_filter_and_the_open_image(taught):
    taught.click("#counts .chip:has-text('grass')")
    taught.click(".tile >> nth=1")
    name = taught.text("#viewer .file")
    taught.reload()
    assert taught.text("#viewer[open] .file") == name and taught.count(".tile") == 7
    taught.click("#viewer >> text=Explain")
    taught.reload()
    assert taught.page.is_visible("#explain img[alt=Heatmap]") and name in taught.text("#explain")


def test_a_damaged_picture_is_named_and_mended_and_blanks_nothing(user, server, tmp_path):
    for number, kind in enumerate(("brick", "grass")):
        user.upload(f".class-card >> nth={number}", sorted(TEXTURES.glob(f"{kind}/*"))[:2])
    project = user.page.get_attribute("[data-project]", "data-project")
    pictures = server.home / "projects" / "local" / project / "pixels"
    taught = set(pictures.iterdir())
    user.upload("#query-drop", [CAT])
    (picture,) = set(pictures.iterdir()) - taught
    picture.write_bytes(picture.read_bytes()[:99])
    user.click(".tile")
    user.page.wait_for_selector("#damage:has-text('cat.jpg')")
    user.press("Escape")
    for tab in ("Explain", "Layers", "Check", "Classify"):
        user.tab(tab)
    assert user.download("Save as a file", "Project") and "cat.jpg" in user.text("#status")
    user.upload("#query-drop", [CAT])
    assert user.count("#damage") == 0 and user.count(".tile img") == 1
