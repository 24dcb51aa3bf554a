"""How a network was built and trained. Every checkpoint carries these."""

from dataclasses import dataclass

from core.encoders.convnets import ARCHITECTURES
from core.errors import InputError

METHODS = ("residual", "three-stream")
LEARNING_RATES = {"sgd": 0.2, "muon": 0.012}  # each optimiser's usual peak


@dataclass(frozen=True)
class TrainingSettings:
    method: str
    architecture: str = "resnet10"
    width: int = 64  # channels of the first block
    size: int = 84  # side of the images at test time
    crop: int = 84  # side of the random crops in training
    frames: int = 1  # more than one adds the temporal convolution
    epochs: int = 25
    batch_size: int = 256  # over all processes
    learning_rate: float = LEARNING_RATES["sgd"]
    seed: int = 0
    flip: bool = True
    per_class: int = 0  # most images taken from a class; 0 takes all
    absolute: bool = True
    recon_weight: float = 0.1  # Eq. 10's lambda 1
    mid_weight: float = 2.0  # Eq. 10's lambda 2
    splits: int = 4
    neighbours: int = 4
    sgm_weight: float = 0.0
    optimiser: str = "sgd"
    ease_in: bool = False  # the lambdas rise from 0 over the run

    def __post_init__(self) -> None:
        rules = {
            f"The method is one of: {', '.join(METHODS)}.": self.method in METHODS,
            f"The architecture is one of: {', '.join(ARCHITECTURES)}.": self.architecture
            in ARCHITECTURES,
            f"The optimiser is one of: {', '.join(LEARNING_RATES)}.": self.optimiser
            in LEARNING_RATES,
            "The width is a multiple of 4, up to 256.": self.width in range(4, 257, 4),
            "Image sides run from 32 to 1024.": {self.size, self.crop} <= set(range(32, 1025)),
            "Clips have at most 8 frames.": self.frames in range(1, 9),
            "Epochs, neighbours and the learning rate are above 0.": min(
                self.epochs, self.neighbours, self.learning_rate
            )
            > 0,
            "A batch has at least 2 images.": self.batch_size >= 2,
            "Splits must divide 8 times the width.": self.splits > 0
            and 8 * self.width % self.splits == 0,
            "Loss weights and images per class can't be negative.": min(
                self.recon_weight, self.mid_weight, self.sgm_weight, self.per_class
            )
            >= 0,
        }
        for rule, kept in rules.items():
            if not kept:
                raise InputError(rule)
