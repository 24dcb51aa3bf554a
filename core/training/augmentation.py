"""Random crops, flips and colour jitter for a whole batch at once, on its device."""

import torch
from torch import Tensor
from torch.nn import functional

_LUMA = (0.299, 0.587, 0.114)


def augment(clips: Tensor, side: int, flip: bool, generator: torch.Generator) -> Tensor:
    """uint8 (samples, frames, height, width, 3 or 4) to (samples × frames, 3 or 4, side, side).

    A clip's frames change alike. A fourth channel is a mask: it moves with the picture, and keeps
    its values.
    """
    draws = torch.rand(len(clips), 8, generator=generator).to(clips.device)
    draws = draws.repeat_interleave(clips.shape[1], 0)
    pixels = clips.flatten(0, 1).permute(0, 3, 1, 2).float() / 255
    pixels = _crop(pixels, draws[:, :5], side, flip)
    return torch.cat([_jitter(pixels[:, :3], draws[:, 5:]), pixels[:, 3:].round()], 1)


def _crop(pixels: Tensor, draws: Tensor, side: int, flip: bool) -> Tensor:
    area, aspect = 0.25 + 0.75 * draws[:, 0], (4 / 3) ** (2 * draws[:, 1] - 1)
    extent = torch.stack([area * aspect, area / aspect], 1).sqrt().clamp_max(1)
    centre = (2 * draws[:, 2:4] - 1) * (1 - extent)
    if flip:
        extent[:, 0] *= torch.where(draws[:, 4] < 0.5, -1, 1)
    transform = torch.cat([torch.diag_embed(extent), centre[..., None]], 2)
    grid = functional.affine_grid(transform, [len(pixels), 1, side, side], align_corners=False)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)


def _jitter(pixels: Tensor, draws: Tensor) -> Tensor:
    brightness, contrast, saturation = (0.6 + 0.8 * draws).T[..., None, None, None]
    grey = (pixels * pixels.new_tensor(_LUMA).view(3, 1, 1)).sum(1, keepdim=True)
    pixels = torch.lerp(
        grey.mean((2, 3), keepdim=True), torch.lerp(grey, pixels, saturation), contrast
    )
    return (pixels * brightness).clamp_(0, 1)
