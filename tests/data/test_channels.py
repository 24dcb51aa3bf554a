import hashlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from core import read_image, read_sample
from core.data.decoded import ReadOptions
from core.errors import InputError, UnreadableError
from tests.data.scans import decode, disc, ramp
from tests.pictures import error_between, gradient, noise, save

RED, GREEN, BLUE = [255, 0, 0], [0, 255, 0], [0, 0, 255]
COMPOSITE = {"axes": "CYX", "mode": "composite"}


def columns(count):
    return [int((n + 0.5) * 64 / count) for n in range(count)]


def spots(count, level=3000):
    """One spot in each channel, from left to right."""
    return (np.stack([disc(32, column, 3) for column in columns(count)]) * level).astype(np.uint16)


def spot_colours(picture, count):
    return picture[32, columns(count)].tolist()


@pytest.mark.parametrize("ranges", [{}, {"Ranges": (0, 3000, 0, 3000, 0, 200)}])
def test_each_channel_is_on_its_own_scale(tmp_path, ranges):
    pixels = spots(3, np.array([3000, 3000, 200])[:, None, None])
    tifffile.imwrite(tmp_path / "a", pixels, imagej=True, metadata=COMPOSITE | ranges)
    decoded = decode(tmp_path / "a", pages="slices")
    assert (decoded.kind, decoded.frame_count, decoded.pages_unexplained) == ("still", 1, False)
    assert spot_colours(decoded.frames[0], 3) == [RED, GREEN, BLUE]
    assert np.array_equal(decoded.channels, 255 * (pixels > 0))


def test_a_display_range_is_obeyed_unless_it_is_stale(tmp_path):
    metadata = COMPOSITE | {"Ranges": (0, 15000, 5000, 6000, 0, 65535)}
    tifffile.imwrite(tmp_path / "a", spots(3), imagej=True, metadata=metadata)
    assert spot_colours(read_image(tmp_path / "a"), 3) == [[51, 0, 0], GREEN, BLUE]


def test_eight_bit_channels_are_the_same_pixels_as_rgb(tmp_path):
    pixels, red = noise(0) // 3, np.outer([256, 0, 0], np.arange(256)).astype(np.uint16)
    planes = np.moveaxis(pixels, -1, 0)
    tifffile.imwrite(tmp_path / "a", planes, imagej=True, colormap=red, metadata=COMPOSITE)
    assert np.array_equal(read_image(tmp_path / "a"), pixels)


def imagej_colours(*colours):
    tables = [np.outer(colour, np.arange(256)) // 255 for colour in colours]
    return {"imagej": True, "metadata": COMPOSITE | {"LUTs": list(np.uint8(tables))}}


def ome_colours(*colours):
    packed = [int.from_bytes(bytes([*colour, 255]), signed=True) for colour in colours]
    return {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Color": packed}}}


@pytest.mark.parametrize("describe", [imagej_colours, ome_colours])
@pytest.mark.parametrize(
    ("asked", "shown"),
    [([BLUE, [255, 0, 255]], [BLUE, [255, 0, 255]]), ([[255] * 3] * 2, [RED, GREEN])],
)
def test_the_files_colours_are_used_if_they_differ(tmp_path, describe, asked, shown):
    tifffile.imwrite(tmp_path / "a", spots(2), **describe(*asked))
    assert spot_colours(read_image(tmp_path / "a"), 2) == shown


FOUR = {"photometric": "rgb", "extrasamples": ["unassalpha"]}


@pytest.mark.parametrize(
    ("count", "last", "options"),
    [
        (4, False, FOUR | {"planarconfig": "separate"}),
        (4, True, FOUR),
        (4, True, {"photometric": "rgb", "extrasamples": ["unspecified"]}),
        (2, True, {"photometric": "minisblack", "planarconfig": "contig"}),
        (5, True, {"photometric": "minisblack", "planarconfig": "contig"}),
        (5, True, {}),
        (9, False, {"ome": True, "metadata": {"axes": "CYX"}}),
    ],
)
def test_no_channel_is_dropped(tmp_path, count, last, options):
    pixels = spots(count) + 100
    tifffile.imwrite(tmp_path / "a", np.moveaxis(pixels, 0, -1) if last else pixels, **options)
    decoded = decode(tmp_path / "a")
    colours = spot_colours(decoded.frames[0], count)
    assert decoded.kind == "still" and not decoded.frames[0][0].any()
    assert len(set(map(tuple, colours))) == count and min(map(max, colours)) == 255


def test_real_transparency_is_not_a_channel(tmp_path):
    tifffile.imwrite(tmp_path / "a", np.dstack([gradient(64, 64), np.uint8(255) * disc(9, 9, 5)]))
    decoded = decode(tmp_path / "a")
    assert not decoded.channels and decoded.frames[0][40, 40].tolist() == [255] * 3


@pytest.mark.parametrize(
    ("pages", "kind", "count"),
    [(None, "stack", 2), ("slices", "stack", 2), ("frames", "clip", 2), ("channels", "still", 1)],
)
@pytest.mark.parametrize("metadata", [None, {}])
def test_the_user_says_what_unexplained_pages_are(tmp_path, metadata, pages, kind, count):
    tifffile.imwrite(tmp_path / "a", spots(2), metadata=metadata)
    decoded = decode(tmp_path / "a", pages=pages)
    assert (decoded.kind, decoded.frame_count, decoded.pages_unexplained) == (kind, count, True)
    assert np.array_equal(read_sample(tmp_path / "a", pages=pages).frames, decoded.frames)
    if pages:
        assert np.array_equal(read_sample(spots(2), pages=pages).frames, decoded.frames)


@pytest.mark.parametrize("options", [{"pages": "layers"}, {"window": "kidney"}])
def test_a_wrong_option_is_named(options):
    with pytest.raises(InputError, match=f"{next(iter(options.values()))}.*Choose one of"):
        read_sample(gradient(), **options)
    assert len({ReadOptions("slices", "lung"), ReadOptions("slices", "lung")}) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_thumbnail_page_is_ignored(tmp_path, order):
    with tifffile.TiffWriter(tmp_path / "a") as tiff:
        for page in [gradient(), gradient()[::4, ::4]][::order]:
            tiff.write(page, metadata=None)
    assert np.array_equal(read_image(tmp_path / "a"), gradient())


def test_pages_of_other_sizes_are_refused(tmp_path):
    for page in (gradient(), gradient(50, 50)):
        tifffile.imwrite(tmp_path / "a", page, append=True)
    with pytest.raises(UnreadableError, match="differ in size"):
        read_image(tmp_path / "a")


def test_each_page_has_its_own_palette(tmp_path):
    first, second = (Image.new("RGB", (8, 8), colour).quantize() for colour in ("red", "blue"))
    first.save(tmp_path / "a", "TIFF", save_all=True, append_images=[second])
    assert read_sample(tmp_path / "a").frames[:, 0, 0].tolist() == [RED, BLUE]


@pytest.mark.parametrize("colours", [[4095, 2047, 4095], [4095]])
def test_twelve_bit_png_with_alpha(tmp_path, colours):
    planes = [ramp(top) for top in colours]
    (tmp_path / "a").write_bytes(imagecodecs.png_encode(np.dstack(planes)))
    opaque = np.full_like(planes[0], 65535)
    (tmp_path / "b").write_bytes(imagecodecs.png_encode(np.dstack([*planes, opaque])))
    assert error_between(read_image(tmp_path / "a"), read_image(tmp_path / "b")) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_camera_is_known_by_a_digest_of_maker_and_model(tmp_path, kind):
    exif = Image.Exif()
    exif.update({271: "Acme", 272: "Scope 2"})
    known = decode(save(gradient(), tmp_path / "a", format=kind, exif=exif))
    assert known.device_id == hashlib.sha256(b"acme\nscope 2").hexdigest()
    assert decode(save(gradient(), tmp_path / "b", format=kind)).device_id == ""
