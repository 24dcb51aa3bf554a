"""Small collections laid out as real downloads are, each with the classes that it should give."""

import shutil

from tests.collections.layouts import make, table, workbook
from tests.data.scans import disc
from tests.pictures import noise, save

CLASSES = {}
_FOLDERS, _NAILS = {"clear": 2, "opacity": 2}, {"pale": 2, "ridged": 2}


def gives(classes):
    def register(write):
        CLASSES[write] = classes
        return write

    return register


def _in_classes(*parents):
    return [f"{p}/{label}/{n}.png" for p in parents for label in _FOLDERS for n in (1, 2)]


def _nail(n):
    return ("pale", "ridged")[n % 2]


@gives({"benign": 3, "malignant": 3})
def masks_beside_images(out):
    names = [f"{label}/{label} ({n})" for label in ("benign", "malignant") for n in range(3)]
    make(out, [f"{name}.png" for name in names])
    for n, name in enumerate(names):
        save(disc(32, 32, 8 + n), out / f"{name}_mask.png")


def _competition(out, headings):
    make(out, [f"{part}_images/{part}{n}.png" for part in ("train", "test") for n in range(4)])
    table(out / "train.csv", headings, *(f"train{n},{n % 2}" for n in range(4)))


@gives({"0": 2, "1": 2})
def sample_submission(out):
    _competition(out, "image_id,label")
    table(out / "sample_submission.csv", "image_id,label", *(f"test{n},0" for n in range(4)))


@gives({"0": 2, "1": 2})
def aptos_id_code(out):
    _competition(out, "id_code,diagnosis")
    table(out / "test.csv", "id_code", *(f"test{n}" for n in range(4)))


@gives({"clear": 4, "opacity": 4})
def nested_second_copy(out):
    make(out, _in_classes("train", "test"))
    for split in ("train", "test"):
        shutil.copytree(out / split, out / "scans" / split)


@gives(_FOLDERS)
def notes_beside_images(out):
    table(make(out, _in_classes("images")) / "docs" / "README.txt", "Collected in spring.")


@gives({"clear": 4, "opacity": 4})
def two_batches(out):
    make(out, _in_classes("batch1", "batch2"))
    for batch in ("batch1", "batch2"):
        shutil.make_archive(str(out / batch), "zip", out / batch)
        shutil.rmtree(out / batch)


@gives(_NAILS)
def leading_zeros_lost(out):
    make(out, [f"00{n}.png" for n in range(1, 5)])
    table(out / "labels.csv", "file,label", *(f"{n},{_nail(n)}" for n in range(1, 5)))


@gives({"pale": 4, "ridged": 4})
def roboflow_one_hot(out):
    make(out, [f"{split}/{split}{n}.png" for split in ("train", "valid") for n in range(4)])
    for split in ("train", "valid"):
        rows = (f"{split}{n}.png, {n % 2}, {1 - n % 2}" for n in range(4))
        table(out / split / "_classes.csv", "filename, pale, ridged", *rows)


@gives(_NAILS)
def label_studio(out):
    rows = (f"{n},{_nail(n)},/data/upload/1/0a1b2c3{n}-nail{n}.png" for n in range(4))
    table(make(out, [f"nail{n}.png" for n in range(4)]) / "export.csv", "id,choice,image", *rows)


@gives({"mel": 2, "nv": 4})
def lesion_id(out):
    rows = (f"L_{n // 2},S_{n},{'mel' if n < 2 else 'nv'}" for n in range(6))
    make(out, [f"S_{n}.png" for n in range(6)])
    table(out / "metadata.csv", "lesion_id,image_id,dx", *rows)


@gives(_NAILS)
def labels_in_a_workbook(out):
    make(out, [f"day{1 + n // 2}/{n}.png" for n in range(4)])
    rows = [("file", "label"), *((f"{n}.png", _nail(n)) for n in range(4))]
    workbook(out / "labels.xlsx", {"labels": rows})


@gives({"0": 2, "1": 2})
def grades_with_points(out):
    make(out, [f"{n}.png" for n in range(4)])
    table(out / "labels.csv", "file,label", "0.png,0", "1.png,1", "2.png,0.0", "3.png,1.0")


def cyrillic_table(out):
    rows = (f"{n}.png;{('норма', 'опухоль')[n % 2]}" for n in range(4))
    for n in range(4):
        save(noise(n), out / f"{n}.png")
    table(out / "labels.csv", "file;label", *rows, encoding="cp1251")
