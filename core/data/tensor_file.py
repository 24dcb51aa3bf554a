"""Safetensors files with a JSON header and a checksum. Nothing in them is ever executed."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from core.data.atomic import replacing

# What reading a damaged or foreign file can raise, here or in building on its contents.
DAMAGE = (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError, RuntimeError)


def write_tensors(
    path: Path, kind: str, header: dict[str, Any], tensors: dict[str, Tensor]
) -> None:
    metadata = {kind: json.dumps(header | {"sha256": _digest(tensors)})}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(tensors, metadata))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    with safetensors.safe_open(path, "pt") as file:
        header = json.loads((file.metadata() or {})[kind])
        tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
    if header.pop("sha256") != _digest(tensors):
        raise ValueError("its checksum is wrong")
    return header, tensors


def _digest(tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for key in sorted(tensors):
        digest.update(tensors[key].numpy().tobytes())
    return digest.hexdigest()
