"""DINOv2's patches, less their position and with their strong directions played down.

`scripts/make_whitening.py` measures both on medical images.
"""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor

from core.assets import ASSETS
from core.encoders.pooling import per_patch

FILE = ASSETS / "whitening.safetensors"


def whitened(patches: Tensor, block: int) -> Tensor:
    """It is affine, so a mean of patches can be whitened in their place."""
    stored = _stored(patches.device)
    centred, matrix = patches - stored[f"{block}.centre"], stored[f"{block}.matrix"]
    return per_patch(centred, matrix.T) if patches.ndim == 4 else centred @ matrix


@cache
@torch.inference_mode(False)
def _stored(device: torch.device) -> dict[str, Tensor]:
    return {name: tensor.float().to(device) for name, tensor in load_file(FILE).items()}
