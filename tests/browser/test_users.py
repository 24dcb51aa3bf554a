"""The three users' jobs, in Chromium."""

import base64
import shutil

import pytest

from core import open_project, read_image
from core.assets import ASSETS
from tests.pictures import CAT, CELLS, TEXTURES, animation, noise, save, split
from tests.serving import Server, Visitor


def teach(user, cells):
    user.click("text=+ Add a class")
    for number, name in enumerate(dict.fromkeys(cells[1])):
        user.enter(f".class-name >> nth={number}", name)
        user.upload(f".class-card >> nth={number}", [f for f in cells[0] if f.parent.name == name])


def test_a_clinician_teaches_classifies_and_carries_on_tomorrow(
    browser, tmp_path, classifier, cells
):
    (tmp_path / "notes.png").write_text("not a picture")
    with Server(tmp_path) as server:
        user = Visitor(browser, server.url)
        teach(user, cells)
        user.upload("#query-drop", [*cells[2], CAT, tmp_path / "notes.png"])
        assert "notes.png: it is not an image" in user.text("#status")
        assert "Unlike your examples" in user.text(".tile >> nth=12")
        rows, expected = (
            user.results(),
            classifier.classify([*cells[2], CAT]),
        )
        assert [row["outcome"] for row in rows] == [answer.outcome for answer in expected]
        assert [float(row["confidence"]) for row in rows] == pytest.approx(
            [a.confidence for a in expected], abs=0.01
        )
        assert not list(tmp_path.glob("cache/fewsight/transfers/*/uploads/*/*"))
        server.process.kill()
    with server:
        user.reload()
        assert user.results() == rows
        other = Visitor(browser, server.url)
        other.page.wait_for_selector("text=Carry on where you left off")
        assert other.count(".tile") == 0
        other.click(".choices button:has-text('25 images')")
        assert other.count(".tile") == 13
        saved = shutil.copy(user.download("Save as a file", "Project"), tmp_path / "a.fewsight")
        assert open_project(saved).predict(cells[2]) == cells[3]
        user.page.on("dialog", lambda dialog: dialog.accept())
        user.menu("Project", "Delete")
        assert not list(tmp_path.glob("projects/**/*.png"))
        user.upload("#query-drop", [saved])
        assert user.results() == rows
    assert not list(tmp_path.glob("cache/fewsight/transfers/*"))
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.glob("projects/**/*"))


def test_a_laboratory_reviews_corrects_undoes_and_exports(user, tmp_path):
    queries = []
    for folder in (CELLS, TEXTURES, ASSETS / "examples" / "scans"):
        examples, _, some, _ = split(folder, shots=2)
        queries += some[::2]
        for file in examples:
            save(read_image(file), tmp_path / "lab" / file.parent.name / file.name)
    user.upload("#collection", tmp_path / "lab", folder=True)
    assert user.count(".class-card") == 8
    user.upload("#query-drop", [*queries, save(noise(0), tmp_path / "odd.png")])
    before = user.results()
    user.click("text=Review doubtful")
    assert (
        "odd.png" in user.text(".review >> nth=0") and user.count(".review >> nth=0 >> .thumb") == 4
    )
    user.pick(".review >> nth=0 >> text=Other…", "brick")
    user.click(".review >> nth=1 >> button:has-text('✓')")
    reviewed = [row for row in user.results() if row["person_label"]]
    assert len(reviewed) == 2 and reviewed[0]["person_label"] == reviewed[0]["label"]
    assert (reviewed[1]["person_label"], reviewed[1]["label"]) == ("brick", before[-1]["label"])
    assert reviewed[1]["outcome"] == "brick" != before[-1]["outcome"]
    user.tab("Check")
    assert sum(map(int, user.page.locator("#score td:nth-child(2)").all_inner_texts())) == 16
    user.tab("Classify")
    user.click("#undo")
    user.click("#undo")
    assert user.results() == before
    named, anonymous = (
        user.download(text, "Export").read_text() for text in ("with file", "Report")
    )
    assert "odd.png" in named and "odd.png" not in anonymous and ".jpg" not in anonymous
    assert anonymous.count('alt="Heatmap"') == 17 and "http" not in anonymous.split("base64")[0]


def test_a_researcher_checks_and_compares(user, tmp_path):
    examples, _, queries, _ = split(ASSETS / "examples" / "scans", shots=3)
    for name, files in (("taught", examples), ("test", queries)):
        (tmp_path / f"{name}.csv").write_text(
            "file;label\n" + "".join(f"{f.name};{f.parent.name}\n" for f in files)
        )
    user.upload("#collection", [*examples, tmp_path / "taught.csv"])
    user.tab("Check")
    user.upload("#test-drop", [*queries, tmp_path / "test.csv"])
    assert "on 8 test images" in user.text("#check")
    user.enter("[aria-label=Prevalence]", "0")
    assert "negative one 100%" in user.text("#screening")
    with user.waiting():
        matrix = user.page.locator("#confusion .nsewdrag")
        matrix.hover(position={"x": 30, "y": 30})
        matrix.click(position={"x": 32, "y": 32}, delay=100)
    assert user.count("#cell .thumb") >= 3
    user.enter("[aria-label='Patient pattern']", r"-(\d+)")
    assert "6 examples, from 3 patients" in user.text("#check_more")
    user.click("text=Compare the models")
    assert user.count("#models td:has-text('%')") == 8
    user.menu("Model", "three small networks")
    user.tab("Explain")
    assert user.count("[data-key=streams] img") == 3
    user.tab("Layers")
    user.page.wait_for_selector("#words .bars")
    user.menu("Model", "residual prediction")
    user.click("text=Always the rebuilt")
    assert "uses the rebuilt last layer" in user.text("#domain") and "left over" in user.text(
        "#layers"
    )


def test_paste_camera_clips_moving_and_removing(user, tmp_path):
    card = ".class-card >> nth=0"
    user.page.hover(card)
    with user.waiting():
        user.page.evaluate(
            """(data) => {
                const clipboardData = new DataTransfer();
                const bytes = Uint8Array.from(atob(data), (c) => c.charCodeAt(0));
                clipboardData.items.add(new File([bytes], "a.png"));
                document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
            }""",
            base64.b64encode(CAT.read_bytes()).decode(),
        )
    user.page.click(f"{card} >> text=Camera")
    user.click("text=Take a picture")
    user.page.click("dialog.camera >> text=Done")
    assert user.count(f"{card} >> .thumb") == 2
    user.click(f"{card} >> .thumb")
    user.click("#viewer button:has-text('Class B')")
    user.press("Escape")
    user.upload("#query-drop", [animation(tmp_path / "clip")])
    assert "1 clip: each is judged whole" in user.text("#status")
    user.tab("Explain")
    user.enter("#explain .frames input", "2")
    assert "Frame 3 of 3" in user.text("#explain")
    user.tab("Classify")
    user.click(f"{card} >> .remove")
    assert "With one class" in user.text("#results")
    user.click("[aria-label='Remove this class']")
    assert user.page.input_value(".class-name") == "Class B"


def test_names_stay_text(user, cells, tmp_path):
    name = "<img src=x id=live>${document.title='ran'}{{x}}`@children"
    user.click("[data-key=sets] >> text=Textures")
    user.enter(".class-name", name)
    user.upload("#query-drop", [shutil.copy(TEXTURES / "brick" / "brick-12.jpg", tmp_path / name)])
    user.click(".tile >> nth=-1")
    assert name in user.text("#counts") and name in user.text("#viewer .file")
    user.press("Escape")
    for tab in ("Explain", "Check", "Layers"):
        user.tab(tab)
    user.page.wait_for_selector("#image_map .legendtext:has-text('<img src=x')")
    assert user.count("#live") == 0 and user.page.title() == "Fewsight"
    user.tab("Classify")
    assert "<img src=x" not in user.download("with file", "Export").read_text()


def test_a_colleague_uses_the_classifier_alone(taught, tmp_path):
    before = taught.results()
    saved = taught.download("Save the classifier alone", "Project")
    assert b"brick-" not in saved.read_bytes()
    queries = [next(TEXTURES.glob(f"*/{row['file']}"), CAT) for row in before]
    taught.upload("#query-drop", [shutil.copy(saved, tmp_path / "from a colleague")])
    assert taught.count(".class-card .thumb") == 0 and "5 examples" in taught.text(".class-card")
    taught.upload("#query-drop", queries)
    assert taught.results() == before
    for tab, shown in (("Explain", "Foreground"), ("Layers", "Block 6"), ("Check", "15")):
        taught.tab(tab)
        assert shown in taught.text(f"#{tab.lower()}")
    taught.reload()
    taught.tab("Classify")
    taught.click(".tile")
    taught.click("#viewer .labels button:has-text('gravel')")
    taught.press("Escape")
    assert [row["outcome"] for row in taught.results()] == ["gravel"] + [
        r["outcome"] for r in before[1:]
    ]
