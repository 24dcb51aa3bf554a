"""Files that are easy to misread, each with the plain picture that it should look like."""

import imagecodecs
import numpy as np
import tifffile
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate

from tests.data.scans import disc, head, ramp
from tests.pictures import dicom

FILES = []
_COMPOSITE = {"imagej": True, "metadata": {"axes": "CYX", "mode": "composite"}}
_COLOURS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 1, 1)])


def file(write):
    FILES.append(write)
    return write


def spots(count):
    return np.stack([disc(32, (n + 0.5) * 64 / count, 6) for n in range(count)]).astype(np.uint16)


def coloured_spots(count):
    return (255 * np.tensordot(spots(count), _COLOURS[:count], (0, 0))).astype(np.uint8)


def _amended(path, change):
    change(dataset := dcmread(path))
    dataset.save_as(path)


@file
def imagej_composite(path):
    metadata = _COMPOSITE["metadata"] | {"Ranges": (0, 3000, 0, 3000, 0, 200)}
    levels = np.array([3000, 3000, 200], np.uint16)[:, None, None]
    tifffile.imwrite(path, spots(3) * levels, imagej=True, metadata=metadata)
    return coloured_spots(3)


@file
def imagej_composite_with_palette(path):
    red = np.zeros((3, 256), np.uint16)
    red[0] = np.arange(256) * 256
    tifffile.imwrite(path, spots(3).astype(np.uint8) * 255, colormap=red, **_COMPOSITE)
    return coloured_spots(3)


@file
def four_channels_saved_by_default(path):
    options = {"photometric": "rgb", "planarconfig": "separate", "extrasamples": ["unassalpha"]}
    tifffile.imwrite(path, spots(4) * 3000 + 100, **options)
    return coloured_spots(4)


@file
def interleaved_channels(path):
    pixels = np.moveaxis(spots(5), 0, -1) * 3000
    tifffile.imwrite(path, pixels, photometric="minisblack", planarconfig="contig")
    return coloured_spots(5)


@file
def thumbnail_page(path):
    with tifffile.TiffWriter(path) as tiff:
        for step in (1, 4):
            tiff.write(coloured_spots(3)[::step, ::step], metadata=None)
    return coloured_spots(3)


@file
def twelve_bits_with_alpha(path):
    rgb = np.dstack([ramp(4095), ramp(2047), ramp(4095)])
    path.write_bytes(imagecodecs.png_encode(np.dstack([rgb, np.full((64, 64), 65535, np.uint16)])))
    return (rgb // 16).astype(np.uint8)


@file
def dicom_eight_bit_table(path):
    lut = Dataset()
    lut.add_new("LUTDescriptor", "US", [4096, 0, 8])
    lut.add_new("LUTData", "OW", (np.arange(4096) // 16).astype("u1").tobytes())
    dicom(path, ramp(4095), VOILUTSequence=[lut])
    return ramp(255).astype(np.uint8)


@file
def dicom_ct_padding(path):
    dicom(path, np.where(disc(32, 32, 31), head(), -3000).astype(np.int16), Modality="CT")
    _amended(path, lambda dataset: dataset.add_new("PixelPaddingValue", "SS", -3000))
    return ((head() + 1024.0) * 255 / 2000).astype(np.uint8)


@file
def dicom_one_bit(path):
    mask = disc(32, 32, 20).astype(np.uint8)
    packed = np.packbits(mask, bitorder="little").tobytes()
    dicom(path, mask, BitsAllocated=1, BitsStored=1, HighBit=0, PixelData=packed)
    return 255 * mask


@file
def dicom_without_preamble(path):
    whole = dicom(path, ramp(4095)).read_bytes()
    path.write_bytes(whole[whole.index(b"\x02\x00\x10\x00UI") :])
    return ramp(255).astype(np.uint8)


def dicom_short_jpeg(path, lossless):
    pixels = ramp(3000) + np.random.default_rng(0).integers(0, 400, (64, 64), np.uint16)
    stream = imagecodecs.jpeg8_encode(pixels, lossless=lossless, bitspersample=12 + 4 * lossless)

    def cut_short(dataset):
        dataset.PixelData = encapsulate([bytes(stream[: len(stream) // 2])])
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
        syntax = uid.JPEGLosslessSV1 if lossless else uid.JPEGExtended12Bit
        dataset.file_meta.TransferSyntaxUID = syntax

    _amended(dicom(path, pixels, BitsStored=12 + 4 * lossless), cut_short)
    return path


def scanimage_stack(path):
    with tifffile.TiffWriter(path) as tiff:
        for n in range(12):
            tiff.write(ramp(4000) + n, description="state.configPath='x'", metadata=None)
    return path


def marker_in_another_channel(out):
    random = np.random.default_rng(0)
    for n in range(20):
        dots, label = n % 2, ("red dots", "green dots")[n % 2]
        pixels, centre = random.integers(0, 20, (3, 64, 64), np.uint8), random.integers(26, 38, 2)
        pixels[2, disc(*centre, 9)], pixels[1 - dots, disc(*centre, 21)] = 200, 150
        for place in random.integers(12, 52, (20, 2)):
            pixels[dots, disc(*place, 1.5)] = 255
        folder = out / "examples" / label if n < 10 else out / "queries"
        folder.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / f"{label} {n}.tif", pixels, **_COMPOSITE)
