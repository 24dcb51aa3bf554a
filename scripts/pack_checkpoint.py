"""Makes a checkpoint small enough to ship: `python -m scripts.pack_checkpoint TRAINED PACKED`."""

from dataclasses import replace
from pathlib import Path

import torch
import typer

from core.encoders.checkpoints import BaseSet, load_checkpoint, save_checkpoint

_MOST_FEATURES_PER_CLASS = 32


def main(trained: Path, packed: Path) -> None:
    checkpoint = load_checkpoint(trained)
    base = checkpoint.base
    classes = (torch.where(base.labels == label)[0] for label in range(len(base.names)))
    rows = torch.cat([own[:_MOST_FEATURES_PER_CLASS] for own in classes])
    fewer = BaseSet(base.names, base.descriptors[rows], base.labels[rows])
    save_checkpoint(replace(checkpoint, base=fewer), packed, eight_bits=True)


if __name__ == "__main__":
    typer.run(main)
