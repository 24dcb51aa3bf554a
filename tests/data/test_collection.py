import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import FewsightError
from core.data import archives
from core.data.collection import gather, open_collection
from tests.pictures import dicom, gradient, noise, save


def labels_of(source, **options):
    with open_collection(source, **options) as found:
        return sorted((e.label, e.name.split("/")[-1]) for e in found.entries), found.skipped


def make(root, names):
    for number, name in enumerate(names):
        save(noise(number), root / name)
    return root


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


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


def test_a_table_without_headings_says_so(tmp_path):
    (make(tmp_path, ["a.png"]) / "l.csv").write_text("a.png,cat\n")
    with pytest.raises(FewsightError, match="columns called file and label"):
        labels_of(tmp_path)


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


names = st.lists(
    st.sampled_from(["a", "B", "b ", "..", "é", "=1", "", "x.png"]), min_size=1, max_size=4
)


@given(
    st.lists(
        names.map(lambda parts: "/".join([*parts, "f.png"])), min_size=1, max_size=8, unique=True
    )
)
def test_every_member_is_kept_or_listed_and_none_escapes(tmp_path, members):
    path = zipped(tmp_path / "a.zip", dict.fromkeys(members, b"x"))
    found = gather([("a.zip", path)], tmp_path, labelled=True)
    assert len(found.entries) + len(found.skipped) == len(members)
    assert all(entry.path.parent.parent == tmp_path and entry.label for entry in found.entries)


@given(st.integers(4, 400), st.binary(min_size=1, max_size=4))
def test_a_damaged_zip_never_gives_wrong_bytes(tmp_path, place, junk):
    data = zipped(tmp_path / "a.zip", {"a/1.png": b"one" * 99, "b/2.png": b"two" * 99}).read_bytes()
    place = 4 + place % (len(data) - 8)
    (tmp_path / "a.zip").write_bytes(data[:place] + junk + data[place + len(junk) :])
    found = gather([("a.zip", tmp_path / "a.zip")], tmp_path, labelled=True)
    assert {entry.path.read_bytes() for entry in found.entries} <= {b"one" * 99, b"two" * 99}
