"""GPUs are simulated: one that torch sees, which computes on the CPU or fails."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch

from core import devices
from core.devices import CPU, DeviceMemoryError, choose_device, describe_device, device_work
from core.encoders.training_settings import TrainingSettings
from core.errors import InputError, ModelError
from core.training import loop
from tests.gpus import NO_KERNELS, simulate_gpu
from tests.pictures import CELLS


@pytest.fixture
def gpu(monkeypatch):
    return partial(simulate_gpu, monkeypatch)


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_a_gpu_that_works_is_taken_and_tried_once(gpu, kind, caplog):
    tries = gpu(kind)
    assert choose_device() == choose_device(kind) == torch.device(kind)
    assert tries == [torch.device(kind)] and not caplog.text


def test_a_device_that_is_not_there_is_refused(gpu):
    gpu("mps")
    with pytest.raises(InputError, match=r"no device called 'cuda'\. Use auto, mps, cpu"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (RuntimeError(NO_KERNELS + "\nCompile with TORCH_USE_CUDA_DSA"), NO_KERNELS),
        (AssertionError(), "AssertionError"),
        (0.0, "its arithmetic differs from the CPU's"),
        (torch.nan, "its arithmetic differs from the CPU's"),
    ],
)
def test_auto_passes_over_a_gpu_that_fails_and_says_why_once(gpu, caplog, fault, reason):
    gpu("cuda", fault)
    assert choose_device() == CPU
    assert describe_device("auto") == f"CPU, as the GPU failed a test ({reason})"
    with pytest.raises(ModelError, match="Use --device cpu"):
        choose_device("cuda")
    (message,) = caplog.messages
    assert f"{reason}. `fewsight doctor`" in message


def test_the_trial_really_uses_the_device(monkeypatch):
    monkeypatch.setattr(devices, "_faults", {CPU: ""})
    assert devices.fault_of(torch.device("cuda", 100))


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_the_trial_allows_for_half_precision_and_leaves_no_trace(monkeypatch, precision):
    precisions = iter([precision, None])
    monkeypatch.setattr(devices, "half_precision", lambda _: next(precisions))
    seed = torch.get_rng_state()
    with torch.inference_mode():
        assert devices._try_out(CPU) == ""
    assert torch.get_rng_state().equal(seed)


def test_cuda_needs_no_compiler(gpu):
    torch.backends.python_native.triton.enabled = True
    gpu("cuda")
    choose_device()
    kernels = torch._C._dispatch_dump("aten::bmm")
    assert "_native/registry" not in kernels and not torch.backends.python_native.triton.enabled


@pytest.mark.parametrize(("kind", "together"), [("mps", False), ("cuda", True)])
def test_threads_take_turns_on_apples_gpu_alone(gpu, kind, together):
    gpu(kind)
    choose_device()
    entered = threading.Event()
    with ThreadPoolExecutor() as pool, device_work(), device_work():
        pool.submit(device_work()(entered.set))
        assert entered.wait(60 if together else 0.2) == together
    assert entered.is_set()


@pytest.mark.parametrize(
    "failure",
    [
        "CUDA out of memory. Tried to allocate 20.00 MiB",
        "MPS backend out of memory (MPS allocated: 8.9 GB)",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    ],
)
def test_a_full_gpu_is_put_in_words_and_its_tensors_are_let_go(failure):
    held = []

    @device_work()
    def work():
        activations = torch.zeros(1)
        held.append(weakref.ref(activations))
        raise RuntimeError(failure)

    with pytest.raises(DeviceMemoryError, match=r"no memory left.*--device cpu") as caught:
        work()
    assert caught.value.__cause__ and held[0]() is None


def test_other_failures_pass_unchanged():
    with pytest.raises(RuntimeError, match="size"), device_work():
        torch.zeros(2) + torch.zeros(3)


def test_training_on_a_full_gpu_names_the_batch_size(tmp_path, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(loop, "descend", full)
    settings = TrainingSettings("residual", width=4, size=32, crop=32)
    with pytest.raises(DeviceMemoryError, match="Lower --batch-size"):
        loop.train(CELLS, tmp_path / "out", settings, device="cpu")


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "nccl"), (False, "gloo")])
def test_each_process_has_its_own_card_and_a_backend_that_exists(
    gpu, monkeypatch, has_nccl, backend
):
    gpu("cuda")
    calls = []
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", calls.append)
    for name, stand_in in {
        "is_nccl_available": lambda: has_nccl,
        "init_process_group": lambda name, timeout: calls.append(name),
        "get_rank": lambda: 1,
        "destroy_process_group": lambda: None,
    }.items():
        monkeypatch.setattr(torch.distributed, name, stand_in)
    with loop._processes("auto") as (_, device):
        assert device == torch.device("cuda:1") and calls == [1, backend]
