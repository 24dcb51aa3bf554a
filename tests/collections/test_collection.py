import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core import FewsightError
from core.collections import archives
from core.collections.collection import Choices, at_most, interpret, list_files, open_collection
from core.interruption import Interrupted, interruptible
from tests.collections.layouts import classes, labels_of, make, read, table, zipped
from tests.pictures import dicom, gradient


@pytest.mark.parametrize(
    "names",
    [
        ["cat/a.png", "猫/b.png"],
        ["study/export/cat/a.png", "study/export/猫/b.png"],
        ["cat/patient1/a.png", "猫/patient2/day1/b.png"],
        ["train/cat/a.png", "test/猫/b.png"],
        ["cat/a.png", "猫/b.png", "cat/Thumbs.db", "DICOMDIR", "__MACOSX/cat/._a.png", ".DS_Store"],
    ],
)
def test_folders_and_zips_give_the_same_classes(tmp_path, names):
    expected = ([("cat", "a.png"), ("猫", "b.png")], [])
    assert labels_of(make(tmp_path / "set", names)) == expected
    assert labels_of(zipped(tmp_path / "set.zip", dict.fromkeys(names, b"x"))) == expected


def test_a_mac_zip_does_not_mark_its_names_as_utf8(tmp_path):
    path = zipped(tmp_path / "a.zip", {"XXXXXX/a.png": b"x", "b/b.png": b"x"})
    path.write_bytes(path.read_bytes().replace(b"XXXXXX", "病変".encode()))
    assert labels_of(path)[0] == [("b", "b.png"), ("病変", "a.png")]


def test_spaces_and_case_make_no_new_class_and_namesakes_survive(tmp_path):
    members = dict.fromkeys(["Basophil/a.png", "basophil /a.png", "other/a.png"], b"x")
    found, _ = labels_of(zipped(tmp_path / "a.zip", members))
    assert found == [("Basophil", "a.png"), ("Basophil", "a.png"), ("other", "a.png")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_tables_as_excel_saves_them(tmp_path, encoding, separator):
    make(tmp_path, ["images/a.png", "images/b.png"])
    rows = [
        ["Study 4"],
        [],
        ["Patient ID", " File Name", "Label"],
        ["7", "C:\\x\\A.PNG", "bénin "],
        ["", "", ""],
        ["8", "b", '"x, y"'],
    ]
    text = "\r\n".join(separator.join(row) for row in rows)
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    for source in (tmp_path, tmp_path / "labels.csv"):
        assert labels_of(source) == ([("bénin", "a.png"), ("x, y", "b.png")], [])


def test_a_table_is_never_guessed_at(tmp_path):
    make(tmp_path, ["x/twin.png", "y/twin.png", "x/both.png", "x/fine.png"])
    (tmp_path / "l.csv").write_text(
        "file,label\ntwin.png,a\nboth.png,a\nboth.png,b\nfine.png,a\n/etc/hosts,b"
    )
    found, skipped = labels_of(tmp_path)
    causes = {error.name: error.cause for error in skipped}
    assert found == [("a", "fine.png")]
    assert "several files" in causes["twin.png"]
    assert "more than one label" in causes["x/both.png"]
    assert "no such file" in causes["/etc/hosts"]


def test_a_row_never_labels_a_namesake_in_another_folder(tmp_path):
    (make(tmp_path, ["b/1.png", "c/2.png"]) / "l.csv").write_text(
        "file,label\na/1.png,x\nD:/set/c/2.png,y"
    )
    assert labels_of(tmp_path)[0] == [("y", "2.png")]


def test_our_own_results_are_not_labels(tmp_path):
    make(tmp_path, ["a/1.png", "b/2.png"])
    (tmp_path / "results.csv").write_text("file,label,outcome,person_label\n1.png,b,b,")
    found, skipped = labels_of(tmp_path)
    assert found == [("a", "1.png"), ("b", "2.png")] and "guesses" in skipped[0].cause


def test_a_table_without_headings_asks_for_its_column(tmp_path):
    (make(tmp_path, ["a.png"]) / "l.csv").write_text("a.png,cat\n")
    with pytest.raises(FewsightError, match="--column 'column 2'"):
        labels_of(tmp_path)
    assert labels_of(tmp_path, column="column 2") == ([("cat", "a.png")], [])


def test_patients_come_from_dicom_tables_and_names_alike(tmp_path):
    dicom(tmp_path / "one", gradient()[..., 0], PatientID="P77")
    make(tmp_path, ["two.png", "P77_three.png", "P78_four.png"])
    (tmp_path / "l.csv").write_text(
        "file,label,patient\none,a,\ntwo.png,a,p77\nP77_three,b,\nP78_four,b,"
    )
    with open_collection(tmp_path, patient_pattern=r"^(P\d+)") as found:
        groups = {entry.name: entry.read().case_ids for entry in found.entries}
    assert groups["one"] == groups["two.png"] == groups["P77_three.png"] != groups["P78_four.png"]


def test_a_zip_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_ZIP_BYTES", 1000)
    found, skipped = labels_of(zipped(tmp_path / "a.zip", {"a/a.png": bytes(2000)}))
    assert not found and "over the limit" in skipped[0].cause


quick = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
names = st.lists(
    st.sampled_from(["a", "B", "b ", "..", "é", "=1", "", "x.png"]), min_size=1, max_size=4
)


@quick
@given(
    st.lists(
        names.map(lambda parts: "/".join([*parts, "f.png"])), min_size=1, max_size=8, unique=True
    )
)
def test_every_member_is_kept_or_listed_and_none_escapes(tmp_path, members):
    path = zipped(tmp_path / "a.zip", dict.fromkeys(members, b"x"))
    found = interpret(list_files([("a.zip", path)], tmp_path), labelled=True)
    assert len(found.entries) + len(found.skipped) == len(members)
    assert all(entry.path.parent.parent == tmp_path and entry.label for entry in found.entries)


@quick
@given(st.integers(4, 400), st.binary(min_size=1, max_size=4))
def test_a_damaged_zip_never_gives_wrong_bytes(tmp_path, place, junk):
    data = zipped(tmp_path / "a.zip", {"a/1.png": b"one" * 99, "b/2.png": b"two" * 99}).read_bytes()
    place = 4 + place % (len(data) - 8)
    (tmp_path / "a.zip").write_bytes(data[:place] + junk + data[place + len(junk) :])
    found = interpret(list_files([("a.zip", tmp_path / "a.zip")], tmp_path), labelled=True)
    assert {entry.path.read_bytes() for entry in found.entries} <= {b"one" * 99, b"two" * 99}


def test_a_patient_in_the_name_joins_the_tables(tmp_path):
    table(make(tmp_path, ["P1_a.png"]) / "l.csv", "file,label,patient", "P1_a.png,x,Q9")
    with open_collection(tmp_path, patient_pattern=r"^(P\d)") as found:
        assert [(e.patient, e.other_ids) for e in found.entries] == [("Q9", (("patient", "P1"),))]


def test_images_to_classify_keep_masks_and_lose_tables_and_repeats(tmp_path):
    table(make(tmp_path, ["a.png", "a_mask.png"]) / "l.csv", "file,label", "a.png,x")
    sources = tmp_path, tmp_path / "a.png", tmp_path / "gone"
    with open_collection(*sources, labelled=False) as found:
        assert [entry.path.name for entry in found.entries] == ["a.png", "a_mask.png", "gone"]
        assert [error.name for error in found.skipped] == [f"{tmp_path.as_posix()}/l.csv"]
        assert not found.questions


def test_class_names_are_mended_and_may_merge(tmp_path):
    make(tmp_path, ["a/1.png", "b/2.png", "c/3.png"])
    assert classes(read(tmp_path, names=(("a", "Mole"), ("b", "mole ")))) == {"Mole": 2, "c": 1}


@pytest.mark.parametrize(
    ("said", "listed"),
    [
        ({"level": "7"}, "Choose from: 1"),
        ({"table": "other.csv"}, "l.csv, none"),
        ({"column": "dx"}, "Choose from: label"),
        ({"encoding": "klingon"}, "cp1251"),
        ({"test_split": "test"}, "Choose from: none"),
        ({"names": (("z", "y"),)}, "Choose from: x, y"),
    ],
)
def test_a_value_that_fits_nothing_lists_those_that_do(tmp_path, said, listed):
    table(make(tmp_path, ["a/1.png", "b/2.png"]) / "l.csv", "file,label", "1.png,x", "2.png,y")
    with pytest.raises(FewsightError, match=listed):
        read(tmp_path, **said)


def test_another_choice_opens_no_file(tmp_path):
    path = table(make(tmp_path, ["1.png"]) / "l.csv", "file,label,sex", "1.png,x,f")
    listing = list_files([("1.png", tmp_path / "1.png"), ("l.csv", path)], tmp_path)
    assert classes(interpret(listing, labelled=True)) == {"x": 1}
    path.unlink()
    assert classes(interpret(listing, labelled=True, choices=Choices(column="sex"))) == {"f": 1}


def test_unpacking_can_be_stopped(tmp_path):
    path = zipped(tmp_path / "a.zip", {f"a/{n}.png": b"x" for n in range(9)})
    with interruptible(lambda: any(tmp_path.glob("*/2"))), pytest.raises(Interrupted):
        list_files([("a.zip", path)], tmp_path)
    assert len(list(tmp_path.glob("*/*"))) == 3


def test_at_most_keeps_the_first_of_each_class(tmp_path):
    entries = read(make(tmp_path, ["a/1.png", "a/2.png", "b/3.png"])).entries
    assert [entry.name for entry in at_most(entries, 1)] == ["a/1.png", "b/3.png"]
