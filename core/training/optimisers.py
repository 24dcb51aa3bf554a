"""How gradients become steps: SGD, or Muon, which learns far more from a short run."""

from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz
from torch.optim import SGD, AdamW, Optimizer

from core.devices import half_precision
from core.encoders.checkpoints import Network

_MOMENTUM = 0.9
_DECOUPLED_DECAY = 0.05
_QUINTIC = [(3.4445, -4.775, 2.0315)]


class Muon(Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al. 2024), with steps as large as AdamW's.

    torch's and timm's own always work in bfloat16, which is very slow on a CPU that lacks it.
    """

    def __init__(self, kernels: list[torch.nn.Parameter]) -> None:
        super().__init__(kernels, {"lr": 0.0})
        native = half_precision(kernels[0].device) == torch.bfloat16
        self.precision = torch.bfloat16 if native else torch.float32

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum_buffer", torch.zeros_like(kernel))
            ahead = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
            step = zeropower_via_newtonschulz(ahead.flatten(1), 4, _QUINTIC, dtype=self.precision)
            kernel.mul_(1 - group["lr"] * _DECOUPLED_DECAY)
            kernel.sub_(
                step.reshape(kernel.shape), alpha=0.2 * group["lr"] * max(step.shape) ** 0.5
            )


def make_optimisers(network: Network) -> list[Optimizer]:
    """Between them they hold every parameter once."""
    parameters = list(network.parameters())
    if network.settings.optimiser == "sgd":
        return [SGD(parameters, momentum=_MOMENTUM, nesterov=True, weight_decay=5e-4)]
    others = [p for p in parameters if p.ndim <= 2]
    return [
        Muon([p for p in parameters if p.ndim > 2]),
        AdamW(others, betas=(_MOMENTUM, 0.98), weight_decay=_DECOUPLED_DECAY),
    ]


def make_scaler(device: torch.device) -> torch.amp.GradScaler:
    """Only float16 needs its losses scaled."""
    return torch.amp.GradScaler(device.type, enabled=half_precision(device) == torch.float16)


def descend(
    loss: torch.Tensor,
    network: Network,
    optimisers: list[Optimizer],
    scaler: torch.amp.GradScaler,
    rate: float,
) -> None:
    network.zero_grad()
    scaler.scale(loss).backward()
    for optimiser in optimisers:
        scaler.unscale_(optimiser)
    torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        scaler.step(optimiser)
    scaler.update()
