import gzip

import nibabel
import numpy as np
import pytest
import tifffile
from pydicom import Dataset

from core.data.decoded import spaced_frames
from core.errors import UnreadableError
from tests.data.scans import decode, disc, head, ramp, slices
from tests.pictures import dicom, gradient

AXIAL = [1, 0, 0, 0, 1, 0]
AS_DICOM = np.diag([-1.0, -1, 1, 1])


def nifti(path, stack, kind=nibabel.Nifti1Image, pack=gzip.compress):
    path.write_bytes(pack(kind(stack.T, AS_DICOM).to_bytes()))
    return path


def tiff(path, pixels, axes="ZYX", **options):
    tifffile.imwrite(path, pixels, metadata={"axes": axes}, **options)
    return path


def numbered(*shape):
    """Flat planes, whose level is their place in the array."""
    return np.arange(np.prod(shape), dtype=np.uint8).reshape(*shape, 1, 1) + np.zeros((6, 7), "u1")


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


WRITERS = {
    "imagej": lambda path, stack: tiff(path, stack, imagej=True),
    "one header": lambda path, stack: tiff(path, stack, imagej=True, truncate=True, byteorder=">"),
    "ome": lambda path, stack: tiff(path, stack, ome=True, compression="zlib"),
    "tiled volume": lambda path, stack: tiff(path, stack, volumetric=True, tile=(16, 16, 16)),
    "dicom": lambda path, stack: dicom(path, stack, Modality="MR"),
    "nifti": nifti,
    "nifti 2": lambda path, stack: nifti(path, stack, nibabel.Nifti2Image, bytes),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_small_finding_between_the_spaced_frames_keeps_its_contrast(tmp_path, writer):
    stack = np.stack([np.uint16(1000) * disc(32, 32, 28)] * 30)
    stack[13:16, 30:33, 30:33] = 3000
    path = WRITERS[writer](tmp_path / "a", stack)
    decoded, shown = decode(path, pages="channels"), slices(path, pages="channels")
    assert (decoded.kind, decoded.frame_count, decoded.pages_unexplained) == ("stack", 30, False)
    assert np.array_equal(shown[..., 0], stack // 1000 * 85)
    assert np.array_equal(shown[spaced_frames(30)], decoded.frames)


@pytest.mark.parametrize("writer", ["imagej", "ome", "dicom", "nifti"])
def test_a_stack_cut_short_is_refused(tmp_path, writer):
    stack = np.random.default_rng(0).integers(0, 999, (30, 64, 64), np.uint16)
    whole = WRITERS[writer](tmp_path / "a", stack).read_bytes()
    (tmp_path / "a").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(UnreadableError):
        slices(tmp_path / "a")


def test_a_hot_pixel_does_not_darken_a_stack(tmp_path):
    stack = np.stack([ramp(4000)] * 30)
    stack[14, 5, 5] = 65535
    assert slices(tiff(tmp_path / "a", stack))[0].max() == 255


def test_a_scanimage_stack_has_all_its_slices(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a") as file:
        for plane in numbered(12):
            file.write(plane, description="state.configPath='x'", metadata=None)
    assert slices(tmp_path / "a")[:, 0, 0, 0].tolist() == list(range(12))


def test_a_time_series_is_a_clip(tmp_path):
    path = tiff(tmp_path / "a", numbered(5), "TYX", imagej=True)
    assert decode(path, pages="slices").kind == "clip"
    with pytest.raises(UnreadableError, match="a clip"):
        slices(path)


def test_imagejs_default_for_unnamed_axes_is_not_thirty_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a", numbered(30), imagej=True)
    decoded = decode(tmp_path / "a")
    assert (decoded.kind, decoded.pages_unexplained) == ("stack", True)


def test_a_hyperstack_is_its_volumes_in_turn_with_their_channels(tmp_path):
    planes = numbered(5, 2, 3)
    path = tiff(tmp_path / "a", planes, "ZCTYX", ome=True, photometric="minisblack")
    assert (decode(path).frame_count, decode(path).volume_count) == (15, 3)
    expected = planes[..., 0, 0].transpose(2, 0, 1).reshape(15, 2)
    assert np.array_equal(slices(path)[:, 0, 0, :2], expected)


def test_a_four_dimensional_nifti_is_its_volumes_in_turn(tmp_path):
    path = nifti(tmp_path / "a", numbered(4, 20))
    assert slices(path)[:, 0, 0, 0].tolist() == list(range(80)) and decode(path).volume_count == 4


@pytest.mark.parametrize("turn", [[[0, -1], [1, -1]], [[0, 1], [1, -1]], [[1, 1], [0, -1]]])
def test_nifti_is_turned_as_dicom_however_it_is_stored(tmp_path, turn):
    stack = np.moveaxis(gradient(), -1, 0)
    image = nibabel.Nifti1Image(stack.T, AS_DICOM).as_reoriented(np.array([*turn, [2, 1]]))
    (tmp_path / "a").write_bytes(image.to_bytes())
    assert np.array_equal(slices(tmp_path / "a")[..., 0], stack)


def test_another_gzip_file_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(gzip.compress(b"notes" * 200))
    with pytest.raises(UnreadableError, match="not a NIfTI"):
        decode(tmp_path / "a")


def test_a_ct_window_applies_to_hounsfield_units_alone(tmp_path):
    stack, own = np.stack([head()] * 3), {"WindowCenter": 0, "WindowWidth": 4000}
    scaled = own | {"Modality": "CT", "RescaleSlope": 1, "RescaleIntercept": -1024}
    for path in (dicom(tmp_path / "a", stack + 1024, **scaled), nifti(tmp_path / "b", stack)):
        assert decode(path).is_ct
        assert slices(path, window="brain")[1, 32, [0, 20, 32], 0].tolist() == [0, 129, 255]
    phase = np.random.default_rng(0).integers(-1100, 1100, stack.shape, np.int16)
    for path in (dicom(tmp_path / "c", stack, Modality="MR", **own), nifti(tmp_path / "d", phase)):
        assert not decode(path).is_ct
        assert np.array_equal(slices(path, window="brain"), slices(path))


@pytest.mark.parametrize(
    ("tags", "kind", "unexplained"),
    [
        ({"Modality": "CT"}, "stack", False),
        ({"Modality": "US"}, "clip", False),
        ({"Modality": "MR", "FrameTime": 40}, "clip", False),
        ({"Modality": "OT"}, "stack", True),
    ],
)
def test_what_a_dicoms_frames_are(tmp_path, tags, kind, unexplained):
    decoded = decode(dicom(tmp_path / "a", numbered(5), **tags))
    assert (decoded.kind, decoded.pages_unexplained) == (kind, unexplained)


def test_enhanced_slices_are_ordered_by_position_and_share_a_window(tmp_path):
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, height])],
            PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
            FrameVOILUTSequence=[item(WindowCenter=width / 2, WindowWidth=width)],
        )
        for height, width in ((5, 256), (1, 4), (3, 40))
    ]
    path = dicom(tmp_path / "a", numbered(3), PerFrameFunctionalGroupsSequence=groups)
    assert slices(path)[:, 0, 0, 0].tolist() == [1, 2, 0]


def test_a_slice_knows_its_series_and_place_but_keeps_no_identifier(tmp_path):
    tags = {
        "Modality": "MR",
        "SeriesInstanceUID": "2.25.987654321",
        "Manufacturer": "Acme",
        "ImageOrientationPatient": [0, 1, 0, 0, 0, -1],
    }

    def read(left=7, **changes):
        changes["ImagePositionPatient"] = [left, 1, 2]
        return decode(dicom(tmp_path / "a", head(), **tags | changes))

    first, second = read(), read(9)
    assert (first.position, second.position) == (-7, -9)
    assert first.series_id == second.series_id != read(SeriesInstanceUID="2.25.1").series_id
    assert first.device_id == second.device_id != read(ManufacturerModelName="B").device_id
    assert "987654321" not in repr(first) and "acme" not in repr(first).lower()
    for other in (read(Modality="DX"), read(ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])):
        assert (other.series_id, other.position) == ("", None)
    assert read(Manufacturer="").device_id == ""
