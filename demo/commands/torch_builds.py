"""Which of PyTorch's builds suits this computer.

The installer reads this too, so it needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import os
import subprocess
from typing import NamedTuple

DEFAULT = "default"  # PyPI's: for CUDA 13 on Linux, MPS on a Mac, and the CPU alone on Windows
CUDA_12, CUDA_13 = "cu126", "cu132"  # the first ends at torch 2.14
LEAST_DRIVER = {CUDA_12: 525, CUDA_13: 580}

_INDEX = "https://download.pytorch.org/whl"
_MAXWELL, _TURING, _BLACKWELL = 5.0, 7.5, 10.0  # compute capabilities


class Card(NamedTuple):
    capability: float
    driver: int
    name: str


def nvidia_card() -> Card | None:
    """The newest that NVIDIA's driver lists, whether or not torch can use it."""
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version,name", "--format=csv,noheader"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, timeout=30, check=True).stdout
        rows = (line.split(", ", 2) for line in lines.strip().splitlines())
        return max(Card(float(c), int(driver.split(".")[0]), name) for c, driver, name in rows)
    except (OSError, subprocess.SubprocessError, ValueError):
        return None


def cuda_build(card: Card) -> str | None:
    """CUDA 13 starts at Turing and needs a recent driver; 12.6 runs from Maxwell to Hopper."""
    if card.capability < _MAXWELL:
        return None
    recent = card.capability >= _TURING and card.driver >= LEAST_DRIVER[CUDA_13]
    return CUDA_13 if recent or card.capability >= _BLACKWELL else CUDA_12


def suited_build(platform: str, card: Card | None) -> str:
    """`platform` is as `sys.platform` names it. PyPI's build is preferred where it is as good."""
    build = (cuda_build(card) if card else None) or "cpu"
    on_pypi = CUDA_13 if platform == "linux" else "cpu"
    return DEFAULT if build == on_pypi else build


def index_of(build: str) -> str:
    return f"{os.environ.get('FEWSIGHT_TORCH_INDEX', _INDEX).rstrip('/')}/{build}"
