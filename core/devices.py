"""Where tensors are computed, in what precision, and what that device asks of its users."""

import logging
import re
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor
from torch.nn import functional

from core.errors import InputError, ModelError

CPU = torch.device("cpu")

# CUDA's allocator, its driver, cuBLAS, cuDNN and MPS each say it in their own way.
_NO_MEMORY = re.compile("out of memory|ALLOC(ATION)?_FAILED|Invalid buffer size")

_turn = threading.RLock()
_faults: dict[torch.device, str] = {CPU: ""}  # of each device that has been tried; "" for none


class DeviceMemoryError(ModelError):
    """The GPU is too full for the work."""


def choose_device(name: str = "auto") -> torch.device:
    """The first that works of CUDA, Apple's MPS and the CPU; or the named device, if it works."""
    present = present_devices()
    if name == "auto":
        return next(device for device in present if not fault_of(device))
    kind, _, index = name.partition(":")
    kinds = [device.type for device in present]
    if kind not in kinds or (index and index not in map(str, range(torch.cuda.device_count()))):
        raise InputError(
            f"This computer has no device called {name!r}. Use auto, {', '.join(kinds)}."
        )
    if fault_of(device := torch.device(name)):
        raise ModelError(f"The device {name} doesn't work. Use --device cpu.")
    return device


def present_devices() -> list[torch.device]:
    """Those that torch sees, the best first. It also sees cards that it has no kernels for."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [*(torch.device(kind) for kind in found if found[kind]), CPU]


def fault_of(device: torch.device) -> str:
    """Why the device can't be used, or "". It is tried once, and a fault is logged then."""
    if device not in _faults:
        with _turn:
            if device not in _faults:
                fault = _faults[device] = _try_out(device)
                if fault:
                    logging.getLogger(__name__).warning(
                        f"The GPU ({device}) is not used: {fault}. "
                        "`fewsight doctor` says what to do."
                    )
    return _faults[device]


@contextmanager
def device_work(remedy: str = "Close other programs that use it") -> Iterator[None]:
    """Goes round, or decorates, all code that holds a GPU's tensors and returns the CPU's.

    Once MPS is in use, threads take turns, since two at once abort the process. So nothing inside
    may wait for another thread's device work: put it outside a cache that makes its callers wait.
    """
    with _turn if _faults.get(torch.device("mps")) == "" else nullcontext():
        try:
            yield
        except RuntimeError as error:
            if not _NO_MEMORY.search(str(error)):
                raise
            traceback.clear_frames(error.__traceback__)  # or whoever keeps the error keeps tensors
            raise DeviceMemoryError(
                f"The GPU has no memory left. {remedy}, or use --device cpu."
            ) from error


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
    if device.type == "mps":
        return "Apple GPU"
    faults = [fault for other in present_devices() if (fault := _faults.get(other))]
    return f"CPU, as the GPU failed a test ({faults[0]})" if faults else "CPU"


def _try_out(device: torch.device) -> str:
    if device.type == "cuda":
        # torch hands some batched products, such as the gradient of a weighted mean, to Triton,
        # which needs a C compiler. Its own kernels need none.
        torch.backends.python_native.triton.enabled = False  # type: ignore[attr-defined]
    try:
        agrees = torch.allclose(_small_job(device), _small_job(CPU), atol=0.05)
    except Exception as error:  # a build without the device raises AssertionError, for one
        return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
    return "" if agrees else "its arithmetic differs from the CPU's"


@torch.inference_mode(False)
@torch.enable_grad()
def _small_job(device: torch.device) -> Tensor:
    """An answer and a gradient from each kind of kernel that the models use, all within ±1."""
    pixels = torch.arange(768.0).square().sin().view(1, 3, 16, 16).to(device).requires_grad_()
    kernels = torch.arange(768.0).square().cos().view(16, 3, 4, 4).to(device) / 4
    with mixed_precision(device):
        tokens = functional.layer_norm(
            functional.conv2d(pixels, kernels, stride=4).flatten(2), [16]
        )
        mixed = functional.scaled_dot_product_attention(tokens[None], tokens[None], tokens[None])[0]
        pooled = (tokens[:, :1] @ mixed).float().flatten()
    (gradient,) = torch.autograd.grad(pooled.square().sum(), pixels)
    parts = (part.detach().flatten().cpu() for part in (pooled, gradient))
    return torch.cat([part / part.abs().max() for part in parts])
