"""The papers' convolutional backbones. Each returns the maps of its four blocks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BLOCKS = ("block1", "block2", "block3", "block4")


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    """Convolutions, each given as (outputs, kernel), with a shortcut round them."""

    def __init__(self, inputs: int, layers: list[tuple[int, int]], stride: int = 1) -> None:
        super().__init__()
        strided = [kernel for _, kernel in layers].index(3)
        body: list[nn.Module] = []
        width = inputs
        for index, (outputs, kernel) in enumerate(layers):
            body += [
                _conv(width, outputs, kernel, stride if index == strided else 1),
                nn.ReLU(True),
            ]
            width = outputs
        self.body = nn.Sequential(*body[:-1])
        same_shape = inputs == width and stride == 1
        self.shortcut = nn.Identity() if same_shape else _conv(inputs, width, 1)
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        # Sliced here, since oneDNN's strided 1×1 convolution corrupts memory with few channels.
        return functional.relu(self.body(x) + self.shortcut(x[..., :: self.stride, :: self.stride]))


def _stage(inputs: int, layers: list[tuple[int, int]], stride: int, depth: int) -> nn.Sequential:
    rest = (_Residual(layers[-1][0], layers) for _ in range(depth - 1))
    return nn.Sequential(_Residual(inputs, layers, stride), *rest)


def _stem(width: int) -> nn.Sequential:
    return nn.Sequential(_conv(3, width, 7, 2), nn.MaxPool2d(3, 2, 1), nn.ReLU(True))


Blocks = tuple[list[nn.Module], list[int]]  # the four blocks, and their output channels


def _resnet10(width: int) -> Blocks:
    widths = [width << level for level in range(4)]
    first = nn.Sequential(_stem(width), _Residual(width, [(width, 3)] * 2))
    return [first, *(_Residual(w // 2, [(w, 3)] * 2, 2) for w in widths[1:])], widths


def _resnet12(width: int) -> Blocks:
    widths = [width << level for level in range(4)]
    pairs = zip([3, *widths], widths, strict=False)
    return [nn.Sequential(_Residual(a, [(b, 3)] * 3), nn.MaxPool2d(2)) for a, b in pairs], widths


def _resnet50(width: int) -> Blocks:
    widths = [4 * width << level for level in range(4)]
    layout = zip([width, *widths], widths, (1, 2, 2, 2), (3, 4, 6, 3), strict=False)
    first, *rest = (
        _stage(a, [(b // 4, 1), (b // 4, 3), (b, 1)], stride, depth)
        for a, b, stride, depth in layout
    )
    return [nn.Sequential(_stem(width), first), *rest], widths


def _wrn28_10(width: int) -> Blocks:
    """160-320-640 at width 64. Activations follow the convolutions, so features stay positive."""
    widths = [width // 4, *(width * 5 // 2 << level for level in range(3))]
    layout = zip(widths, widths[1:], (1, 2, 2), strict=False)
    first = nn.Sequential(_conv(3, widths[0], 3), nn.ReLU(True))
    return [first, *(_stage(a, [(b, 3)] * 2, stride, 4) for a, b, stride in layout)], widths


ARCHITECTURES: dict[str, Callable[[int], Blocks]] = {
    "resnet10": _resnet10,
    "resnet12": _resnet12,
    "resnet50": _resnet50,
    "wrn28-10": _wrn28_10,
}


class ConvNet(nn.Module):
    """A backbone, with Zou et al.'s temporal convolution (section 4.3) if trained on clips."""

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: str, width: int, frames: int = 1) -> None:
        super().__init__()
        blocks, self.widths = ARCHITECTURES[architecture](width)
        self.blocks = nn.ModuleList(blocks).to(memory_format=torch.channels_last)
        last = self.widths[-1]
        self.frames = frames
        self.temporal = nn.Conv3d(last, last, (frames, 1, 1)) if frames > 1 else None
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """(images, 3, height, width) from 0 to 1, to four of (images, channels, rows, columns)."""
        x = ((pixels - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        maps = []
        for block in self.blocks:
            x = block(x)
            maps.append(x)
        return maps

    def pool(self, maps: list[Tensor]) -> list[Tensor]:
        """Each block's mean over space and `self.frames` frames: (samples, channels)."""
        clips = [m.unflatten(0, (-1, self.frames)).transpose(1, 2) for m in maps]
        if self.temporal is not None:
            clips[-1] = functional.relu(self.temporal(clips[-1]))
        return [clip.float().mean((2, 3, 4)) for clip in clips]
