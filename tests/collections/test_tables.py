"""Reading one table: its file column, its labels and its ids."""

import pytest

from core.collections import file_index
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
    workbook,
    zipped,
)

FOUR = [f"{n}.png" for n in range(1, 5)]
TWO_EACH = {"pale": 2, "ridged": 2}


def rows(template, labels=("pale", "pale", "ridged", "ridged")):
    return [template.format(n=n, label=label) for n, label in enumerate(labels, 1)]


@pytest.mark.parametrize(
    ("file", "headings", "row"),
    [
        ("00{n}.png", "file,label", "{n},{label}"),
        ("00{n}.png", "Nr,Befund", "{n}.0,{label}"),
        ("{n}.png", "Bild;Befund", "00{n};{label}"),
        ("a{n}.png", "id_code,diagnosis", "a{n},{label}"),
        ("a{n}.png", ",x,level", "{n},a{n}.dcm,{label}"),
        ("n {n}.jpg", "id,choice,image", "{n},{label},/data/upload/1/0a1b2c3{n}-n_{n}.jpg"),
        ("x/n {n}.jpg", "choice,image", "{label},/data/local-files/?d=x/n%20{n}.jpg"),
        ("n{n}.jpg", "url,label", "https://example.org/n{n}.jpg?size=2,{label}"),
        ("0000{n}/T1/1.dcm", "BraTS21ID,MGMT", "{n},{label}"),
        ("v{n}/1.png", "folder,file,label", "v{n},1.png,{label}"),
        ("a{n}.png", "Exported by,Dr X\n\nBild,Befund\na0.png,pale", "a{n}.png,{label}"),
    ],
)
def test_the_file_column_is_found_by_what_it_holds(tmp_path, file, headings, row):
    table(make(tmp_path, rows(file)) / "l.csv", headings, *rows(row))
    found = read(tmp_path)
    assert [entry.label for entry in found.entries] == ["pale", "pale", "ridged", "ridged"]
    assert not asked(found)


@pytest.mark.parametrize(
    "heading", ["Labels", "class", "Class Name", "diagnosis", "category", "dx"]
)
def test_a_heading_that_means_label_settles_the_column(tmp_path, heading):
    table(
        make(tmp_path, FOUR) / "l.csv", f"file,hand,{heading}", "1,l,a", "2,l,b", "3,r,a", "4,r,a"
    )
    assert settled(tmp_path) == {"a": 3, "b": 1}


def test_row_numbers_and_grades_are_not_taken_for_files(tmp_path):
    table(make(tmp_path, FOUR) / "l.csv", "row,scan,grade", "1,4,1", "2,3,2", "3,1,3", "4,2,4")
    assert labels_of(tmp_path)[0] == [
        ("1", "4.png"),
        ("2", "3.png"),
        ("3", "1.png"),
        ("4", "2.png"),
    ]


def test_lost_zeros_never_choose_between_files(tmp_path):
    table(make(tmp_path, ["01.png", "001.png", "2.png"]) / "l.csv", "file,label", "1,a", "2,b")
    assert labels_of(tmp_path)[0] == [("b", "2.png")]


@pytest.mark.parametrize("grades", [("0", "1", "0.0", "1.0"), ("0,0", "1.00E+00", "0.", "1")])
def test_a_grade_with_a_point_is_the_same_grade(tmp_path, grades):
    table(make(tmp_path, FOUR) / "l.csv", "file;label", *rows("{n}.png;{label}", grades))
    assert settled(tmp_path) == {"0": 2, "1": 2}


@pytest.mark.parametrize(
    "both", ["Mass|Edema", "Mass;Edema", "Mass, Edema", "Mass Edema", "['Mass', 'Edema']",
             '{""choices"": [""Mass"", ""Edema""]}'],
)  # fmt: skip
def test_a_row_with_several_findings_is_listed_and_skipped(tmp_path, both):
    lines = rows('{n}.png,"{label}",{n}', ["Mass", "Edema", "No Finding", both])
    table(make(tmp_path, FOUR) / "l.csv", "Image Index,Finding Labels,Patient ID", *lines)
    assert settled(tmp_path) == {"Mass": 1, "Edema": 1, "No Finding": 1}
    assert causes(read(tmp_path)) == {"4.png": "the table gives it several findings"}


def test_a_missing_label_is_no_class(tmp_path):
    lines = rows("{n}.png,{label}", ["none", "mild", "#N/A", "NaN"])
    table(make(tmp_path, FOUR) / "l.csv", "file,label", *lines)
    assert settled(tmp_path) == {"none": 1, "mild": 1}


def test_an_empty_label_column_gives_way_to_no_other(tmp_path):
    table(make(tmp_path, FOUR) / "l.csv", "file,label,hand", *rows("{n}.png,,{label}", "llrr"))
    assert asked(read(tmp_path)) == ["column"]


def test_one_hot_tables_in_each_split(tmp_path):
    for split in ("train", "valid"):
        lines = rows("{n}.png, {label}", ["1, 0", "0, 1", "0.0, 1.0", "1, 1"])
        table(make(tmp_path / split, FOUR) / "_classes.csv", "filename, pale, ridged", *lines)
    assert settled(tmp_path) == {"pale": 2, "ridged": 4}
    assert set(causes(read(tmp_path))) == {"train/4.png", "valid/4.png"}


def test_findings_that_are_not_one_hot_are_a_question(tmp_path):
    lines = rows("Set/train/{n}.png,{label}", ["F,1.0,,", "M,,1.0,1.0", "M,,-1.0,1.0", "F,,0.0,"])
    make(tmp_path / "train", FOUR)
    table(tmp_path / "train.csv", "Path,Sex,No Finding,Edema,Fracture", *lines)
    assert asked(read(tmp_path)) == ["column"]
    assert settled(tmp_path, column="one-hot") == {"No Finding": 1}
    assert settled(tmp_path, column="edema") == {"1": 1, "-1": 1, "0": 1}


@pytest.mark.parametrize("packed", [False, True])
def test_a_workbook(tmp_path, packed):
    lines = [
        ("file", "label", "patient"),
        (1, "pale", 7),
        (2, "", ""),
        (3, "ridged", 8),
        (4, "ridged", 9),
    ]
    source = make(tmp_path / "set", [f"day{n % 2}/{n}.png" for n in range(1, 5)])
    workbook(source / "l.xlsx", {"about": [("Notes",)], "labels": lines}, merged="B2:B3")
    if packed:
        members = {f"{p.parent.name}/{p.name}": p.read_bytes() for p in source.rglob("*.*")}
        source = zipped(tmp_path / "set.zip", members)
    assert settled(source) == TWO_EACH
    assert {entry.patient for entry in read(source).entries} == {"7", "8", "9", None}


def test_lesions_group_images_and_ids_are_never_shown(tmp_path):
    lines = rows("HAM_777{label},{n},nv,histo,{n}5.0,male,Zed{label}", "1122")
    table(make(tmp_path, FOUR) / "l.csv", "lesion_id,image_id,dx,dx_type,age,sex,Last name", *lines)
    found = read(tmp_path)
    assert classes(found) == {"nv": 4} and not asked(found)
    assert found.entries[0].other_ids == (("lesion", "HAM_7771"),)
    assert len({entry.case_ids for entry in found.entries}) == 2
    shown = str([found.questions, found.notes, found.skipped])
    assert "777" not in shown and "Zed" not in shown


def test_a_study_counted_within_each_patient_joins_nobody(tmp_path):
    table(make(tmp_path, FOUR) / "l.csv", "file,label,patient,study", *rows("{n},{label},P{n},1"))
    assert all(len(entry.case_ids) == 1 for entry in read(tmp_path).entries)


def test_a_missing_patients_row_is_named_by_its_number(tmp_path):
    make(tmp_path, ["P01/1.png", "P02/1.png"])
    table(tmp_path / "l.csv", "Patient ID,Diagnosis", "P01,a", "P02,b", "P03,b")
    found = read(tmp_path)
    assert [(e.label, e.patient) for e in found.entries] == [("a", "P01"), ("b", "P02")]
    assert list(causes(found)) == ["l.csv, row 4"]


def test_two_label_columns_are_a_question_unless_they_agree(tmp_path):
    lines = rows("{n}.png,{label}", ["nevus,0", "nevus,0", "wart,0", "melanoma,1"])
    table(make(tmp_path, FOUR) / "l.csv", "image_name,diagnosis,target", *lines)
    with pytest.raises(InputError, match=r"--column target  0 \(3\), 1 \(1\)"):
        labels_of(tmp_path)
    assert question(read(tmp_path, column="target"), "column").current == "target"
    table(tmp_path / "l.csv", "image_name,diagnosis,target", *lines[:2], lines[3])
    assert settled(tmp_path) == {"nevus": 2, "melanoma": 1}


def test_broken_rows_teach_nothing(tmp_path):
    table(make(tmp_path, FOUR) / "l.csv", "file,label", "1.png,mole, atypical", "2.png,wart")
    assert settled(tmp_path) == {"wart": 1}
    table(tmp_path / "l.csv", "file,label", '1.png,"mole', "2.png,wart")
    with pytest.raises(InputError, match="row 2 is never closed"):
        read(tmp_path)


def test_work_grows_with_the_rows_even_if_every_file_is_a_namesake(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(file_index, "split_in_folders", lambda *folders: calls.append(folders))
    members = {f"v{n}/1.png": b"x" for n in range(200)}
    text = "file,label,folder\n" + "\n".join(f"1.png,{n % 2},v{n}" for n in range(200))
    assert settled(zipped(tmp_path / "a.zip", members | {"train.csv": text})) == {
        "0": 100,
        "1": 100,
    }
    assert len(calls) < 1000
