"""Small generated images and collections."""

from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from core.assets import ASSETS

CELLS = ASSETS / "examples" / "cells"
TEXTURES = ASSETS / "examples" / "textures"
CAT = ASSETS / "examples" / "strangers" / "cat.jpg"
VERSION_1 = Path(__file__).parent / "fixtures" / "version-1.fewsight"


def split(folder, shots=4):
    """(examples, their labels, queries, their labels) from a folder of classes."""
    classes = [sorted(path.iterdir()) for path in sorted(folder.iterdir())]
    examples = [file for files in classes for file in files[:shots]]
    queries = [file for files in classes for file in files[-4:]]
    return examples, [f.parent.name for f in examples], queries, [f.parent.name for f in queries]


def gradient(height=48, width=64):
    """Smooth, colourful, and different under every flip and turn."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return (255 * np.stack([x, y, x * y], -1)).round().astype(np.uint8)


def noise(seed, side=32):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **{"format": "PNG"} | options)
    return path


def dicom(path, pixels, colours="MONOCHROME2", syntax=None, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, colours, 8 * pixels.itemsize)
    dataset.update(tags)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def error_between(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


def animation(path, frames=3):
    first, *rest = (Image.fromarray(noise(seed)) for seed in range(frames))
    first.save(path, "PNG", save_all=True, append_images=rest)
    return path
