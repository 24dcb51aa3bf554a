"""Checkpoint files: safetensors, with a format version and settings. Nothing is unpickled."""

from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from core.data.tensor_file import DAMAGE, read_tensors, write_tensors
from core.encoders.residual_net import ResidualNet
from core.encoders.streams_net import ThreeStreamNet
from core.encoders.training_settings import TrainingSettings
from core.errors import ModelError

FORMAT_VERSION = 4  # earlier versions lack some settings, and always used their defaults
_KIND = "fewsight"
_SCALE = ".scale"  # after the name of an 8-bit tensor

Network = ResidualNet | ThreeStreamNet


@dataclass(frozen=True)
class BaseSet:
    """Descriptors of some training images: the base domain, and the knowledge head's classes."""

    names: list[str]
    descriptors: Tensor  # (samples, dimensions)
    labels: Tensor  # (samples,)


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    base: BaseSet
    saliency: str | None = None  # the detector whose masks it was trained on


def build_network(settings: TrainingSettings, classes: int) -> Network:
    return (ResidualNet if settings.method == "residual" else ThreeStreamNet)(settings, classes)


def save_checkpoint(checkpoint: Checkpoint, path: Path, *, eight_bits: bool = False) -> None:
    tensors = {f"network.{key}": value for key, value in checkpoint.network.state_dict().items()}
    tensors |= {
        "base.descriptors": checkpoint.base.descriptors,
        "base.labels": checkpoint.base.labels,
    }
    tensors = {key: value.detach().cpu().contiguous() for key, value in tensors.items()}
    # Vectors stay as they are: a variance can overflow half precision.
    for key in [key for key, value in tensors.items() if value.ndim > 1]:
        tensors |= _in_eight_bits(key, tensors[key]) if eight_bits else {key: tensors[key].half()}
    header = {
        "format_version": FORMAT_VERSION,
        "settings": asdict(checkpoint.network.settings),
        "classes": checkpoint.base.names,
        "saliency": checkpoint.saliency,
    }
    write_tensors(path, _KIND, header, tensors)


def load_checkpoint(path: Path) -> Checkpoint:
    try:
        header, tensors = read_tensors(path, _KIND)
        if header["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path.name} was made by a newer Fewsight. Please upgrade.")
        for key in [key for key, value in tensors.items() if value.dtype == torch.int8]:
            tensors[key] = tensors[key] * tensors.pop(key + _SCALE)
        descriptors, labels = tensors.pop("base.descriptors"), tensors.pop("base.labels")
        network = build_network(TrainingSettings(**header["settings"]), len(header["classes"]))
        network.load_state_dict({key.removeprefix("network."): t for key, t in tensors.items()})
        base = BaseSet(header["classes"], descriptors.float(), labels)
        return Checkpoint(network.eval(), base, header["saliency"])
    except DAMAGE as error:
        raise ModelError(
            f"{path.name} is damaged, or is not a checkpoint made by `fewsight train`."
        ) from error


def _in_eight_bits(key: str, matrix: Tensor) -> dict[str, Tensor]:
    """Each row, or output channel, has its own scale."""
    scale = matrix.abs().amax(tuple(range(1, matrix.ndim)), keepdim=True).clamp_min(1e-12) / 127
    return {key: (matrix / scale).round().to(torch.int8), key + _SCALE: scale}
