import csv
import json
import shutil
import subprocess
import sys

import pytest

from core import load_classifier
from demo.cli import main
from tests.pictures import CAT, CELLS, TEXTURES, VERSION_1
from tests.shapes import shape_files


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fewsight", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def examples(tmp_path, cells):
    for file in cells[0]:
        (tmp_path / "examples" / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / "examples" / file.parent.name)
    return tmp_path / "examples"


def test_classify_agrees_with_python_and_carries_on_past_bad_files(
    run, examples, classifier, cells
):
    (examples / "sickle" / "notes.png").write_text("not a picture")
    code, out, err = run("classify", examples, *cells[2], "gone.png", CAT)
    rows, expected = list(csv.DictReader(out.splitlines())), classifier.classify([*cells[2], CAT])
    assert code == 0 and out.startswith("file,label,confidence,")
    assert [(row["label"], row["outcome"]) for row in rows] == [
        (p.label, p.outcome) for p in expected
    ]
    assert [float(r["confidence"]) for r in rows] == pytest.approx(
        [p.confidence for p in expected], abs=0.01
    )
    assert "notes.png: it is not an image" in err and "gone.png: there is no such file" in err


def test_names_stay_text_in_a_spreadsheet(run, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (examples / "sickle").rename(examples / "=SUM(1;+2) 鎌")
    shutil.copy(CELLS / "sickle" / "sickle-12.jpg", "@a.jpg")
    run("classify", examples, "@a.jpg", "--out", "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["file"], row["label"]) == ("'@a.jpg", "'=SUM(1;'+2) 鎌")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_results_reach_standard_output_beside_a_progress_bar(run, examples, monkeypatch):
    monkeypatch.setattr("demo.commands.terminal.console._force_terminal", True)
    _, out, err = run("classify", examples, CAT)
    assert "Unlike your examples" in out and "Classifying" in err


def test_classify_from_a_project(run):
    own = list(csv.DictReader(run("classify", VERSION_1)[1].splitlines()))
    assert [(row["file"], row["person_label"]) for row in own] == [
        ("reviewed", "grass"),
        ("boxed", ""),
        ("clip", ""),
    ]
    assert ",brick," in run("classify", VERSION_1, TEXTURES / "brick" / "brick-12.jpg")[1]


def test_evaluate_is_seeded_and_keeps_patients_apart(run):
    command = ["evaluate", CELLS, "--model=residual", "--episodes=20", "--ways=2", "--json"]
    first, second = (json.loads(run(*command, r"--patient-pattern=-(\d+)")[1]) for _ in range(2))
    assert first == second and first["groups"] == 12
    assert [row["shots"] for row in first["results"]] == [1, 5]
    assert first["results"][1]["accuracy"]["mean"] > 75  # chance is 50


def test_evaluate_pairs_several_models_on_the_same_episodes(run):
    command = ["evaluate", CELLS, "--episodes=20", "--shots=2", "--json", "--model=residual"]
    both = json.loads(run(*command, "--model=three-stream", "--model=residual")[1])
    assert both["models"][0] == json.loads(run(*command)[1])
    first, second, _ = (model["results"][0]["accuracy"]["mean"] for model in both["models"])
    other, same = (pair["results"][0]["accuracy"] for pair in both["differences"])
    assert other["mean"] == pytest.approx(second - first, abs=0.02)
    assert same == {"mean": 0, "margin": 0}


def test_evaluate_at_large_scale(run):
    options = [
        "--protocol=large-scale",
        "--shots=1,2",
        "--model=residual",
        "--head=knowledge",
        "--json",
    ]
    result = json.loads(run("evaluate", CELLS, "--base", TEXTURES, *options)[1])
    assert (result["ways"], result["images"]) == (6, 72)
    assert [row["shots"] for row in result["results"]] == [1, 2]
    assert result["results"][1]["novel_top1"]["mean"] > 60  # chance is 33


def test_a_saved_classifier_answers_as_its_examples_do(run, examples, cells, tmp_path):
    first = run("classify", examples, *cells[2], CAT, "--save", tmp_path / "with queries")
    assert run("classify", examples, "--save", tmp_path / "alone")[:2] == (0, "")
    shutil.rmtree(examples)
    for name in ("with queries", "alone"):
        assert run("classify", tmp_path / name, *cells[2], CAT)[:2] == first[:2]
    assert len(first[1].splitlines()) == 14
    assert load_classifier(tmp_path / "alone").predict(cells[2]) == cells[3]
    code, _, err = run("classify", tmp_path / "alone", CAT, "--head=prototypes")
    assert code == 1 and "--head can't change it" in " ".join(err.split())


def test_a_project_saves_its_classifier_and_is_left_unchanged(run, tmp_path):
    before, brick = VERSION_1.read_bytes(), TEXTURES / "brick" / "brick-12.jpg"
    first = run("classify", VERSION_1, brick, "--save", tmp_path / "a")
    assert run("classify", tmp_path / "a", brick)[:2] == first[:2]
    assert VERSION_1.read_bytes() == before


def test_a_corrected_results_outcome_is_the_persons(run):
    out = run("classify", VERSION_1.parent / "project-1" / "study.fewsight")[1]
    row = next(row for row in csv.DictReader(out.splitlines()) if row["file"] == "corrected.png")
    assert (row["label"], row["person_label"], row["outcome"]) == ("grass", "brick", "brick")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["classify", CELLS / "sickle", CAT], "not inside a class folder"),
        (["classify", "nowhere", CAT], "no folder or file"),
        (["classify", CELLS], "no images to classify"),
        (["classify", CELLS, CAT, "--out", CAT], "one of the inputs"),
        (["classify", CELLS, CAT, "--save", CAT], "one of the inputs"),
        (["classify", VERSION_1, "gone.png"], "no readable image"),
        (["evaluate", CELLS, "--shots", "one"], "whole numbers"),
        (["classify", CELLS, CAT, "--model=a", "--model=b"], "takes one --model"),
        (["train", "magic", CELLS, "--out", "x"], "method is one of"),
        (["train", "residual", CELLS, "--out", CAT], "exists already"),
        (["--model", "residual", "classify", CELLS, CAT], "after the command"),
        (["--host", "0.0.0.0"], "--logins"),
    ],
)
def test_plain_messages(run, arguments, message):
    code, _, err = run(*arguments)
    assert code == 1 and message in err and "Traceback" not in err


def test_help_loads_nothing_heavy():
    check = "import sys, demo.cli; print({'torch', 'gradio', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_the_first_screen_needs_no_torch():
    check = "import sys, demo.server.launch, demo.server.frame; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"


def test_a_batch_from_another_source_is_unsure_and_the_cure_is_named(run, tmp_path):
    kinds = ("disc", "ring")
    taught, own = (shape_files(tmp_path / str(n), kinds, range(n, n + 8)) for n in (0, 8))
    new = shape_files(tmp_path / "new", kinds, range(8), site="there")
    code, out, err = run("classify", taught, own, new)
    reasons = [row["reason"] for row in csv.DictReader(out.splitlines())]
    assert (
        code == 0 and "other source" not in reasons[:16] and reasons[16:] == ["other source"] * 16
    )
    assert "label these" in " ".join(err.split())


def test_must_not_miss_is_saved_with_the_classifier(run, tmp_path):
    taught = shape_files(tmp_path / "taught", ("disc", "ring"), range(2))
    asked = shape_files(tmp_path / "asked", ["disc"], [2])
    assert "--must-not-miss names" in run("classify", taught, asked, "--sensitivity", 0.9)[2]
    options = "--must-not-miss", "Ring", "--sensitivity", 0.999, "--save", tmp_path / "saved"
    assert run("classify", taught, *options)[0] == 0
    _, out, err = run("classify", tmp_path / "saved", asked)
    assert next(csv.DictReader(out.splitlines()))["reason"] == "must not miss" and "99.9%" in err
