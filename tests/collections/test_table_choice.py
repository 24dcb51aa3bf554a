"""Several tables, and tables beside class folders."""

import pytest

from core.errors import InputError
from tests.collections.layouts import (
    asked,
    causes,
    classes,
    labels_of,
    make,
    question,
    read,
    settled,
    table,
)

IN_FOLDERS = ["clear/a.png", "clear/b.png", "opacity/c.png", "opacity/d.png"]
TWO_EACH = {"clear": 2, "opacity": 2}


@pytest.fixture
def competition(tmp_path):
    make(tmp_path, [f"{split}_images/{split}{n}.png" for split in ("train", "test") for n in "12"])
    table(tmp_path / "train.csv", "id_code,diagnosis", "train1,0", "train2,1")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("sample_submission.csv", ["id_code,diagnosis", "test1,0", "test2,0"]),
        ("sampleSubmission.csv", ["id_code,diagnosis", "test1,0", "test2,1"]),
        ("answers.csv", ["id_code,diagnosis", "test1,0", "test2,0"]),
        ("test.csv", ["id_code", "test1", "test2"]),
        ("test.csv", ["id_code,sex", "test1,f", "test2,m"]),
    ],
)
def test_placeholders_teach_nothing(competition, name, lines):
    table(competition / name, *lines)
    assert settled(competition) == {"0": 1, "1": 1}
    assert name in causes(read(competition))


def test_a_labelled_test_table_is_offered_as_the_test(competition):
    table(competition / "test.csv", "id_code,diagnosis", "test1,0", "test2,1")
    assert settled(competition) == {"0": 2, "1": 2}
    assert read(competition).test_names == {"test_images/test1.png", "test_images/test2.png"}


def test_a_split_column_is_offered_and_is_no_label(tmp_path):
    make(tmp_path, ["a.png", "b.png"])
    table(tmp_path / "l.csv", "x,Befund,subset", "a,mole,train", "b,wart,test")
    assert settled(tmp_path) == {"mole": 1, "wart": 1} and read(tmp_path).test_names == {"b.png"}


def test_a_table_called_train_means_the_namesake_in_train(tmp_path):
    make(tmp_path, ["train/1.png", "train/2.png", "test/1.png"])
    table(tmp_path / "train.csv", "id,label", "1,a", "2,b")
    assert [entry.name for entry in read(tmp_path).entries] == ["train/1.png", "train/2.png"]


def test_tables_that_contradict_each_other_are_a_question(competition):
    table(competition / "second.csv", "id_code,diagnosis", "train1,1", "train2,1")
    with pytest.raises(InputError, match=r"--table second\.csv"):
        labels_of(competition)
    assert settled(competition, table="second.csv") == {"1": 2}
    assert labels_of(competition / "second.csv")[0] == [("1", "train1.png"), ("1", "train2.png")]


def test_ids_come_from_a_table_of_their_own(competition):
    table(competition / "metadata.csv", "image,sex,lesion_id", "train1,f,L1", "train2,m,L1")
    found = read(competition)
    assert not asked(found) and {e.other_ids for e in found.entries} == {(("lesion", "L1"),)}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "code,label\nX1,a\nX2,b"),
        ("l.xlsx", "damaged"),
        ("l.parquet", "PAR1"),
        ("l.json", '[{"image": "a.png", "label": "x"}, {"image": "b.png", "label": "y"}]'),
        ("l.csv", "file,scanner\na.png,x\nb.png,y\nc.png,x\nd.png,y"),
        ("l.csv", "file,Befund\na.png,x\nb.png,y\nc.png,x\nd.png,y"),
        ("l.txt", "a.png 0\nb.png 1\nc.png 0\nd.png 1"),
    ],
)
def test_a_table_never_gives_way_to_folders_in_silence(tmp_path, name, text):
    table(make(tmp_path, IN_FOLDERS) / name, text)
    with pytest.raises(InputError, match="--table none"):
        labels_of(tmp_path)
    answered = read(tmp_path, table="none")
    assert classes(answered) == TWO_EACH and not question(answered, "table").open


def test_with_no_classes_to_offer_the_job_stops(competition):
    table(competition / "train.csv", "code,diagnosis", "X1,0", "X2,1")
    with pytest.raises(InputError, match="none of its columns names these images"):
        read(competition)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("counts.csv", "class,count\nclear,2\nopacity,2"),
        ("files.csv", "file\na.png\nb.png"),
        ("l.csv", "file,group\na.png,0\nb.png,0\nc.png,1\nd.png,1"),
        ("sample_submission.csv", "id,label\nX1,0\nX2,0"),
        ("empty.csv", ""),
    ],
)
def test_a_table_that_offers_no_other_classes_asks_nothing(tmp_path, name, text):
    table(make(tmp_path, IN_FOLDERS) / name, text)
    assert settled(tmp_path) == TWO_EACH
