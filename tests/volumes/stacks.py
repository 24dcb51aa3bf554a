"""Slices with and without a bright spot, as stills, stacks and DICOM series."""

import numpy as np
import tifffile

from tests.data.scans import disc
from tests.pictures import dicom, save

FINDING = (13, 14, 15)  # from 0; none is among the 8 frames that stand for 30


def scan_slice(seed, spot=False):
    random = np.random.default_rng(seed)
    pixels = random.integers(0, 25, (64, 64), np.uint8) + np.uint8(90) * disc(32, 32, 28)
    pixels[disc(*random.integers(22, 42, 2), 7 * spot)] = 240
    return pixels


def taught_slices(folder):
    """Five of each class, and their labels."""
    labels = ["clear", "spot"] * 5
    paths = [folder / label / f"{n}.png" for n, label in enumerate(labels)]
    return [save(scan_slice(n, n % 2), path) for n, path in enumerate(paths)], labels


def volume(spots=FINDING, depth=30):
    return np.stack([scan_slice(100 + n, n in spots) for n in range(depth)])


def stack(path, pixels, axes="ZYX"):
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": axes})
    return path


def series(folder, pixels, uid="2.25.7", **tags):
    """Its files by name, which is not the order of their positions."""
    places = np.random.default_rng(0).permutation(len(pixels)).tolist()
    tags = {"Modality": "MR", "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]} | tags
    return [
        dicom(
            folder / f"{uid}-{n:02}.dcm",
            pixels[place],
            SeriesInstanceUID=uid,
            ImagePositionPatient=[0, 0, 2.5 * place - 20],
            **tags,
        )
        for n, place in enumerate(places)
    ]
