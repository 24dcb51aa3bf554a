"""easyfsl's Prototypical Networks on the default model's weights, as its users would run it."""

from collections.abc import Sequence
from pathlib import Path

import timm
import torch
from easyfsl.methods import PrototypicalNetworks
from PIL import Image
from torchvision.transforms import v2

from core.encoders.backbones import DINOV2
from core.encoders.convnets import IMAGENET_MEAN, IMAGENET_STD
from core.encoders.weights import find_file


class Peer:
    """224 px, float32, batches of 32."""

    def __init__(self) -> None:
        weights = {"file": str(find_file(f"timm/{DINOV2}"))}
        self.backbone = timm.create_model(
            DINOV2, pretrained=True, pretrained_cfg_overlay=weights, num_classes=0, img_size=224
        ).eval()
        self.transform = v2.Compose([
            v2.Resize((224, 224), v2.InterpolationMode.BICUBIC),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(IMAGENET_MEAN, IMAGENET_STD),
        ])  # fmt: skip

    def pixels(self, files: Sequence[Path]) -> torch.Tensor:
        return torch.stack([self.transform(Image.open(file).convert("RGB")) for file in files])

    @torch.inference_mode()
    def embed(self, files: Sequence[Path]) -> torch.Tensor:
        return torch.cat(
            [self.backbone(self.pixels(files[i : i + 32])) for i in range(0, len(files), 32)]
        )

    def predict(self, support: torch.Tensor, labels: list[str], queries: torch.Tensor) -> list[str]:
        names, head = sorted(set(labels)), PrototypicalNetworks()
        head.process_support_set(support, torch.tensor([names.index(name) for name in labels]))
        return [names[index] for index in head(queries).argmax(1)]
