"""A GPU that torch sees, on any computer."""

import torch

from core import devices

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device"


def simulate_gpu(monkeypatch, kind, fault=1.0):
    """Its trial runs on the CPU; `fault` is raised, or multiplies the answer. Gives the trials."""
    job, tries = devices._small_job, []

    def simulated(device):
        if device == devices.CPU:
            return job(device)
        tries.append(device)
        if isinstance(fault, Exception):
            raise fault
        return job(devices.CPU) * fault

    monkeypatch.setattr(torch.cuda, "is_available", lambda: kind == "cuda")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: kind == "mps")
    monkeypatch.setattr(devices, "_faults", {devices.CPU: ""})
    monkeypatch.setattr(devices, "_small_job", simulated)
    return tries
