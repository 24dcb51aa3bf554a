"""The default backbone's weights, and its forward pass in float32, without timm.

Importing timm takes longer than learning ten examples. A test holds the two to the same result.
"""

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from core.encoders.weights import find_file, fingerprint_of_file
from core.errors import ModelError

NAME = "vit_small_patch14_reg4_dinov2.lvd142m"
DEPTH, WIDTH, HEADS, PATCH, PREFIX, EPSILON = 12, 384, 6, 14, 5, 1e-6
INPUT = {"input_size": (3, 224, 224), "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}

_TRAINED_GRID = 37


class Dinov2:
    def __init__(self) -> None:
        file = find_file(f"timm/{NAME}")
        try:
            self._weights = load_file(file)
            self.embed(torch.zeros(1, 3, PATCH, PATCH))
        except (SafetensorError, OSError, KeyError, RuntimeError) as error:
            raise ModelError(f"{NAME} can't be loaded from {file}: {str(error)[:200]}") from error
        self.fingerprint = fingerprint_of_file(file)

    def layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def scale(self, name: str) -> Tensor:
        return self._weights[f"{name}.gamma"]

    def embed(self, pixels: Tensor) -> Tensor:
        """The class token and the registers, then each patch with its position."""
        patches = functional.conv2d(pixels, *self.layer("patch_embed.proj"), stride=PATCH)
        trained = self._weights["pos_embed"].unflatten(1, (_TRAINED_GRID, -1)).permute(0, 3, 1, 2)
        positions = functional.interpolate(
            trained, patches.shape[2:], mode="bicubic", antialias=True
        )
        prefix = torch.cat([self._weights["cls_token"], self._weights["reg_token"]], 1)
        return torch.cat(
            [prefix.expand(len(pixels), -1, -1), (patches + positions).flatten(2).mT], 1
        )

    def block(self, x: Tensor, number: int) -> Tensor:
        """Counted from 0."""
        at = f"blocks.{number}"
        qkv = functional.linear(self.normed(x, f"{at}.norm1"), *self.layer(f"{at}.attn.qkv"))
        heads = qkv.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        x = x + self.scale(f"{at}.ls1") * functional.linear(mixed, *self.layer(f"{at}.attn.proj"))
        hidden = functional.linear(self.normed(x, f"{at}.norm2"), *self.layer(f"{at}.mlp.fc1"))
        update = functional.linear(functional.gelu(hidden), *self.layer(f"{at}.mlp.fc2"))
        return x + self.scale(f"{at}.ls2") * update

    def normed(self, x: Tensor, name: str = "norm") -> Tensor:
        return functional.layer_norm(x, (WIDTH,), *self.layer(name), EPSILON)
