"""Slices to build stacks from: real stills, real stills that drift, and scans with a lesion."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from core.data.decoded import ReadOptions
from core.data.reading import read_image, read_slices
from core.data.sample import resize

DEPTH = 30
_SIDE, _POOL, _STEPS = 160, 12, 6
# Each set's folder, and its class folders: the clear one first.
_SETS = {
    "medical/malaria": ("uninfected", "parasitized"),
    "medical/chest-xray": ("normal", "pneumonia"),
    "medical/breast-ultrasound": ("normal", "benign", "malignant"),
    "medical/colorectal": ("mucosa", "tumor"),
    "medical-2/colon": ("benign", "malignant"),
}


@dataclass(frozen=True)
class Material:
    name: str
    pools: list[list[np.ndarray]]  # examples of each class, the clear one first
    clear: list[np.ndarray]
    drifting: list[list[np.ndarray]]  # stacks, each of one clear image that turns and grows
    dissolving: list[np.ndarray]  # clear images that fade into one another
    findings: list[tuple[int, list[np.ndarray]]]  # a class, and three drifting views of one image


def stills(data: Path) -> Iterator[Material]:
    for folder, names in _SETS.items():
        classes = [_pictures(data / folder, name, _POOL + 48) for name in names]
        clear, dissolving = classes[0][_POOL:], []
        for first, second in pairwise(clear[:17]):
            for step in range(_STEPS):
                pair = _turned(first, step), _turned(second, step - _STEPS)
                share = step / _STEPS
                dissolving.append(cv2.addWeighted(pair[0], 1 - share, pair[1], share, 0))
        drifting = [[_turned(picture, step) for step in range(DEPTH)] for picture in clear[:20]]
        findings = [
            (column, [_turned(picture, step) for step in (0, 1, 2)])
            for column, pictures in enumerate(classes[1:], 1)
            for picture in pictures[_POOL:][: 30 // (len(names) - 1)]
        ]
        pools = [pictures[:_POOL] for pictures in classes]
        yield Material(Path(folder).name, pools, clear, drifting, dissolving, findings)


def scans(data: Path) -> Iterator[tuple[str, list[np.ndarray]]]:
    folder, brain = data / "volumes", ReadOptions(window="brain")
    files = sorted((folder / "head-ct").iterdir())
    yield "head CT", [_small(s) for file in files for s in read_slices(file, brain)]
    yield "head MR", list(map(_small, read_slices(folder / "chris_PD.nii.gz", ReadOptions())))


def with_lesion(picture: np.ndarray, seed: int) -> np.ndarray:
    """A soft bright disc near the middle, an eighth of the picture across."""
    row, column = np.random.default_rng(seed).uniform(0.38, 0.62, 2) * _SIDE
    rows, columns = np.ogrid[:_SIDE, :_SIDE]
    cover = np.clip((_SIDE / 16 - np.hypot(rows - row, columns - column)) / 3 + 0.5, 0, 1)
    return (picture + cover[..., None] * (235.0 - picture)).astype(np.uint8)


def _pictures(folder: Path, name: str, count: int) -> list[np.ndarray]:
    files = sorted(next(c for c in folder.iterdir() if name in c.name.lower()).iterdir())
    return [_small(read_image(file)) for file in random.Random(0).sample(files, count)]


def _small(picture: np.ndarray) -> np.ndarray:
    return resize(picture, _SIDE, _SIDE)


def _turned(picture: np.ndarray, step: int) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), step, 1 + 0.005 * abs(step))
    return cv2.warpAffine(picture, matrix, (_SIDE, _SIDE), borderMode=cv2.BORDER_REFLECT)
