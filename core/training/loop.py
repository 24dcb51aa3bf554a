"""One training loop for both papers, on one device or under torchrun."""

import json
import math
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from core.assess.episodes import episode_accuracy
from core.data.parallel import Progress
from core.devices import choose_device, device_work
from core.encoders.checkpoints import BaseSet, Checkpoint, Network, build_network, save_checkpoint
from core.encoders.descriptors import join_parts
from core.encoders.saliency import shared_detector
from core.encoders.training_settings import TrainingSettings
from core.errors import InputError, UnreadableError
from core.stages.heads.prototypes import PrototypeHead
from core.stages.learner import Learner
from core.stages.support import SupportSet
from core.training import dataset
from core.training.augmentation import augment
from core.training.dataset import Dataset
from core.training.objectives import Objective
from core.training.optimisers import descend, make_optimisers, make_scaler
from core.training.state import claim_folder, restore_state, save_state

_SAVE_SECONDS = 60
_WARM_UP = 0.15  # share of the steps
_VALIDATION_PER_CLASS = 40
# Domain distance needs a sample of the base domain; the knowledge head needs whole classes.
_BASE_SAMPLES = {"residual": 1024, "three-stream": 3200}


@dataclass(frozen=True)
class Observer:
    """Hears how training goes. Under torchrun only the first process is heard."""

    progress: Callable[[str, int, int], object] = lambda stage, done, total: None
    epoch: Callable[[dict[str, float]], object] = lambda record: None
    skipped: Callable[[UnreadableError], object] = lambda error: None
    note: Callable[[str], object] = lambda text: None


def train(
    data: Path,
    out: Path,
    settings: TrainingSettings,
    *,
    validation: Path | None = None,
    layout: Mapping[str, str | None] | None = None,
    device: str = "auto",
    observer: Observer | None = None,
) -> None:
    """Writes the checkpoint to `out` and a log beside it. Run it again to carry on after a kill.

    `layout` holds keywords of `open_collection`, for `data` and `validation` alike.
    """
    said = {name: value for name, value in (layout or {}).items() if value}
    folder = out.with_name(out.name + ".run")
    with _processes(device) as (rank, place):
        observer = observer if observer and rank == 0 else Observer()
        sources = {"train": data} | ({"validation": validation} if validation else {})
        saliency = _prepare(sources, said, folder, settings, place, observer) if rank == 0 else None
        if distributed.is_initialized():
            distributed.barrier()
        base = dataset.load(folder / "train")
        novel = dataset.load(folder / "validation") if validation else None
        torch.manual_seed(settings.seed)
        with device_work("Lower --batch-size, with another --out"):
            network = build_network(settings, len(base.names)).to(place)
            progress = partial(observer.progress, "Training")
            for record in _epochs(network, base, folder, rank, progress):
                if rank == 0:
                    record |= _validate(network, novel) if novel else {}
                    with (folder / "log.jsonl").open("a") as log:
                        log.write(json.dumps(record) + "\n")
                    observer.epoch(record)
            if rank == 0:
                save_checkpoint(Checkpoint(network, _base_set(network, base), saliency), out)
        if rank == 0:
            (folder / "log.jsonl").replace(out.with_suffix(".log.jsonl"))
            del base, novel  # Windows can't delete a mapped file
            shutil.rmtree(folder)


@contextmanager
def _processes(name: str) -> Iterator[tuple[int, torch.device]]:
    """This process's rank and device."""
    if "RANK" not in os.environ:
        yield 0, choose_device(name)
        return
    local = int(os.environ.get("LOCAL_RANK", 0))
    if name != "cpu" and local < torch.cuda.device_count():
        torch.cuda.set_device(local)  # before it is tried, or every process would hold the first
    device = choose_device(name)
    if device.type == "mps":
        raise InputError("Processes can't share Apple's GPU. Use --device cpu, or no torchrun.")
    if device.type == "cuda":
        device = choose_device(f"cuda:{local}")
    nccl = device.type == "cuda" and distributed.is_nccl_available()  # Windows has none
    # The others wait while the first decodes the images.
    distributed.init_process_group("nccl" if nccl else "gloo", timeout=timedelta(hours=12))
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()


def _prepare(
    sources: dict[str, Path],
    layout: dict[str, str],
    folder: Path,
    settings: TrainingSettings,
    device: torch.device,
    observer: Observer,
) -> str | None:
    """Decodes the images. Returns the version of the saliency detector, if one made masks."""
    claim_folder(folder, settings, list(sources.values()), layout)
    detector = shared_detector(device) if settings.method == "three-stream" else None
    try:
        for name, source in sources.items():
            wanted = (
                settings if name == "train" else replace(settings, per_class=_VALIDATION_PER_CLASS)
            )
            progress = partial(observer.progress, f"Reading {source.name}")
            target, note = folder / name, observer.note
            for error in dataset.prepare(
                source, target, wanted, detector, progress, note, **layout
            ):
                observer.skipped(error)
    except InputError:
        if not (folder / "state.safetensors").exists():
            shutil.rmtree(folder)
        raise
    return detector.version if detector else None


def _epochs(
    network: Network, data: Dataset, folder: Path, rank: int, progress: Progress
) -> Iterator[dict[str, float]]:
    """Trains, yielding each epoch's mean losses. Every draw depends on the seed and step alone."""
    settings, device = network.settings, next(network.parameters()).device
    world = distributed.get_world_size() if distributed.is_initialized() else 1
    size = min(settings.batch_size, len(data.labels))
    if size < 2 * world:
        raise InputError(f"A batch of {size} is too small to share between {world} processes.")
    per_epoch = len(data.labels) // size
    total = settings.epochs * per_epoch
    optimisers = make_optimisers(network)
    scaler = make_scaler(device)
    start = restore_state(folder, network, optimisers)
    objective = DistributedDataParallel(Objective(network)) if world > 1 else Objective(network)
    history: dict[str, list[Tensor]] = defaultdict(list)
    saved = time.monotonic()
    for step in range(start, total):
        epoch, position = divmod(step, per_epoch)
        order = torch.randperm(len(data.labels), generator=_generator(settings.seed, epoch))
        rows = order[position * size :][:size][rank::world]
        draws = _generator(settings.seed, step, rank)
        pixels = augment(data.batch(rows).to(device), settings.crop, settings.flip, draws)
        done = (step + 0.5) / total
        losses = objective.train()(pixels, data.labels[rows].to(device), done)
        rate = settings.learning_rate * _one_cycle(done)
        descend(losses["total"], network, optimisers, scaler, rate)
        for name, loss in losses.items():
            history[name].append(loss.detach())
        if position == per_epoch - 1:
            means = {name: float(torch.stack(values).mean()) for name, values in history.items()}
            if not math.isfinite(means["total"]):
                raise InputError(
                    "Training diverged. Try a lower learning rate, with another --out."
                )
            history.clear()
            yield {"epoch": epoch + 1} | means
        if rank == 0 and (position == per_epoch - 1 or time.monotonic() - saved > _SAVE_SECONDS):
            save_state(folder, step + 1, network, optimisers)
            saved = time.monotonic()
        progress(step + 1, total)


def _generator(*key: int) -> torch.Generator:
    return torch.Generator().manual_seed(hash(key) % 2**32)


def _one_cycle(share: float) -> float:
    if share < _WARM_UP:
        return share / _WARM_UP
    return (1 + math.cos(math.pi * (share - _WARM_UP) / (1 - _WARM_UP))) / 2


@torch.no_grad()
def _parts(network: Network, data: Dataset, rows: Tensor) -> dict[str, Tensor]:
    device = next(network.eval().parameters()).device
    batches = [
        network.parts(network(data.batch(some).to(device).flatten(0, 1).permute(0, 3, 1, 2) / 255))
        for some in rows.split(32)
    ]
    return {name: torch.cat([batch[name].cpu() for batch in batches]) for name in batches[0]}


def _validate(network: Network, data: Dataset) -> dict[str, float]:
    rows = torch.arange(len(data.labels))
    parts = _parts(network, data, rows)
    descriptors = join_parts({name: parts[name] for name in network.feature})[:, None]
    support = SupportSet(descriptors, data.labels, tuple(data.names), rows, (descriptors.shape[2],))
    ways = min(5, len(data.names))
    return {
        f"validation_{shots}_shot": episode_accuracy(
            support, Learner(PrototypeHead()), shots, ways, 200
        ).mean
        for shots in (1, 5)
        if shots < support.counts.min()
    }


def _base_set(network: Network, data: Dataset) -> BaseSet:
    each = max(4, _BASE_SAMPLES[network.settings.method] // len(data.names))
    order = torch.randperm(len(data.labels), generator=_generator(network.settings.seed))
    rows = torch.cat([order[data.labels[order] == c][:each] for c in range(len(data.names))])
    return BaseSet(data.names, join_parts(_parts(network, data, rows)), data.labels[rows])
