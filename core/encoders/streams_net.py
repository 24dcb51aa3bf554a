"""Wang et al., "Large-Scale Few-Shot Learning via Multi-Modal Knowledge Discovery"."""

from torch import Tensor, nn

from core.encoders.convnets import BLOCKS, ConvNet
from core.encoders.training_settings import TrainingSettings

STREAMS = ("original", "foreground", "background")
# Eq. 2 joins the streams as they are. A small background network is so much weaker that at full
# weight it drags the others down. Chosen on miniImageNet's validation classes.
STREAM_WEIGHTS = {"foreground": 0.8, "background": 0.4}


def visual_parts(pixels: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Eq. 1: (images, 3, height, width) and a (images, 1, height, width) mask of 0 and 1."""
    return pixels, mask * pixels, (1 - mask) * pixels


class ThreeStreamNet(nn.Module):
    """Three networks that share nothing. Their classifiers serve in training only."""

    feature = STREAMS

    def __init__(self, settings: TrainingSettings, classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.backbones = [
            ConvNet(settings.architecture, settings.width, settings.frames) for _ in STREAMS
        ]
        self.streams = nn.ModuleList(self.backbones)
        self.classifiers = nn.ModuleList(nn.Linear(b.widths[-1], classes) for b in self.backbones)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """(images, 4, height, width), the mask last, to each stream's four maps in turn."""
        parts = visual_parts(pixels[:, :3], pixels[:, 3:])
        return [m for net, part in zip(self.backbones, parts, strict=True) for m in net(part)]

    def parts(self, maps: list[Tensor]) -> dict[str, Tensor]:
        """Eq. 2's v_o, v_f and v_b, and the earlier blocks of the original's stream."""
        pooled = [net.pool(maps[4 * i : 4 * i + 4]) for i, net in enumerate(self.backbones)]
        streams = {name: blocks[-1] for name, blocks in zip(STREAMS, pooled, strict=True)}
        return streams | dict(zip(BLOCKS[:-1], pooled[0], strict=False))
