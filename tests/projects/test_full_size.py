"""A large still keeps every pixel, and nothing else of its file."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from core import FewShotClassifier, Region, read_image, read_sample
from core.encoders.cache import MemoryStore
from core.projects import region_edits
from tests.pictures import gradient, noise, save
from tests.projects.making import add, answers, picture_of, through_a_file

BOX = (0.5, 0.5, 0.55, 0.6)


def field():
    """Its grain is lost in the working copy."""
    return gradient(600, 2200) // 2 + np.tile(noise(0, 200), (3, 11, 1)) // 2


def photo(path, orientation=1, mode="RGB", **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist], exif[ExifTags.Base.Orientation] = "SECRET", orientation
    notes = {"exif": exif, "comment": "SECRET", "xmp": b"SECRET", "icc_profile": b"SECRET"}
    Image.fromarray(field()).convert(mode).save(path, **{"format": "JPEG"} | notes | options)
    return path


def with_trailer(path):
    Image.fromarray(noise(1)).save(preview := io.BytesIO(), "JPEG", comment="SECRET")
    path.write_bytes(photo(path).read_bytes() + b"SECRET" + preview.getvalue())
    return path


def annotated_png(path):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Author", "SECRET")
    return save(field(), path, pnginfo=notes)


MAKERS = {
    "rotated": lambda path: photo(path, orientation=6),
    "progressive": lambda path: photo(path, orientation=3, progressive=True),
    "restarts": lambda path: photo(path, restart_marker_rows=1),
    "cmyk": lambda path: photo(path, mode="CMYK"),
    "rgb": lambda path: photo(path, keep_rgb=True),
    "two pictures": lambda path: photo(
        path, format="MPO", save_all=True, append_images=[Image.fromarray(noise(1))]
    ),
    "trailer": with_trailer,
    "png": annotated_png,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_the_full_size_copy_is_the_picture_alone(project, tmp_path, make):
    file = make(tmp_path / "large")
    (added,) = add(project, [file])
    copy = through_a_file(project, tmp_path / "copy")
    sample, original = copy.sample(copy.contents, copy.contents.mark(added)), read_image(file)
    assert np.array_equal(sample.load_full(), original) and sample.size == original.shape[:2]
    assert b"SECRET" in file.read_bytes()
    assert b"SECRET" not in (tmp_path / "copy.fewsight").read_bytes()
    if make is not annotated_png:
        assert picture_of(copy, "large").stat().st_size < file.stat().st_size


def test_a_small_box_is_cut_from_full_size_in_a_project_as_from_the_file(
    project, files, tmp_path, cold_cache
):
    file = photo(tmp_path / "large", orientation=6)
    (added,) = add(project, [file])
    region_edits.set_region(project, added, box=BOX)
    seen = project.sample(project.contents, project.contents.mark(added)).visible_frames[0]
    assert np.array_equal(seen, read_image(file)[1100:1320, 300:330])
    classifier = FewShotClassifier("residual", store=MemoryStore()).fit(files[:4], list("aabb"))
    boxed = replace(read_sample(file), region=Region(BOX))
    direct, coarse = classifier.predict_proba([boxed, replace(boxed, load_full=None)])
    assert list(answers(project)["large"].probabilities.values()) == pytest.approx(direct, abs=1e-4)
    assert direct != pytest.approx(coarse, abs=1e-4)


def test_a_damaged_full_size_copy_is_named_and_mended(project, tmp_path, cold_cache):
    file = photo(tmp_path / "large")
    region_edits.set_region(project, *add(project, [file]), box=BOX)
    picture_of(project, "large").write_bytes(b"")
    assert answers(project) == {"large": None}
    assert [error.name for error in project.damage()] == ["large"]
    add(project, [file])
    assert answers(project)["large"] and not project.damage()
