"""From a grid of patch features to vectors. Patches are (images, rows, columns, channels)."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv2d, normalize

TEXTURE_WIDTH = 1024
_BORDER_NEIGHBOURS = 8
_IN_CACHE = 4  # images whose responses fit a CPU's cache


def border_contrast(patches: Tensor) -> Tensor:
    """How unlike the border each patch is, as a cosine distance: (images, rows, columns)."""
    unit = normalize(patches, dim=-1)
    border = torch.ones(patches.shape[1:3], dtype=torch.bool, device=patches.device)
    border[1:-1, 1:-1] = False
    similarity = unit.flatten(1, 2) @ unit[:, border].mT
    closest = similarity.topk(min(_BORDER_NEIGHBOURS, similarity.shape[2]), dim=2).values
    return 1 - closest.mean(2).view(patches.shape[:3])


def rarity(patches: Tensor) -> Tensor:
    """How unlike even the likest tenth of its image each patch is: a parasite, a lesion's rim."""
    unit = normalize(patches, dim=-1).flatten(1, 2)
    closest = (unit @ unit.mT).topk(unit.shape[1] // 10 + 1, dim=2, sorted=False).values
    return 1 - closest.mean(2).view(patches.shape[:3])


def unit_range(maps: Tensor) -> Tensor:
    maps = maps - maps.amin((1, 2), keepdim=True)
    return maps / maps.amax((1, 2), keepdim=True).clamp_min(1e-6)


def foreground_weights(saliency: Tensor) -> Tensor:
    """Sharpened, and leaning to the middle. The floor keeps an even image from vanishing."""
    y, x = _coordinates(saliency)
    return saliency**3 * torch.exp(-(x**2 + y**2) / 1.5) + 1e-3


def mean_pool(patches: Tensor, weights: Tensor) -> Tensor:
    shares = weights.flatten(1) / weights.sum((1, 2))[:, None]
    return (shares[:, None] @ patches.flatten(1, 2))[:, 0]


def texture_pool(patches: Tensor, weights: Tensor) -> Tensor:
    """Which kinds of patch occur, where a mean would blur them together.

    Each fixed random direction is a detector that few patches excite. The pool is the weighted
    root mean square of its response.
    """
    directions, pools = _directions(patches.shape[-1], patches.device), []
    at_once = _IN_CACHE if patches.device.type == "cpu" else len(patches)
    for some, own in zip(patches.split(at_once), weights.split(at_once), strict=True):
        response = (
            per_patch(normalize(some, dim=-1), directions).sub_(1).relu_().square().flatten(1, 2)
        )
        pools.append((own.flatten(1)[:, None] @ response)[:, 0])
    return (torch.cat(pools) + 1e-8).sqrt()


def per_patch(patches: Tensor, rows: Tensor) -> Tensor:
    """`patches @ rows.T`. As a convolution it runs twice as fast on AMD's processors."""
    return conv2d(patches.permute(0, 3, 1, 2), rows[:, :, None, None]).permute(0, 2, 3, 1)


def layout_pool(patches: Tensor) -> Tensor:
    """What lies left rather than right, and above rather than below."""
    y, x = _coordinates(patches)
    return torch.cat([(patches * axis[..., None]).mean((1, 2)) for axis in (x, y)], 1)


def _coordinates(grid: Tensor) -> tuple[Tensor, Tensor]:
    y, x = (torch.linspace(-1, 1, side, device=grid.device) for side in grid.shape[1:3])
    return y[:, None], x[None]


@cache
@torch.inference_mode(False)
def _directions(channels: int, device: torch.device) -> Tensor:
    # NumPy's legacy generator is frozen, so stored descriptors outlive library upgrades.
    noise = np.random.RandomState(0).standard_normal((channels, TEXTURE_WIDTH))
    return torch.from_numpy(noise.T.astype(np.float32, order="C")).to(device)
