"""A descriptor is a row of named parts, each of unit length."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

LAYOUT = "layout"  # the last part, where there is one: of use only when orientation matters


def join_parts(parts: dict[str, Tensor]) -> Tensor:
    """Each (samples, width), to (samples, sum of widths)."""
    return torch.cat([normalize(part.float(), dim=-1) for part in parts.values()], -1)


def select_parts(descriptors: Tensor, widths: dict[str, int], chosen: tuple[str, ...]) -> Tensor:
    """The columns of the chosen parts, from (..., sum of widths)."""
    if chosen == tuple(widths):
        return descriptors
    parts = dict(zip(widths, descriptors.split(list(widths.values()), -1), strict=True))
    return torch.cat([parts[name] for name in chosen], -1)
