"""The folder that lets a killed run carry on: decoded images, weights and momentum."""

import json
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch

from core.data.atomic import replacing
from core.encoders.checkpoints import Network
from core.encoders.settings import Settings
from core.errors import InputError, ModelError


def claim_folder(folder: Path, settings: Settings, sources: list[Path]) -> None:
    """Refuses to carry on another run's work as if it were this one's."""
    plan = {"settings": asdict(settings), "data": [str(source.resolve()) for source in sources]}
    record = folder / "plan.json"
    if record.exists() and json.loads(record.read_text()) != plan:
        raise InputError(
            f"{folder} holds an unfinished run with other settings or data. "
            "Repeat its command, choose another --out, or delete that folder."
        )
    with replacing(record) as draft:
        draft.write_text(json.dumps(plan))


def save_state(folder: Path, step: int, network: Network, optimiser: torch.optim.SGD) -> None:
    tensors = {f"network.{key}": value for key, value in network.state_dict().items()}
    for name, parameter in network.named_parameters():
        if "momentum_buffer" in optimiser.state[parameter]:
            tensors[f"momentum.{name}"] = optimiser.state[parameter]["momentum_buffer"]
    tensors = {key: value.cpu().contiguous() for key, value in tensors.items()}
    with replacing(folder / "state.safetensors") as draft:
        draft.write_bytes(safetensors.torch.save(tensors | {"step": torch.tensor(step)}))


def restore_state(folder: Path, network: Network, optimiser: torch.optim.SGD) -> int:
    """The number of steps already taken."""
    path = folder / "state.safetensors"
    if not path.exists():
        return 0
    try:
        tensors = safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise ModelError(f"{path} is damaged. Delete it to start again.") from error
    network.load_state_dict({key: tensors[f"network.{key}"] for key in network.state_dict()})
    for name, parameter in network.named_parameters():
        if (saved := tensors.get(f"momentum.{name}")) is not None:
            optimiser.state[parameter]["momentum_buffer"] = torch.empty_like(parameter).copy_(saved)
    return int(tensors["step"])
