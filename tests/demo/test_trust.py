"""The page's doubts and their cures, as view models: each twice, undone, and reopened."""

from collections import Counter

from tests.pictures import save
from tests.shapes import shape, shape_files

KINDS = ("disc", "ring", "wedge")


def notes(screen):
    return Counter(tile.verdict.note for tile in screen["results"].tiles)


def undo(desk):
    return desk.do("undo", number=desk.visit.opened.project.undoable.number)


def test_a_folder_from_another_source_is_doubted_until_suggested_labels_adapt(desk, tmp_path):
    desk.drop(shape_files(tmp_path / "taught", KINDS, range(5)))
    assert not desk.drop(shape_files(tmp_path / "own", KINDS, range(5, 13)), "query")[
        "results"
    ].notes.source
    screen = desk.drop(shape_files(tmp_path / "new", KINDS, range(10), site="there"), "query")
    source = screen["results"].notes.source
    assert source.words.startswith("30 images") and source.examples and source.images
    assert all(t.verdict.kind != "class" for t in screen["results"].tiles[24:])
    assert sum(t.verdict.kind == "class" for t in screen["results"].tiles[:24]) > 18
    desk.do("rename_class", class_id=desk.contents.class_named("disc").id, value="ring")
    undo(desk)
    desk.do("begin_round", purpose="adapt", marks=list(source.to_label))
    desk.drop(save(shape("disc", 99), tmp_path / "late.png"), "query")
    for mark in source.to_label:
        kind = desk.contents.name_of(desk.contents.marks[mark]).split("/")[1]
        assert desk.now()["viewer"].stage.mark_id == mark
        screen = desk.do("give_label", mark=mark, value=kind)
    assert screen["viewer"].outcome.startswith("It has adapted")
    desk.arrive()
    assert desk.settled()["results"].notes.source.adapted
    for _ in source.to_label:
        screen = undo(desk)
    assert screen["results"].notes.source.to_label == source.to_label


def test_an_untaught_group_becomes_a_class_in_one_step(desk, tmp_path):
    desk.drop(shape_files(tmp_path / "taught", KINDS[::2], range(5)))
    group = desk.drop(shape_files(tmp_path / "q", KINDS, range(5, 25)), "query")[
        "results"
    ].notes.group
    marks = [thumb.id for thumb in group.shown]
    assert all("ring" in thumb.name for thumb in group.shown)
    assert not desk.do("make_class", marks=marks)["results"].notes.group
    desk.do("make_class", marks=marks)
    assert len(desk.contents.classes) == 3 and "labelled meanwhile" in desk.visit.problem
    assert undo(desk)["results"].notes.group == group


def test_a_shortcut_can_be_cropped_away_or_accepted(desk, tmp_path):
    for n in range(10):
        save(shape("disc", n, letter=n < 5), tmp_path / "taught" / "ab"[n >= 5] / f"{n}.png")
    desk.drop(tmp_path / "taught")

    def cue(screen):
        return screen["check"].evidence.value.doubts.cue

    found = cue(desk.do("show", name="tab", value="check"))
    assert found.name.text == "a" and len(found.pictures) == 4 and not found.accepted
    assert cue(desk.do("box_all", box=found.box)) is None
    desk.do("box_all", box=found.box)
    assert "nothing was cropped" in desk.visit.problem
    assert cue(undo(desk)).box == found.box
    desk.do("accept_shortcut", class_id=found.name.id)
    assert cue(desk.do("rename_class", class_id=found.name.id, value="z")).accepted


def test_the_class_not_to_miss_follows_its_class_and_leads_the_review(desk, tmp_path):
    desk.drop(shape_files(tmp_path / "taught", KINDS, range(2)))
    desk.drop(shape_files(tmp_path / "q", ("disc", "ring"), range(2, 6)), "query")
    ring = desk.contents.class_named("ring").id
    desk.do("set_sensitivity", value=99.9)
    desk.do("must_not_miss", value=ring)
    desk.do("rename_class", class_id=ring, value="hollow")
    screen = desk.do("show", name="reviewing", value=True)
    assert [t.verdict.note for t in screen["results"].tiles[:4]] == ["not ruled out"] * 4
    assert "not ruled out" not in notes(desk.do("remove_class", class_id=ring))
    assert notes(undo(desk))["not ruled out"] == 4


def test_files_that_give_a_class_away_are_noted_and_are_no_shortcut(desk, tmp_path):
    shape_files(tmp_path / "taught", ["disc"], range(4))
    for n in range(4):
        save(shape("ring", n), tmp_path / "taught" / "ring" / f"{n}.jpg", format="JPEG")
    desk.drop(tmp_path / "taught")
    doubts = desk.do("show", name="tab", value="check")["check"].evidence.value.doubts
    assert "file format" in doubts.of_files[0] and doubts.cue is None


def test_every_tab_works_with_one_class(desk, tmp_path):
    ring = next(iter(desk.contents.classes))
    desk.drop(shape_files(tmp_path / "taught", ["ring"], range(5)), class_id=ring)
    screen = desk.drop(shape_files(tmp_path / "q", ("ring", "star"), range(5, 9)), "query")
    assert [t.verdict.kind for t in screen["results"].tiles[4:]] == ["unfamiliar"] * 4
    for tab in ("explain", "layers", "check"):
        findings = vars(desk.do("show", name="tab", value=tab)[tab]).values()
        assert not any(getattr(finding, "problem", "") for finding in findings)
        assert any(getattr(finding, "value", None) for finding in findings)
