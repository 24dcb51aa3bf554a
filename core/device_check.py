"""Real work on a device, timed, and set against the same work on the CPU."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
import torch

from core.assets import ASSETS
from core.classifier import Classifier
from core.data.reading import read_sample
from core.data.sample import squares
from core.devices import CPU, device_work
from core.encoders.cache import MemoryStore
from core.encoders.checkpoints import build_network
from core.encoders.training_settings import TrainingSettings
from core.training.augmentation import augment
from core.training.objectives import Objective
from core.training.optimisers import descend, make_optimisers, make_scaler

# Of the correlation with the CPU's numbers. Between precisions on one CPU it is above 0.99.
LEAST_AGREEMENT = 0.9

_SHOTS, _LEAST_ACCURACY = 4, 0.8
_TRAINING = TrainingSettings("residual", width=32, size=64, crop=64)
_SCALING_STEPS = 16  # float16's loss scale starts too high, and halves at each step that overflows

Work = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Checked:
    task: str
    seconds: float | None = None
    cpu_seconds: float | None = None  # None if the device is the CPU, as is `agreement`
    agreement: float | None = None
    error: Exception | None = None

    @property
    def passed(self) -> bool:
        return self.error is None and (self.agreement is None or self.agreement >= LEAST_AGREEMENT)


def check_device(device: torch.device) -> Iterator[Checked]:
    """One task's failure doesn't stop the others."""
    for task, prepare in TASKS.items():
        try:
            numbers, seconds = _timed(prepare(device))
            if device == CPU:
                yield Checked(task, seconds)
                continue
            expected, cpu_seconds = _timed(prepare(CPU))
            with np.errstate(invalid="ignore"):  # a blank answer has no correlation, and fails
                agreement = float(np.corrcoef(numbers.ravel(), expected.ravel())[0, 1])
            yield Checked(task, seconds, cpu_seconds, agreement)
        except Exception as error:
            yield Checked(task, error=error)


def _timed(work: Work) -> tuple[np.ndarray, float]:
    """The second run is timed, since the first loads kernels and builds graphs."""
    numbers, start = work(), perf_counter()
    work()
    if not np.isfinite(numbers).all():
        raise ArithmeticError("some of its results are not numbers")
    return numbers, perf_counter() - start


def _cells(part: slice) -> tuple[list[Path], list[str]]:
    folders = sorted((ASSETS / "examples" / "cells").iterdir())
    files = [file for folder in folders for file in sorted(folder.iterdir())[part]]
    return files, [file.parent.name for file in files]


def _taught(device: torch.device) -> Classifier:
    return Classifier(device=str(device)).fit(*_cells(slice(_SHOTS)))


def _classifying(device: torch.device) -> Work:
    classifier, (images, labels) = _taught(device), _cells(slice(_SHOTS, None))

    def work() -> np.ndarray:
        classifier.store = MemoryStore()  # so that they are encoded each time
        probabilities = classifier.predict_proba(images)
        right = np.array(classifier.fitted.classes)[probabilities.argmax(1)] == labels
        if right.mean() < _LEAST_ACCURACY:
            raise ArithmeticError(f"only {right.sum()} of {len(right)} easy images came out right")
        return probabilities

    return work


def _explaining(device: torch.device) -> Work:
    classifier, (images, labels) = _taught(device), _cells(slice(-1, None))
    return lambda: classifier.explain(images[-1], labels[-1]).sharp_cam


def _training(device: torch.device) -> Work:
    """The numbers are the step's gradient."""
    files, names = _cells(slice(None))
    clips = np.stack([squares(read_sample(file).frames, _TRAINING.size) for file in files])
    classes, labels = np.unique(names, return_inverse=True)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        # Each of a feature's pieces is rebuilt from that many other classes.
        network = build_network(_TRAINING, len(classes) + _TRAINING.neighbours)
    with device_work():
        optimisers, scaler = make_optimisers(network.to(device)), make_scaler(device)

    @device_work()
    def work() -> np.ndarray:
        draws = torch.Generator().manual_seed(0)
        pixels = augment(torch.from_numpy(clips).to(device), _TRAINING.crop, True, draws)
        for _ in range(_SCALING_STEPS):
            losses = Objective(network).train()(pixels, torch.from_numpy(labels).to(device), 1.0)
            descend(losses["total"], network, optimisers, scaler, 0.01)
            parts = [p.grad.flatten() for p in network.parameters() if p.grad is not None]
            gradient = torch.cat(parts).cpu().numpy()
            if np.isfinite(gradient).all():
                break
        return gradient

    return work


TASKS = {"Classify": _classifying, "Explain": _explaining, "Training step": _training}
