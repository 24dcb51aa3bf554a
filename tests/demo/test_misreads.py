"""Inputs that invite a silent misreading, through the command line."""

import csv
import json
from collections import Counter

import pytest
import tifffile
import typer
from typer.testing import CliRunner

from core import load_classifier
from core.data.decoded import CT_WINDOWS
from core.errors import InputError
from demo.commands.classify import classify
from demo.commands.evaluate import evaluate
from demo.commands.train import train
from tests.collections.layouts import make, table
from tests.demo import misread_files as files
from tests.demo import misreads
from tests.pictures import save
from tests.volumes.stacks import series, stack, taught_slices, volume

app = typer.Typer()
for command in (classify, evaluate, train):
    app.command()(command)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def taught(source, *options):
    """The self-check of what `classify` learns from it, and what it said."""
    saved = source.with_name("saved")
    said = run("classify", source, "--save", saved, "--model", "residual", *options).stderr
    return load_classifier(saved).self_check(), said


def classes(check):
    return Counter(check.per_class[column].label for column in check.labels)


@pytest.fixture(scope="module")
def slices(tmp_path_factory):
    taught_slices(folder := tmp_path_factory.mktemp("slices"))
    return folder


@pytest.mark.parametrize("write", misreads.CLASSES)
def test_a_layout_gives_its_classes(tmp_path, write):
    write(tmp_path / "in")
    check, _ = taught(tmp_path / "in")
    assert classes(check) == misreads.CLASSES[write]
    assert len(set(check.cases)) == (3 if write is misreads.lesion_id else len(check.labels))


@pytest.mark.parametrize("write", files.FILES)
def test_a_file_is_known_for_a_copy_of_its_plain_picture(tmp_path, write):
    examples = make(tmp_path / "examples", ["other/1.png"])
    save(write(tmp_path / "file"), examples / "same" / "1.png")
    (row,) = rows(run("classify", examples, tmp_path / "file", "--model", "residual"))
    assert (row["label"], row["is_example"], row["frames"]) == ("same", "true", "1")


def test_short_jpegs_are_refused_and_a_scanimage_stack_is_whole(slices, tmp_path):
    short = [files.dicom_short_jpeg(tmp_path / f"{n}.dcm", bool(n)) for n in (0, 1)]
    result = run("classify", slices, *short, files.scanimage_stack(tmp_path / "stack.tif"))
    assert [row["frames"] for row in rows(result)] == ["12"] and result.stderr.count("damaged") == 2


def test_classes_that_differ_by_channel_are_learnt(tmp_path):
    files.marker_in_another_channel(tmp_path)
    found = rows(run("classify", tmp_path / "examples", tmp_path / "queries"))
    assert len(found) == 10 and all(row["label"] in row["file"] for row in found)


def test_a_finding_in_three_slices_is_reported_in_a_stack_and_a_series(slices, tmp_path):
    series(tmp_path / "in" / "patient", volume())
    stack(tmp_path / "in" / "scan.tif", volume())
    stack(tmp_path / "in" / "well.tif", volume(()))
    found = rows(run("classify", slices, tmp_path / "in"))
    assert {row["file"].split("/")[-1]: (row["outcome"], row["slices"]) for row in found} == {
        "patient": ("spot", "slices 14 to 16"),
        "scan.tif": ("spot", "slices 14 to 16"),
        "well.tif": ("clear", ""),
    }


def test_unexplained_pages_are_mentioned_once_unless_settled(slices, tmp_path):
    for n in range(2):
        tifffile.imwrite(tmp_path / f"{n}.tif", volume([n], 2), metadata=None)
    assert run("classify", slices, tmp_path).stderr.count("--pages channels") == 1
    settled = run("classify", slices, tmp_path, "--pages", "channels")
    assert "--pages" not in settled.stderr and rows(settled)[0]["frames"] == "1"


def test_an_assumed_encoding_is_named_and_can_be_changed(tmp_path):
    misreads.cyrillic_table(tmp_path / "in")
    assert "cp1252" in taught(tmp_path / "in")[1]
    assert set(classes(taught(tmp_path / "in", "--encoding", "cp1251")[0])) == {"норма", "опухоль"}


def test_every_command_stops_at_a_choice_and_takes_its_answer(tmp_path):
    data = make(tmp_path / "in", [f"{n}.png" for n in range(8)])
    lines = (f"{n}.png,{'ab'[n % 2]},{'xy'[n // 4]}" for n in range(8))
    table(data / "labels.csv", "file,diagnosis,category", *lines)
    tiny = ["--width", "8", "--size", "32", "--epochs", "1", "--neighbours", "1"]
    for arguments in (
        ["classify", data, data / "0.png", "--model", "residual"],
        ["train", "residual", data, "--out", tmp_path / "mine.safetensors", *tiny],
        ["evaluate", data, "--shots", "1", "--episodes", "2", "--model", "residual", "--json"],
    ):
        with pytest.raises(InputError, match="--column category"):
            run(*arguments)
        result = run(*arguments, "--column", "category")
    assert json.loads(result.stdout)["images"] == 8 and (tmp_path / "mine.safetensors").exists()


def test_the_help_names_every_window():
    words = run("classify", "--help").stdout
    assert all(word in words for name in CT_WINDOWS for word in name.split())
