"""Where tensors are computed, and in what precision."""

import torch

from core.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """CUDA, then Apple's MPS, then the CPU; or the named device, if this computer has it."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(kind for kind, found in present.items() if found)
    kind, _, index = name.partition(":")
    if not present.get(kind) or (index and index not in map(str, range(torch.cuda.device_count()))):
        choices = ", ".join(kind for kind, found in present.items() if found)
        raise InputError(f"This computer has no device called {name!r}. Use auto, {choices}.")
    return torch.device(name)


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the device computes natively. Emulated ones are slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return None


def mixed_precision(device: torch.device) -> torch.autocast:
    """Half precision inside this context, where the hardware has it."""
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype=dtype, enabled=dtype is not None)


def describe_device(name: str) -> str:
    device = choose_device(name)
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"
