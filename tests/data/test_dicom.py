import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate

from core import read_image
from core.errors import UnreadableError
from tests.data.scans import disc, head, ramp, slices
from tests.pictures import dicom, error_between

LEVELS = np.arange(4096) // 16
SYNTAXES = [None, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless]


@pytest.mark.parametrize(
    ("depth", "form", "data"),
    [
        (8, "OW", LEVELS.astype("<u2").tobytes()),
        (8, "OW", LEVELS.astype("u1").tobytes()),
        (8, "OW", (LEVELS * 256).astype("<u2").tobytes()),
        (8, "US", LEVELS.tolist()),
        (12, "US", list(range(4096))),
    ],
    ids=["words", "bytes", "high bytes", "numbers", "deep"],
)
def test_voi_tables(tmp_path, depth, form, data):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, depth])
    table.add_new("LUTData", form, data)
    path = dicom(tmp_path / "a", ramp(2047), VOILUTSequence=[table])
    assert error_between(read_image(path)[..., 0], ramp(128)) < 1


@pytest.mark.parametrize(
    ("syntax", "options"),
    [
        (uid.JPEGLosslessSV1, {"lossless": True, "bitspersample": 16}),
        (uid.JPEGExtended12Bit, {"level": 95, "bitspersample": 12}),
    ],
)
def test_a_short_jpeg_stream_is_refused_whatever_its_last_marker(tmp_path, syntax, options):
    pixels = ramp(3000) + np.random.default_rng(0).integers(0, 400, (64, 64), np.uint16)
    pixels[-8:] = 2048  # as the made-up part of a short stream is
    whole = bytes(imagecodecs.jpeg8_encode(pixels, **options))

    def read(stream):
        tags = {"PixelData": encapsulate([stream]), "BitsStored": options["bitspersample"]}
        return read_image(dicom(tmp_path / "a", pixels, syntax=syntax, **tags))

    assert np.array_equal(read(whole), read(whole[:-2]))
    for short in (whole[: len(whole) // 2], whole[: len(whole) // 2] + whole[-2:]):
        with pytest.raises(UnreadableError, match="damaged"):
            read(short)


@pytest.mark.parametrize(
    ("filler", "stated"),
    [(-2000, [("SS", -2000)]), (-2000, [("US", 63536)]), (9001, [("SS", 9000), ("SS", 9009)])],
)
@pytest.mark.parametrize("window", [{}, {"WindowCenter": 0, "WindowWidth": 2000}])
def test_padding_is_black_and_out_of_the_range(tmp_path, filler, stated, window):
    tags = {"RescaleSlope": 1, "RescaleIntercept": -1024} | window
    plain = dicom(tmp_path / "a", head() + 1024, **tags)
    padded = dcmread(
        dicom(tmp_path / "b", np.where(disc(32, 32, 31), head() + 1024, filler), **tags)
    )
    for keyword, value in zip(
        ("PixelPaddingValue", "PixelPaddingRangeLimit"), stated, strict=False
    ):
        padded.add_new(keyword, *value)
    padded.save_as(tmp_path / "b")
    assert np.array_equal(read_image(tmp_path / "b"), read_image(plain))


def test_one_bit_is_black_and_white(tmp_path):
    mask = disc(32, 32, 20)
    tags = {"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0}
    packed = np.packbits(mask, bitorder="little").tobytes()
    path = dicom(tmp_path / "a", mask.astype(np.uint8), PixelData=packed, **tags)
    assert np.array_equal(read_image(path)[..., 0], 255 * mask)


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("start", [b"\2\0\2\0UI", b"\2\0\x10\0UI"])
def test_a_header_may_start_anywhere(tmp_path, syntax, start):
    whole = dicom(tmp_path / "a", ramp(4095), syntax=syntax).read_bytes()
    (tmp_path / "b").write_bytes(whole[whole.index(start) :])
    assert np.array_equal(read_image(tmp_path / "b"), read_image(tmp_path / "a"))


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_pixels_left_in_the_file_read_the_same(tmp_path, monkeypatch, syntax):
    path = dicom(tmp_path / "a", np.stack([ramp(999), ramp(4095).T]), syntax=syntax)
    expected = slices(path)
    monkeypatch.setattr("core.data.dicom._LEFT_IN_FILE_BYTES", 200)
    assert np.array_equal(slices(path), expected)
