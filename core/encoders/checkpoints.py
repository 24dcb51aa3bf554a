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

FORMAT_VERSION = 3  # earlier versions lack some settings, and always used their defaults
_KIND = "fewsight"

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


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    tensors = {f"network.{key}": value for key, value in checkpoint.network.state_dict().items()}
    tensors |= {
        "base.descriptors": checkpoint.base.descriptors,
        "base.labels": checkpoint.base.labels,
    }
    tensors = {key: _compact(value) for key, value in tensors.items()}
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
        descriptors, labels = tensors.pop("base.descriptors"), tensors.pop("base.labels")
        network = build_network(TrainingSettings(**header["settings"]), len(header["classes"]))
        network.load_state_dict({key.removeprefix("network."): t for key, t in tensors.items()})
        base = BaseSet(header["classes"], descriptors.float(), labels)
        return Checkpoint(network.eval(), base, header["saliency"])
    except DAMAGE as error:
        raise ModelError(
            f"{path.name} is damaged, or is not a checkpoint made by `fewsight train`."
        ) from error


def _compact(tensor: Tensor) -> Tensor:
    """Half precision for matrices. Vectors stay as they are: a variance can overflow it."""
    tensor = tensor.detach().cpu().contiguous()
    return tensor.to(torch.float16) if tensor.is_floating_point() and tensor.ndim > 1 else tensor
