import sys

import numpy as np
import pytest

from core import device_check
from core.devices import CPU
from core.errors import ModelError
from demo.cli import main
from demo.commands.torch_builds import Card
from tests.gpus import NO_KERNELS, simulate_gpu

NUMBERS = np.arange(6.0)


@pytest.fixture
def doctor(monkeypatch, capsys):
    def run(*options, card=None, on_gpu=None):
        """`on_gpu` is what a stand-in task gives or raises there. Without it the tasks are real."""

        def task(device):
            if device != CPU and isinstance(on_gpu, Exception):
                raise on_gpu
            return lambda: NUMBERS if device == CPU else on_gpu

        if on_gpu is not None:
            tasks = {"First": task, "Second": lambda _: lambda: NUMBERS}
            monkeypatch.setattr(device_check, "TASKS", tasks)
        monkeypatch.setattr("demo.commands.doctor.nvidia_card", lambda: card)
        monkeypatch.setattr(sys, "argv", ["fewsight", "doctor", *options])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, " ".join(capsys.readouterr().out.split())

    return run


def test_this_computer_passes(doctor):
    code, out = doctor()
    assert code == 0
    assert all(f"{task} ok" in out for task in ("Classify", "Explain", "Training step"))


@pytest.mark.parametrize(
    ("on_gpu", "status", "words"),
    [
        (NUMBERS + np.resize([0.01, 0], 6), 0, ["First ok", "correlation with the CPU 1.000"]),
        (-NUMBERS, 1, ["First FAILED", "CPU -1.000", "Use --device cpu"]),
        (0 * NUMBERS, 1, ["First FAILED", "Use --device cpu"]),
        (NUMBERS * np.nan, 1, ["not numbers", "Use --device cpu"]),
        (NotImplementedError("aten::hypot"), 1, ["aten::hypot", "Use --device cpu"]),
        (ModelError("Connect to the internet."), 1, ["Connect to", "Do as the failure says"]),
    ],
)
def test_a_gpu_is_set_against_the_cpu(doctor, monkeypatch, on_gpu, status, words):
    simulate_gpu(monkeypatch, "mps")
    code, out = doctor(on_gpu=on_gpu)
    assert code == status and "Device: Apple GPU" in out and "Second ok" in out
    assert [word for word in words if word not in out] == []


@pytest.mark.parametrize(
    ("card", "seen", "advice"),
    [
        (Card(6.1, 580, "GTX 1080"), "cuda", "whl/cu126"),
        (Card(8.6, 591, "RTX 3060"), None, "whl/cu132"),
        (Card(12.0, 575, "RTX 5070"), None, "driver to 580"),
        (Card(3.5, 470, "K40"), "cuda", "no build for the K40"),
    ],
)
def test_an_idle_card_gets_advice(doctor, monkeypatch, card, seen, advice):
    simulate_gpu(monkeypatch, seen, RuntimeError(NO_KERNELS))
    for options, status in [((), 0), (("--device=cuda",), 1)]:
        code, out = doctor(*options, card=card, on_gpu=NUMBERS)
        assert code == status and advice in out and (NO_KERNELS in out) == bool(seen)
    assert doctor("--device=cpu", card=card, on_gpu=NUMBERS)[1].endswith("All is well.")
