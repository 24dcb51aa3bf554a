"""A folder of classes, decoded once into a file that every process maps into memory."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from core.collections.collection import at_most, open_collection
from core.data.atomic import replacing
from core.data.entry import Entry
from core.data.parallel import Progress, in_threads
from core.data.sample import squares, stretch
from core.encoders.saliency import SaliencyDetector
from core.encoders.training_settings import TrainingSettings
from core.errors import InputError, UnreadableError


@dataclass(frozen=True)
class Dataset:
    clips: np.ndarray  # uint8 (samples, frames, side, side, 3), or 4 channels with a mask
    labels: torch.Tensor
    names: list[str]

    def batch(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self.clips[rows.numpy()])


def prepare(
    source: Path,
    target: Path,
    settings: TrainingSettings,
    detector: SaliencyDetector | None,
    progress: Progress,
    note: Callable[[str], object],
    **layout: Any,
) -> list[UnreadableError]:
    """Decode into `target`.npy and `target`.json, unless that is done. Returns what failed.

    `layout` goes to `open_collection`.
    """
    if target.with_suffix(".json").exists():
        return []

    def decode(entry: Entry) -> np.ndarray | UnreadableError:
        try:
            frames = squares(entry.read().frames, settings.size)
        except UnreadableError as error:
            return error
        frames = stretch(frames, settings.frames)
        if detector is None:
            return frames
        return np.concatenate([frames, detector.masks(frames, settings.size)[..., None]], -1)

    with (
        open_collection(source, **layout) as collection,
        replacing(target.with_suffix(".npy")) as draft,
    ):
        for text in collection.notes:
            note(text)
        entries, skipped = at_most(collection.entries, settings.per_class), list(collection.skipped)
        shape = (
            len(entries) + 1,
            settings.frames,
            settings.size,
            settings.size,
            4 if detector else 3,
        )
        clips = np.lib.format.open_memmap(draft, "w+", np.uint8, shape)
        labels: list[str] = []
        for done, (entry, clip) in enumerate(
            zip(entries, in_threads(decode, entries), strict=True)
        ):
            if isinstance(clip, UnreadableError):
                skipped.append(clip)
            else:
                clips[len(labels)] = clip
                labels.append(str(entry.label))
            progress(done + 1, len(entries))
        clips.flush()
        del clips
    if len(set(labels)) < 2:
        raise InputError(f"Training needs at least two class folders with images in {source}.")
    with replacing(target.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(labels))
    return skipped


def load(target: Path) -> Dataset:
    names, labels = np.unique(
        json.loads(target.with_suffix(".json").read_text()), return_inverse=True
    )
    clips = np.load(target.with_suffix(".npy"), mmap_mode="r")[: len(labels)]
    return Dataset(clips, torch.from_numpy(labels), names.tolist())


def holds_clips(source: Path, **layout: Any) -> bool:
    """Whether any of some fifty files, spread over the collection, is a clip."""
    with open_collection(source, **layout) as collection:
        for entry in collection.entries[:: 1 + len(collection.entries) // 50]:
            with suppress(UnreadableError):
                if entry.read().frame_count > 1:
                    return True
    return False
