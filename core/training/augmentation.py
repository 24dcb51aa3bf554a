"""Random crops, flips, colours and black surrounds for a whole batch at once, on its device."""

import torch
from torch import Tensor
from torch.nn import functional

_LUMA = (0.299, 0.587, 0.114)


def augment(clips: Tensor, side: int, flip: bool, generator: torch.Generator) -> Tensor:
    """uint8 (samples, frames, height, width, 3 or 4) to (samples × frames, 3 or 4, side, side).

    A clip's frames change alike. A fourth channel is a mask: it moves with the picture, and keeps
    its values.
    """
    draws = torch.rand(len(clips), 55, generator=generator).to(clips.device)
    crop, colour, surround = draws.repeat_interleave(clips.shape[1], 0).split([5, 13, 37], 1)
    pixels = _crop(clips.flatten(0, 1).permute(0, 3, 1, 2).float() / 255, crop, side, flip)
    shown = _recolour(pixels[:, :3], colour) * _field_of_view(surround, side)
    return torch.cat([shown, pixels[:, 3:].round()], 1)


def _crop(pixels: Tensor, draws: Tensor, side: int, flip: bool) -> Tensor:
    area, aspect = 0.25 + 0.75 * draws[:, 0], (4 / 3) ** (2 * draws[:, 1] - 1)
    extent = torch.stack([area * aspect, area / aspect], 1).sqrt().clamp_max(1)
    centre = (2 * draws[:, 2:4] - 1) * (1 - extent)
    if flip:
        extent[:, 0] *= torch.where(draws[:, 4] < 0.5, -1, 1)
    transform = torch.cat([torch.diag_embed(extent), centre[..., None]], 2)
    grid = functional.affine_grid(transform, [len(pixels), 1, side, side], align_corners=False)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)


def _recolour(pixels: Tensor, draws: Tensor) -> Tensor:
    """Brightness, contrast and saturation; then a colour cast and a fade, as stains differ."""
    jitter, gain, offset, haze, fade = draws[..., None, None].split([3, 3, 3, 3, 1], 1)
    brightness, contrast, saturation = (0.6 + 0.8 * jitter).split(1, 1)
    grey = (pixels * pixels.new_tensor(_LUMA).view(3, 1, 1)).sum(1, keepdim=True)
    pixels = torch.lerp(grey.mean((2, 3), keepdim=True), grey.lerp(pixels, saturation), contrast)
    pixels = (pixels * (brightness * (0.75 + 0.5 * gain)) + 0.16 * (offset - 0.5)).clamp_(0, 1)
    return pixels.lerp(0.3 + 0.6 * haze, 0.6 * fade)


def _field_of_view(draws: Tensor, side: int) -> Tensor:
    """A ragged disc, often larger than the picture, outside which all is black.

    Scopes, probes and cut-out cells have black surrounds and photos don't. A network that never
    saw one responds to its edge far more than to anything inside it.
    """
    line = torch.linspace(-1, 1, side, device=draws.device)
    bumps = functional.interpolate(draws[:, 1:].view(-1, 1, 6, 6) - 0.5, side, mode="bilinear")
    return torch.hypot(line[:, None], line) + 0.7 * bumps < 0.8 + 0.9 * draws[:, 0].view(
        -1, 1, 1, 1
    )
