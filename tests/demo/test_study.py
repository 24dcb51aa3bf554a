"""From an unlabelled folder to counts and a report, as view models, and the same from a shell."""

import csv
import io
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from core import FewShotClassifier
from core.errors import InputError
from demo.cli import app
from tests.pictures import save
from tests.shapes import shape, shape_files

KINDS = ("disc", "ring", "wedge")


def kind_of(name):
    return KINDS[int(Path(name).stem.rpartition("_")[2]) % 3]


@pytest.fixture
def folder(tmp_path):
    """Two folders, and twelve patients."""
    for n in range(72):
        name = f"secret{n % 12}_{n // 12 + 6 * (n % 12)}.png"
        save(shape(kind_of(name), 100 + n), tmp_path / "study" / f"ward {n % 2}" / name)
    return tmp_path / "study"


def label(desk, count):
    screen = desk.settled()
    for _ in range(count):
        stage = screen["viewer"].stage
        screen = desk.do("give_label", mark=stage.mark_id, value=kind_of(stage.name))
    return screen


def download(desk, kind):
    desk.do("download", kind=kind)
    return desk.transfers.collect(
        desk.visit.opened.deliveries.pop().value, desk.visit.workspace.owner
    )


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def run(*arguments):
    return CliRunner().invoke(app, ["classify", *map(str, arguments)], catch_exceptions=False)


def test_a_round_hides_the_answers_and_its_labels_count_in_check(desk, folder):
    first = desk.drop(folder, "query")["results"].start.thumbs.value
    screen = desk.do("begin_round", purpose="teach")
    assert screen["results"] is None and screen["viewer"].stage.mark_id == first[0].id
    assert not screen["viewer"].choices
    screen = label(desk, 9)
    assert {choice.name.text for choice in screen["viewer"].choices} == set(KINDS)
    assert len(desk.contents.classes) == 3
    desk.do("show", name="viewing", value="")
    score = desk.do("show", name="tab", value="check")["check"].evidence.value.score
    assert score.accuracy > 0.8 and "blind" in score.rests_on


def test_skip_back_a_second_key_and_undo(desk, folder):
    desk.drop(folder, "query")
    first = desk.do("begin_round", purpose="teach")["viewer"].stage.mark_id
    second = desk.do("give_label", mark=first, value="  Disc ")["viewer"].stage.mark_id
    assert desk.do("step_round", mark=first, by=1)["viewer"].stage.mark_id == second
    third = desk.do("step_round", mark=second, by=1)["viewer"].stage.mark_id
    assert len({first, second, third}) == 3 and not desk.contents.marks[second].label
    desk.do("step_round", mark=third, by=-1)
    assert desk.do("step_round", mark=second, by=-1)["viewer"].choices[0].chosen
    assert desk.do("give_label", mark=first, value=" ")["viewer"].problem == "A class needs a name."
    desk.do("give_label", mark=first, value="disc")
    assert [c.name for c in desk.contents.classes.values()] == ["Disc", "Class B"]
    desk.do("undo", number=desk.visit.opened.project.undoable.number)
    assert not desk.contents.examples and desk.do("remove", mark=second)["viewer"].stage
    desk.do("undo", number=desk.visit.opened.project.undoable.number)
    screen = desk.do("clear", role="query")
    assert screen["viewer"].stage is None and not screen["viewer"].waiting


def test_a_test_is_of_other_cases_never_teaches_and_outlives_clear(desk, folder):
    desk.drop(folder, "query")
    desk.do("configure", name="patient_pattern", value="^([^_]+)_")
    desk.do("begin_round", purpose="teach")
    label(desk, 7)
    drawn = desk.do("begin_round", purpose="test")["viewer"]
    desk.do("show", name="viewing", value="")
    assert desk.do("begin_round", purpose="test")["viewer"].stage == drawn.stage
    label(desk, 15)
    contents = desk.contents
    taught, tested = (
        {contents.case_names[m.image_id] for m in marks}
        for marks in (contents.examples, contents.tests)
    )
    assert len(contents.examples) == 7 and len(contents.tests) == 15 and not taught & tested
    coming = desk.do("begin_round", purpose="teach")["viewer"]
    assert (
        not {s.name.split("/")[-1].split("_")[0] for s in (coming.stage, *coming.coming)} & tested
    )
    desk.do("show", name="viewing", value="")
    desk.do("clear", role="query")
    found = desk.do("show", name="tab", value="check")["check"].evidence.value
    assert found.score.on_tests and found.score.tested == 15


def test_the_page_the_shell_and_python_give_one_table(desk, folder, tmp_path):
    taught = shape_files(tmp_path / "taught", KINDS, range(3))
    desk.drop(taught)
    desk.drop(folder, "query")
    desk.do("configure", name="patient_pattern", value="^(secret\\d+)")
    counts = desk.do("show_counts")["results"].counts.value
    assert not counts.total.tally.checked and counts.groupings == ("case", "folder")
    desk.do("begin_round", purpose="check")
    label(desk, 30)
    assert desk.do("show_counts")["results"].counts.value.total.tally.checked
    assert len(desk.contents.examples) == 9 and not desk.contents.tests
    names = {Path(desk.contents.name_of(m)).name for m in desk.contents.queries if m.label}
    files = sorted(folder.glob("*/*"))
    for file in (file for file in files if file.name in names):
        (tmp_path / "checked" / kind_of(file)).mkdir(parents=True, exist_ok=True)
        (tmp_path / "checked" / kind_of(file) / f"copy {file.name}").write_bytes(file.read_bytes())

    def figures(text):
        rows = (row for row in table(text) if row["by"] != "folder")
        return [
            [row[k] for k in ("group", "outcome", "count", "share", "low", "checked")]
            for row in rows
        ]

    page = download(desk, "counts").read_text("utf-8")
    pattern = "--patient-pattern", "^(secret\\d+)"
    shell = run(taught, folder, "--summary", "--checked", tmp_path / "checked", *pattern).stdout
    assert figures(page) == figures(shell)
    assert page == run(download(desk, "project"), "--summary").stdout
    examples = sorted(taught.glob("*/*"))
    survey = (
        FewShotClassifier()
        .fit(examples, [file.parent.name for file in examples])
        .survey(
            files,
            [file.name.split("_")[0] for file in files],
            {n: kind_of(file) for n, file in enumerate(files) if file.name in names},
        )
    )
    own = survey.by_group["secret3"].shares["ring"]
    line = [str(own.count), f"{own.estimate:.4f}", f"{own.interval[0]:.4f}", "true"]
    assert ["secret3", "ring", *line] in figures(page)
    assert {row["case"] for row in table(download(desk, "csv").read_text())} == set(survey.by_group)

    report = download(desk, "report").read_text("utf-8")
    assert "secret" not in report and "ward 0" not in report
    for words in ("30 images that the software picked", "9 given beforehand", "from file names"):
        assert words in report
    assert "Per case" in report and "secret3" in download(desk, "named report").read_text("utf-8")


def test_the_report_says_what_was_skipped_or_changed_and_removing_tests_loses_no_label(
    desk, folder
):
    desk.drop(folder, "query")
    desk.do("begin_round", purpose="teach")
    label(desk, 8)
    desk.do("skip", mark=desk.do("begin_round", purpose="test")["viewer"].stage.mark_id)
    label(desk, 6)
    desk.do("show", name="viewing", value="")
    for mark in (desk.contents.tests[0], desk.contents.examples[0]):
        other = next(id for id in desk.contents.classes if id != mark.label.class_id)
        desk.do("set_label", mark=mark.id, class_id=other)
    report = download(desk, "report").read_text("utf-8")
    assert "but skipped: 1 image" in report and "could be seen: 1 label" in report
    assert "7 given blind" in report and "all drawn at random" in report
    desk.do("clear", role="test")
    assert not desk.contents.tests and sum(m.held_back for m in desk.contents.queries) == 6


def test_counts_never_rest_on_the_few_answers_that_stop_left(desk, folder):
    desk.drop(folder, "query")
    desk.do("begin_round", purpose="teach")
    label(desk, 7)
    desk.do("show_counts")
    desk.visit.opened.paused = True
    desk.visit.opened.project.undo()
    assert desk.settled()["results"].counts is None
    assert desk.do("begin_round", purpose="check")["viewer"].length == 30


def test_a_report_needs_no_queries(desk, tmp_path):
    desk.drop(shape_files(tmp_path / "taught", KINDS, range(3)))
    report = download(desk, "report").read_text("utf-8")
    assert (
        "Confusion matrix" in report and "Oquab" in report and "No patient or slide ids" in report
    )
    assert "Counts" not in report and "disc-0" not in report


def test_the_zip_has_a_persons_label_and_keeps_awkward_names_apart(desk, tmp_path):
    desk.drop(shape_files(tmp_path / "taught", KINDS[:2], range(3)))
    for n, home in enumerate("abc"):
        save(shape(KINDS[n % 2], 50 + n), tmp_path / "new" / home / "same.jpg")
    tiles = desk.drop(tmp_path / "new", "query")["results"].tiles
    for old, new in (("disc", "../up"), ("ring", "unsure")):
        desk.do("rename_class", class_id=desk.contents.class_named(old).id, value=new)
    for tile, name in zip(tiles, ("unsure", "unsure", "../up"), strict=True):
        desk.do("set_label", mark=tile.thumb.id, class_id=desk.contents.class_named(name).id)
    assert zipfile.ZipFile(download(desk, "sorted")).namelist() == [
        "unsure (class)/a_same.png",
        "unsure (class)/b_same.png",
        "_up/c_same.png",
    ]


def test_sorting_copies_never_overwrites_and_never_mixes_two_sortings(tmp_path):
    taught, into = shape_files(tmp_path / "taught", KINDS[:2], range(4)), tmp_path / "sorted"
    new = shape_files(tmp_path / "new", KINDS[:2], range(10, 12))
    (into / "disc").mkdir(parents=True)
    (into / "disc" / "disc-10.png").write_text("mine")
    for _ in range(2):
        run(taught, new, "--sort-into", into)
        assert len(list(into.glob("*/*"))) == 5 and len(list(new.glob("*/*"))) == 4
    assert (into / "disc" / "disc-10.png").read_text() == "mine"
    assert (into / "disc" / "disc-10 (2).png").read_bytes() == (
        new / "disc/disc-10.png"
    ).read_bytes()
    (taught / "ring").rename(taught / "hoop")
    with pytest.raises(InputError, match="under another class"):
        run(taught, new, "--sort-into", into)
    with pytest.raises(InputError, match="holds the inputs"):
        run(taught, new, "--sort-into", tmp_path)
    with pytest.raises(InputError, match="inside the inputs"):
        run(taught, new, "--sort-into", new / "sorted")


@pytest.mark.parametrize("checked", [[0], {9: "disc"}, {-1: "disc"}, {0: None}, {"0": "disc"}])
def test_bad_checks_are_named(checked):
    classifier = FewShotClassifier().fit([shape("disc", 0), shape("ring", 0)], KINDS[:2])
    with pytest.raises(InputError):
        classifier.survey([shape("disc", 1)], checked=checked)
