"""Finding and counting objects, as view models and from a shell."""

import io
import json
import zipfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from core import ObjectFinder
from core.errors import InputError
from core.projects.rows import doubtful_first
from demo.cli import app
from tests.demo.test_study import download, table
from tests.pictures import save

HEIGHT, WIDTH, RADIUS = 300, 400, 19
ONE_REMOVED = range(15, 20)  # of 20: removing a real one teaches against a few of its like


def draw_field(seed):
    """Discs, and a few rings, on a jittered grid: the picture, and each one's box and class."""
    rng, objects = np.random.default_rng(seed), []
    picture = rng.normal((228, 220, 212), 3, (HEIGHT, WIDTH, 3)).clip(0, 255).astype(np.uint8)
    for number, (row, column) in enumerate(np.ndindex(4, 5)):
        x, y = (np.array([column * 76 + 48, row * 70 + 45]) + rng.integers(-10, 11, 2)).tolist()
        cv2.circle(picture, (x, y), RADIUS, (190, 90, 120), -1, cv2.LINE_AA)
        if dotted := number % 4 == seed % 4:
            cv2.circle(picture, (x + 3, y - 2), 7, (50, 30, 130), -1, cv2.LINE_AA)
        objects.append(((x - 21, y - 21, x + 21, y + 21), "dotted" if dotted else "plain"))
    return picture, objects


@pytest.fixture
def fields(tmp_path):
    for seed in range(3):
        save(draw_field(seed)[0], tmp_path / "slide" / f"{seed}.png")
    save(np.full((HEIGHT, WIDTH, 3), (228, 220, 212), np.uint8), tmp_path / "slide" / "empty.png")
    return tmp_path / "slide"


def write_boxes(folder):
    """As unevenly as a person draws them."""
    rng = np.random.default_rng(0)
    rows = [
        f"{seed}.png,{label},{','.join(map(str, box + rng.integers(-3, 4, 4)))}"
        for seed in range(2)
        for box, label in draw_field(seed)[1][:8]
    ]
    (folder / "boxes.csv").write_text("\n".join(["file,class,left,top,right,bottom", *rows]))
    return folder / "boxes.csv"


def shares(box):
    return (np.array(box) / [WIDTH, HEIGHT, WIDTH, HEIGHT]).tolist()


def undo(desk):
    return desk.do("undo", number=desk.visit.opened.project.undoable.number)


def count(*arguments):
    return CliRunner().invoke(app, ["count", *map(str, arguments)], catch_exceptions=False).stdout


def per_field(text):
    rows = (row for row in table(text) if row["by"] == "field")
    return {row["group"].rpartition("/")[2]: int(row["total"]) for row in rows}


FOUND = {"0.png": 20, "1.png": 20, "2.png": 20, "empty.png": 0}


def test_five_boxes_find_the_rest_and_every_correction_can_be_undone(desk, fields):
    field = desk.drop(fields, "query")["results"].to_box
    desk.do("begin_boxing", mark=field)
    for box, _ in draw_field(0)[1][:5]:
        screen = desk.do("add_object", mark=field, box=shares(box))
    assert [tile.total for tile in screen["results"].fields.tiles] == [20, 20, 20, 0]
    assert "can't yet tell" in screen["results"].fields.finding
    before = screen["viewer"].outlines
    found = next(one for one in before if one.kind == "found")
    after = desk.do("remove", mark=found.id)["viewer"].outlines
    assert len(after) in ONE_REMOVED and found.id not in {one.id for one in after}
    assert undo(desk)["viewer"].outlines == before
    moved = [side + 3 for side in found.box]
    own = desk.do("move_object", mark=found.id, box=shares(moved))["viewer"].outlines
    assert len(own) == 20 and [o.kind for o in own if list(o.box) == moved] == ["own"]
    undo(desk)
    desk.do("remove", mark=found.id)
    x, y = (np.add(*np.reshape(shares(found.box), (2, 2))) / 2).tolist()
    assert len(desk.do("add_object_at", mark=field, x=x, y=y)["viewer"].outlines) == 20
    assert not any(mark.rejected for mark in desk.contents.stored_marks.values())
    assert (
        "Of 20 objects" in desk.do("check_field", mark=field, value=True)["results"].fields.finding
    )
    while desk.contents.finds_objects:
        screen = undo(desk)
    assert screen["results"].fields is None and len(desk.contents.queries) == 4


def test_objects_are_counted_checked_and_exported_like_any_image(desk, fields, tmp_path):
    write_boxes(fields)
    desk.drop(fields, "example")
    assert [c.name for c in desk.contents.classes.values()] == ["dotted", "plain"]
    counts = desk.do("show_counts")["results"].counts.value
    low, high = counts.total.shares[0].interval
    assert counts.total.tally.size == 60 and low < 0.25 < high
    rows = doubtful_first(desk.visit.opened.results.rows(desk.contents))
    assert {row.prediction.label for row in rows[:3]} == {"dotted"}
    screen = desk.do("begin_round", purpose="check")
    assert screen["viewer"].is_object and max(screen["viewer"].stage.size) < 70
    desk.do("give_label", mark=screen["viewer"].stage.mark_id, value="plain")
    desk.do("show", name="viewing", value="")
    for tab in ("explain", "layers", "check"):
        assert not hasattr(desk.do("show", name="tab", value=tab)[tab], "reason")
    page = download(desk, "counts").read_text("utf-8")
    assert per_field(page) == FOUND and page == count(download(desk, "project"))
    saved = download(desk, "classifier")
    assert per_field(count(saved, fields)) == FOUND
    rows = table(download(desk, "csv").read_text("utf-8"))
    assert len(rows) == 60 and all(30 < int(r["right"]) - int(r["left"]) < 55 for r in rows)
    shapes = zipfile.ZipFile(download(desk, "geojson"))
    features = json.loads(shapes.read("slide 2.geojson"))["features"]
    assert len(features) == 20 and features[0]["properties"]["objectType"] == "detection"
    pictures = zipfile.ZipFile(download(desk, "overlays"))
    assert Image.open(io.BytesIO(pictures.read("slide 2 outlined.jpg"))).width == WIDTH
    assert len(zipfile.ZipFile(download(desk, "sorted")).namelist()) == 60
    report = download(desk, "report").read_text("utf-8")
    assert "Objects were found in 4 fields" in report and "slide/" not in report
    desk.drop(saved.rename(tmp_path / "cells.classifier"), "query")
    desk.do("show", name="tab", value="classify")
    assert [t.total for t in desk.drop(fields / "2.png", "query")["results"].fields.tiles] == [20]


def test_a_field_takes_its_objects_with_it_and_clear_keeps_what_teaches(desk, fields):
    write_boxes(fields)
    tiles = desk.drop(fields, "query")["results"].fields.tiles
    stored = desk.contents.stored_marks
    assert desk.drop(fields, "query") and desk.contents.stored_marks == stored
    assert len(desk.do("remove", mark=tiles[0].thumb.id)["results"].fields.tiles) == 3
    assert len(desk.contents.stored_marks) == 3 + 8 and len(desk.contents.images) == 3
    undo(desk)
    assert [t.total for t in desk.do("clear", role="query")["results"].fields.tiles] == [20, 20]


def test_no_object_is_ever_counted_twice_or_lost(desk, fields):
    boxes = write_boxes(fields)
    field = desk.drop(fields, "query")["results"].fields.tiles[0].thumb.id
    outlines = desk.do("view", mark=field)["viewer"].outlines
    own, found = (next(o for o in outlines if (o.kind == "own") == is_own) for is_own in (1, 0))

    def total(action, **values):
        return len(desk.do(action, **values)["viewer"].outlines)

    assert total("touch_object", mark=found.id) == 20
    assert total("add_object", mark=field, box=shares(np.add(found.box, 2))) == 20
    assert total("remove", mark=own.id) in ONE_REMOVED
    undo(desk)
    first, second = [o for o in desk.now()["viewer"].outlines if o.kind != "own"][:2]
    assert total("move_object", mark=first.id, box=shares(second.box)) == 20
    assert total("check_field", mark=field, value=True) == 20
    boxes.write_text(boxes.read_text().replace("plain", "dotted") + "\n0.png,plain,5,5,6,6")
    screen = desk.drop(boxes, "query")
    assert len(screen["viewer"].outlines) == 20 and screen["status"].notices[-1].skipped


def test_a_damaged_field_costs_only_itself_until_it_is_mended(desk, fields):
    write_boxes(fields)
    desk.drop(fields, "query")
    project, first = desk.visit.opened.project, desk.contents.fields[0]
    project.pictures.damaged |= {desk.contents.images[first.image_id].files[0]}
    desk.do("add_object", mark=desk.contents.fields[2].id, box=shares(draw_field(2)[1][0][0]))
    assert per_field(download(desk, "counts").read_text("utf-8")).keys() == FOUND.keys() - {"0.png"}
    assert [t.total for t in desk.drop(fields, "query")["results"].fields.tiles] == [20, 20, 20, 0]


def test_one_box_to_an_image_labels_whole_images(desk, fields):
    rows = [f"{n}.png,{'ab'[n % 2]},0,0,{9 * n},{9 * n}" for n in range(3)]
    (fields / "labels.csv").write_text("\n".join(["file,label,x,y,width,height", *rows]))
    desk.drop(fields, "example")
    assert len(desk.contents.examples) == 3 and not desk.contents.finds_objects


def test_whole_images_meet_none_of_this(desk, fields):
    write_boxes(fields)
    desk.do("load_example", value="cells")
    screen = desk.drop(fields, "query")
    assert not (screen["results"].to_box or screen["results"].fields)
    mark = desk.contents.queries[-1].id
    assert not desk.do("view", mark=mark)["viewer"].can_box
    desk.do("add_object", mark=mark, box=[0.1, 0.1, 0.2, 0.2])
    assert "new project" in desk.visit.problem


def test_count_from_a_table(fields, tmp_path):
    boxes, out = write_boxes(fields), tmp_path / "out"
    (fields / "broken.png").write_text("no")
    options = "--out", out / "o.csv", "--geojson", out, "--overlays", out, "--save", out / "f"
    assert per_field(count(boxes, *options)) == FOUND
    assert len(list(out.glob("*.geojson"))) == len(list(out.glob("*.jpg"))) == 4
    rows = table((out / "o.csv").read_text())
    assert sum(bool(row["person_label"]) for row in rows) == 16
    assert sum(row["label"] == "dotted" for row in rows if row["file"].endswith("2.png")) == 5
    with pytest.raises(InputError, match="Use count"):
        CliRunner().invoke(app, ["classify", str(out / "f"), str(fields)], catch_exceptions=False)
    with pytest.raises(InputError, match="inside the inputs"):
        count(boxes, "--overlays", fields / "outlined")


def test_the_first_files_with_objects_still_open(desk):
    fixtures = Path(__file__).parents[1] / "fixtures"
    found = ObjectFinder.load(fixtures / "version-2.classifier").find(draw_field(1)[0])
    assert Counter(one.label for one in found) == {"plain": 15, "dotted": 5}
    [tile] = desk.drop(fixtures / "objects.fewsight")["results"].fields.tiles
    assert (tile.total, tile.checked, len(desk.contents.examples)) == (19, True, 6)
    assert sum(mark.rejected for mark in desk.contents.stored_marks.values()) == 1
