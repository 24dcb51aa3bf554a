"""Boxes as other tools save them."""

import json

import pytest

from core.collections.box_tables import fitting, read_boxes
from core.errors import InputError

WANTED = {"a.png": [((10, 20, 40, 60), "red cell")]}


def read(tmp_path, text, name="boxes.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_boxes(tmp_path / name, name)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,class,x0,y0,x1,y1\na.png,red cell,10,20,40,60\n", "utf-8"),
        ("Image;Label;X1;Y1;X2;Y2\r\na.png; red  cell;10,0;20;40;60\r\n;;;;;\r\n", "utf-8-sig"),
        ("filename\twidth\theight\tname\txmin\tymin\txmax\tymax\n"
         "a.png\t99\t99\tred cell\t10\t20\t40\t60", "utf-16"),
        ("label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\n"
         "red cell,10,20,30,40,a.png", "utf-8"),
        ("file,label,person_label,left,top,right,bottom\n"
         "a.png,x,red cell,10,20,40,60\na.png,x,,1,2,8,9", "utf-8"),
    ],
)  # fmt: skip
def test_every_spelling_gives_the_same_boxes(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding=encoding).boxes == WANTED


def test_coco_without_its_crowds(tmp_path):
    one = {"image_id": 7, "category_id": 2, "bbox": [10, 20, 30, 40]}
    coco = {
        "images": [{"id": 7, "file_name": "a.png"}],
        "categories": [{"id": 2, "name": "red cell"}],
        "annotations": [one, one | {"iscrowd": 1}],
    }
    assert read(tmp_path, json.dumps(coco), "boxes.json", "utf-8-sig").boxes == WANTED
    assert read(tmp_path, "[1]", "other.json") is None
    assert read(tmp_path, "file,label\na.png,cat") is None


@pytest.mark.parametrize(
    ("row", "cause"),
    [("5,5,5,5", "at least 3 pixels"), ("1,2,x,4", "four numbers"), (".1,.1,.3,.4", "in pixels")],
)
def test_a_bad_box_is_named(tmp_path, row, cause):
    table = read(tmp_path, f"file,left,top,right,bottom\na.png,{row}\na.png,1,1,9,9")
    [fault] = table.faults
    assert cause in fault.cause and fault.name.endswith("row 2") and table.per_image == 1


def test_boxes_find_their_images_and_must_lie_on_them(tmp_path):
    table = read(tmp_path, "file,x,y,w,h\nA.PNG,-2,0,30,30\nb.png,1,1,9,9\nc.png,1,1,9,9")
    found, missing = table.on(["set/a.png", "set/1/b.png", "set/2/b.png"])
    assert [error.name for error in missing] == ["b.png", "c.png"]
    assert fitting(found["set/a.png"], "a", (25, 50)) == [((0, 0, 28, 25), "object")]
    with pytest.raises(InputError, match="larger copy"):
        fitting(found["set/a.png"], "a", (10, 10))
