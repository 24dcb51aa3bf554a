import struct
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom.data
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from core import FewsightError, read_image, read_sample
from core.data import dicom as dicom_reader
from core.data import reading
from core.errors import UnreadableError
from tests.pictures import dicom, error_between, gradient, save

RGB = gradient()
GREY = RGB[..., 0]
GREY_AS_RGB = np.stack([GREY] * 3, -1)
TWELVE_BIT = (GREY * (4095 / 255)).astype(np.uint16)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "WEBP", "GIF", "JPEG2000", "TIFF", "AVIF"])
def test_files_are_judged_by_content(tmp_path, kind):
    assert error_between(read_image(save(RGB, tmp_path / "病変.dcm", format=kind)), RGB) < 6


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_and_tiff_agree_on_orientation(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    jpeg = save(RGB, tmp_path / "a", format="JPEG", exif=exif, quality=95)
    tifffile.imwrite(tmp_path / "b", RGB, extratags=[(274, "H", 1, orientation)])
    assert error_between(read_image(jpeg), read_image(tmp_path / "b")) < 3
    assert read_sample(jpeg).size == ((48, 64) if orientation < 5 else (64, 48))


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk(tmp_path, kind):
    Image.fromarray(RGB).convert("CMYK").save(tmp_path / "a", kind)
    assert error_between(read_image(tmp_path / "a"), RGB) < 3


@pytest.mark.parametrize(("ink", "backdrop"), [(0, 255), (255, 0)])
def test_a_drawing_on_transparency_stays_visible(tmp_path, ink, backdrop):
    pixels = np.full((8, 8, 4), ink, np.uint8)
    pixels[..., 3] = 255 * np.eye(8)
    shown = read_image(save(pixels, tmp_path / "a"))
    assert (shown[0, 0, 0], shown[0, 1, 0]) == (ink, backdrop)


@pytest.mark.parametrize(
    "pixels",
    [TWELVE_BIT, GREY * np.uint16(257), GREY / 255, GREY / 90, GREY * 12.0 - 1000],
    ids=str,
)
def test_deep_grey(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a", pixels)
    assert error_between(read_image(tmp_path / "a"), GREY_AS_RGB) < 1


def test_twelve_bit_colour_in_a_sixteen_bit_png(tmp_path):
    (tmp_path / "a").write_bytes(imagecodecs.png_encode(RGB * np.uint16(16)))
    assert error_between(read_image(tmp_path / "a"), RGB) < 1


def test_a_hot_pixel_does_not_darken_the_image(tmp_path):
    pixels = TWELVE_BIT.copy()
    pixels[5, 5] = 65535
    assert error_between(read_image(save(pixels, tmp_path / "a")), GREY_AS_RGB) < 1


@pytest.mark.parametrize(
    "syntax",
    [None, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless],
)
def test_dicom_monochrome1_is_inverted(tmp_path, syntax):
    path = dicom(tmp_path / "IM1", 4095 - TWELVE_BIT, "MONOCHROME1", syntax)
    assert error_between(read_image(path), GREY_AS_RGB) < 1


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k")),
        (
            uid.JPEGLosslessSV1,
            lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=16),
        ),
    ],
)
def test_compressed_dicom(tmp_path, syntax, encode):
    packed = encapsulate([bytes(encode(TWELVE_BIT))])
    path = dicom(tmp_path / "a", TWELVE_BIT, syntax=syntax, PixelData=packed)
    assert error_between(read_image(path), GREY_AS_RGB) < 1


@pytest.mark.parametrize("enhanced", [False, True])
def test_dicom_rescales_and_then_windows(tmp_path, enhanced):
    display = Dataset()
    display.update({"RescaleSlope": 2, "RescaleIntercept": -1000})
    display.update({"WindowCenter": [0, 999], "WindowWidth": [400, 1]})
    shared = Dataset()
    shared.PixelValueTransformationSequence = shared.FrameVOILUTSequence = [display]
    tags = (
        {"SharedFunctionalGroupsSequence": [shared]}
        if enhanced
        else {e.keyword: e.value for e in display}
    )
    stored = np.array([[0, 400, 500, 600, 4000]], np.uint16)
    assert read_image(dicom(tmp_path / "a", stored, **tags))[0, :, 0].tolist() == [
        0,
        0,
        128,
        255,
        255,
    ]


def test_a_blank_slice_is_windowed_like_the_rest(tmp_path):
    stack = np.stack([0 * TWELVE_BIT, TWELVE_BIT, 0 * TWELVE_BIT])
    frames = read_sample(dicom(tmp_path / "a", stack, WindowCenter=2048, WindowWidth=4096)).frames
    assert frames.dtype == np.uint8 and error_between(frames[1], GREY_AS_RGB) < 1


def test_pydicoms_files_open_or_are_refused_by_name():
    root, opened = Path(pydicom.data.__file__).parent, []
    for path in filter(
        Path.is_file, [*root.glob("test_files/**/*"), *root.glob("charset_files/*")]
    ):
        try:
            opened.append(read_sample(path) and path.name)
        except UnreadableError as error:
            assert path.name in str(error) and len(error.cause) > 10
    assert {"examples_palette.dcm", "examples_ybr_color.dcm", "JPGExtended.dcm"} <= set(opened)
    assert len(opened) >= 90


def write_clip(path, frames):
    if path.suffix == ".dcm":
        dicom(path, frames, "RGB")
    elif path.suffix == ".tif":
        tifffile.imwrite(path, frames, photometric="rgb")
    elif path.suffix == ".gif":
        first, *rest = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=rest)
    else:
        video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (32, 32))
        for frame in frames:
            video.write(frame)
        video.release()


@pytest.mark.parametrize("name", ["a.dcm", "a.tif", "a.gif", "a.mp4", "a.avi"])
def test_a_clip_gives_eight_evenly_spaced_frames(tmp_path, name):
    write_clip(
        tmp_path / name, np.stack([np.full((32, 32, 3), 10 * n, np.uint8) for n in range(22)])
    )
    sample = read_sample(tmp_path / name)
    assert sample.frame_count == 22
    assert sample.frames.mean((1, 2, 3)) == pytest.approx(np.arange(0, 211, 30), abs=6)
    with pytest.warns(UserWarning, match="clip of 22 frames"):
        read_image(tmp_path / name)


def test_paths_pil_images_and_arrays_are_the_same_sample(tmp_path):
    forms = [
        save(RGB, tmp_path / "a"),
        Image.fromarray(RGB),
        RGB,
        RGB / 255,
        RGB.astype(int),
        RGB.transpose(2, 0, 1),
    ]
    assert len({read_sample(form).content_id for form in forms}) == 1


def test_a_fifty_megapixel_photo_works(tmp_path):
    sample = read_sample(save(cv2.resize(RGB, (8660, 5774)), tmp_path / "a", format="JPEG"))
    assert (sample.size, sample.frames.shape) == ((5774, 8660), (1, 683, 1024, 3))


@pytest.mark.parametrize("side", [12_000, 100_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    png = bytearray(save(RGB, tmp_path / "a").read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a").write_bytes(png)
    with pytest.raises(UnreadableError, match="pixels is over the limit"):
        read_image(tmp_path / "a")


def test_limits_on_frames_and_bytes(tmp_path, monkeypatch):
    with pytest.raises(UnreadableError, match="frames is over the limit"):
        read_image(dicom(tmp_path / "a", GREY, NumberOfFrames=10**6))
    for module in (reading, dicom_reader):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 2000)
    with pytest.raises(UnreadableError, match="bytes is over the limit"):
        read_image(dicom(tmp_path / "b", GREY))
    with pytest.raises(UnreadableError, match="when unpacked is over the limit"):
        read_image(dicom(tmp_path / "c", 0 * GREY, syntax=uid.DeflatedExplicitVRLittleEndian))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"#EXTM3U\nclip.mp4", "not an image"),
        (b"\0\0\0\x18ftypmp42", "video is damaged"),
    ],
)
def test_causes(tmp_path, content, cause):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UnreadableError, match=f"a.png.*{cause}"):
        read_image(tmp_path / "a.png")


def test_heic_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr("core.data.stills.find_spec", lambda name: None)
    (tmp_path / "a").write_bytes(b"\0\0\0\x18ftypheic" + bytes(200))
    with pytest.raises(UnreadableError, match="pillow-heif"):
        read_image(tmp_path / "a")


@pytest.mark.parametrize("thing", [None, 3, np.zeros((0, 4)), np.zeros((9, 9, 9)), {"a": 1}])
def test_things_that_are_not_images(thing):
    with pytest.raises(FewsightError, match="not an image"):
        read_sample(thing)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(st.sampled_from(["PNG", "JPEG", "TIFF", "BMP"]), st.floats(0, 0.8))
def test_a_file_cut_short_is_refused(tmp_path, kind, share):
    whole = save(RGB, tmp_path / "a", format=kind).read_bytes()
    (tmp_path / "a").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(UnreadableError):
        read_image(tmp_path / "a")
