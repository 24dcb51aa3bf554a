"""The folder that lets a killed run carry on: decoded images, weights and the optimisers' state."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch.optim import Optimizer

from core.data.atomic import replacing
from core.encoders.checkpoints import Network
from core.encoders.training_settings import TrainingSettings
from core.errors import InputError, ModelError

# The name in the file of each thing that an optimiser remembers about a parameter.
_SLOTS = {"momentum_buffer": "momentum", "exp_avg": "mean", "exp_avg_sq": "square", "step": "count"}


def claim_folder(
    folder: Path, settings: TrainingSettings, sources: list[Path], layout: dict[str, str]
) -> None:
    """Refuses to carry on another run's work as if it were this one's."""
    plan: dict[str, Any] = {
        "settings": asdict(settings),
        "data": [str(source.resolve()) for source in sources],
        "layout": layout,
    }
    record = folder / "plan.json"
    earlier = json.loads(record.read_text()) if record.exists() else plan
    same_data = (earlier["data"], earlier.get("layout", {})) == (plan["data"], layout)
    if TrainingSettings(**earlier["settings"]) != settings or not same_data:
        raise InputError(
            f"{folder} holds an unfinished run with other settings or data. "
            "Repeat its command, choose another --out, or delete that folder."
        )
    with replacing(record) as draft:
        draft.write_text(json.dumps(plan))


def save_state(folder: Path, step: int, network: Network, optimisers: list[Optimizer]) -> None:
    tensors = {f"network.{key}": value for key, value in network.state_dict().items()}
    for name, _, state in _states(network, optimisers):
        tensors |= {f"{_SLOTS[slot]}.{name}": value for slot, value in state.items()}
    tensors = {key: value.cpu().contiguous() for key, value in tensors.items()}
    with replacing(folder / "state.safetensors") as draft:
        draft.write_bytes(safetensors.torch.save(tensors | {"step": torch.tensor(step)}))


def restore_state(folder: Path, network: Network, optimisers: list[Optimizer]) -> int:
    """The number of steps already taken."""
    path = folder / "state.safetensors"
    if not path.exists():
        return 0
    try:
        tensors = safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise ModelError(f"{path} is damaged. Delete it to start again.") from error
    network.load_state_dict({key: tensors[f"network.{key}"] for key in network.state_dict()})
    for name, parameter, state in _states(network, optimisers):
        for slot, prefix in _SLOTS.items():
            if (saved := tensors.get(f"{prefix}.{name}")) is not None:
                state[slot] = torch.empty_like(parameter).copy_(saved) if saved.ndim else saved
    return int(tensors["step"])


def _states(
    network: Network, optimisers: list[Optimizer]
) -> list[tuple[str, torch.Tensor, dict[str, torch.Tensor]]]:
    names = {parameter: name for name, parameter in network.named_parameters()}
    return [(names[p], p, o.state[p]) for o in optimisers for p in o.param_groups[0]["params"]]
