"""`fewsight doctor`."""

import platform
import sys
from importlib.metadata import version
from typing import TYPE_CHECKING

from typer import Exit

from core.errors import FewsightError, ModelError
from core.version import VERSION
from demo.commands.options import Device, Weights
from demo.commands.torch_builds import LEAST_DRIVER, Card, cuda_build, index_of, nvidia_card

if TYPE_CHECKING:
    from core.device_check import Checked


def doctor(device: Device = "auto", weights: Weights = None) -> None:
    """Check that this computer classifies, explains and trains, and say what to do if not."""
    from core.device_check import check_device
    from core.devices import CPU, choose_device, describe_device, present_devices

    card, asked, broken = nvidia_card(), device, False
    print(f"Fewsight {VERSION}, Python {platform.python_version()}, torch {version('torch')}")
    print(f"System: {platform.platform()}")
    if card:
        print(f"Card: {card.name}, compute capability {card.capability}, driver {card.driver}")
    try:
        chosen = choose_device(device)
    except FewsightError as error:
        if not (isinstance(error, ModelError) or (card and device == "cuda")):
            raise
        print(error)
        chosen, device, broken = CPU, "cpu", True
    print(f"Device: {describe_device(device)}\n", flush=True)
    checks = []
    for check in check_device(chosen):
        print(_line(check), flush=True)
        checks.append(check)
    advice = _about_checks(checks, chosen != CPU)
    if chosen == CPU and asked != "cpu" and (card or len(present_devices()) > 1):
        advice.append(_about_card(card) if card else "Update the system, or its GPU's driver.")
    print("\n" + "\n".join(advice or ["All is well."]))
    if broken or not all(check.passed for check in checks):
        raise Exit(1)


def _line(check: Checked) -> str:
    line = f"{check.task:<15}{'ok' if check.passed else 'FAILED':<8}"
    if check.error:
        return f"{line}{type(check.error).__name__}: {str(check.error).strip()}".splitlines()[0]
    line += f"{check.seconds:.2f} s"
    if check.agreement is not None:
        line += f" (CPU: {check.cpu_seconds:.2f} s), correlation with the CPU {check.agreement:.3f}"
    return line


def _about_checks(checks: list[Checked], on_gpu: bool) -> list[str]:
    if failed := [check for check in checks if not check.passed]:
        if all(isinstance(check.error, FewsightError) for check in failed):
            return ["Do as the failure says, and run this again."]
        remedy = "Use --device cpu" if on_gpu else "Delete .venv and install again"
        return [f"{remedy}. If you report the fault, include this output."]
    slower = [c.task for c in checks if c.cpu_seconds and (c.seconds or 0) > c.cpu_seconds]
    return [f"It all works, but --device cpu is quicker at: {', '.join(slower)}."] if slower else []


def _about_card(card: Card) -> str:
    """For one that is not in use."""
    if (build := cuda_build(card)) is None:
        return f"PyTorch has no build for the {card.name}. The CPU does all the same work."
    if card.driver < LEAST_DRIVER[build]:
        return f"Update NVIDIA's driver to {LEAST_DRIVER[build]} or later, and run this again."
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return (
        f"The {card.name} needs PyTorch's {build} build. If you have that, close other programs "
        "that use the card, and see that CUDA_VISIBLE_DEVICES doesn't hide it. If not, run:\n"
        f"  {python} -m pip uninstall -y torch torchvision\n"
        f"  {python} -m pip install torch torchvision --index-url {index_of(build)}"
    )
