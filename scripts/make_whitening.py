"""Remakes assets/whitening.safetensors from folders of images, each of which counts equally.

    PYTHONPATH=. python scripts/make_whitening.py DATA/medical/* DATA/medical-2/*

No label is used. Raise RECIPE_VERSION afterwards.
"""

import random
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from core import read_sample
from core.data.sample import squares
from core.encoders.backbones import DINOV2, load_backbone
from core.encoders.whitening import FILE

BLOCKS, SIZE, IMAGES = (6, 10, 12), 154, 128
POSITION_DIRECTIONS = 12
DAMPING = 0.3  # as a share of the mean eigenvalue


def whitening(patches: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and the matrix, from (images, places, channels)."""
    centre = patches.mean((0, 1))
    position = torch.linalg.svd(patches.mean(0) - centre).Vh[:POSITION_DIRECTIONS]
    placeless = torch.eye(len(centre)) - position.T @ position
    values, vectors = torch.linalg.eigh(torch.cov((patches.flatten(0, 1) @ placeless).T))
    return centre, placeless @ (vectors * (values + DAMPING * values.mean()).rsqrt()) @ vectors.T


def main(folders: list[Path]) -> None:
    backbone, passes = load_backbone(DINOV2, torch.device("cpu")), []
    for folder in folders:
        files = random.Random(1).sample(sorted(folder.glob("*/*")), IMAGES)
        frames = np.concatenate([squares(read_sample(file).frames, SIZE) for file in files])
        passes.append(backbone.tokens(frames, BLOCKS))
    tensors: dict[str, Tensor] = {}
    for block, tokens in zip(BLOCKS, zip(*passes, strict=True), strict=True):
        centre, matrix = whitening(torch.cat([own.patches.flatten(1, 2) for own in tokens]))
        tensors |= {f"{block}.centre": centre.half(), f"{block}.matrix": matrix.half()}
    save_file(tensors, FILE)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
