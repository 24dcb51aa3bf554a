import os
import sys

import pytest

from tests.collections.layouts import (
    asked,
    classes,
    make,
    question,
    read,
    settled,
    table,
    zipped,
)


def legacy_zip(path, folder, **others):
    stand_in = "X" * len(folder)
    zipped(path, {f"{stand_in}/1.png": b"x", "b/2.png": b"x"} | others)
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), folder))
    return path


def test_a_tables_encoding_is_assumed_aloud_and_can_be_changed(tmp_path):
    make(tmp_path, ["1.png", "2.png"])
    table(tmp_path / "l.csv", "file;label", "1.png;норма", "2.png;опухоль", encoding="cp1251")
    found = read(tmp_path)
    assert not asked(found) and "assumed to be cp1252" in found.notes[0]
    assert "cp1251" in question(found, "encoding").answers
    told = read(tmp_path, encoding="cp1251")
    assert set(classes(told)) == {"норма", "опухоль"}
    assert question(told, "encoding").current == "cp1251"


@pytest.mark.parametrize(
    ("name", "encoding"), [("肿瘤", "gbk"), ("表示", "cp932"), ("опухоль", "cp866")]
)
def test_names_in_a_zip(tmp_path, name, encoding):
    path = legacy_zip(tmp_path / "a.zip", name.encode(encoding))
    assert question(read(path), "encoding").current == "cp850"
    assert set(settled(path, encoding=encoding)) == {name, "b"}


def test_western_names_in_a_zip_need_no_answer(tmp_path):
    assert "lesão" in settled(legacy_zip(tmp_path / "a.zip", "lesão".encode("cp850")))


def test_a_zip_and_its_table_may_differ_as_on_windows(tmp_path):
    rows = "file,label\nпапка/1.png,рак\n".encode("cp1251")
    path = legacy_zip(tmp_path / "a.zip", "папка".encode("cp866"), **{"l.csv": rows})
    assert "cp1251/cp866" in question(read(path), "encoding").answers
    assert settled(path, encoding="cp1251/cp866") == {"рак": 1}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems store names as Unicode")
def test_names_on_disk(tmp_path):
    make(tmp_path, [os.fsdecode("肿瘤/1.png".encode("gbk")), "é/2.png"])
    assert set(settled(tmp_path, encoding="gbk")) == {"肿瘤", "é"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_unicode_text_has_no_question(tmp_path, encoding):
    make(tmp_path, ["1.png", "2.png"])
    table(tmp_path / "l.txt", "file\tlabel", "1.png\tрак", "2.png\t正常", encoding=encoding)
    table(tmp_path / "README.txt", "Données", encoding="cp1252")
    found = read(tmp_path)
    assert set(classes(found)) == {"рак", "正常"} and not found.questions
