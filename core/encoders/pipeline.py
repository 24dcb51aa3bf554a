"""Images to descriptors: decoded in threads, encoded in batches, and never encoded twice."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from core.data.decoded import ReadOptions
from core.data.entry import Entry
from core.data.parallel import in_threads
from core.data.reading import ImageLike, read_sample, without_pixels
from core.data.sample import Region, Sample, squares
from core.devices import DeviceMemoryError, device_work
from core.encoders.base import Clip, Describer
from core.encoders.cache import DescriptorStore, claiming
from core.encoders.saliency import SaliencyDetector
from core.errors import UnreadableError
from core.identity.copies import SIGNATURE_BYTES, SIGNATURE_VERSION, signature_of

Source = ImageLike | Entry

_MOST_WAITING = 256
_NOTHING_SAID = ReadOptions()


@dataclass(frozen=True)
class Described:
    sample: Sample
    descriptors: Tensor  # (views, dimensions)
    signature: np.ndarray  # by which copies of its picture are known


@dataclass(frozen=True)
class _Job:
    sample: Sample
    keys: list[str]  # of its views
    found: dict[str, np.ndarray]
    missing: dict[str, Clip]
    signature: np.ndarray
    unsaved: dict[str, np.ndarray]


def descriptor_key(sample: Sample, encoder: Describer, view: str) -> str:
    window = f"{sample.region.box} {sample.region.threshold}{' full' * sample.needs_full_size}"
    window += f" {SaliencyDetector.outline}" * (sample.region.threshold is not None)
    return f"{sample.content_id} {encoder.fingerprint} {view} {window} {encoder.precision}"


def describe(
    sources: Iterable[Source],
    encoder: Describer,
    store: DescriptorStore,
    views: int,
    region: Region,
    options: ReadOptions = _NOTHING_SAID,
    whole_stacks: bool = True,
) -> Iterator[Described | UnreadableError]:
    """One result per source, in order, as soon as each is known.

    Without `whole_stacks`, a stack is read but gets no descriptors: its slices will.
    """

    def plan(source: Source) -> _Job | UnreadableError:
        try:
            sample, release = read_source(source, options)
            sample = replace(sample, region=sample.region.over(region), widest=region.box)
            if sample.load_slices and not whole_stacks:
                return _Job(release(sample), [], {}, {}, np.empty(0, np.uint8), {})
            job = _plan(sample, encoder, store, views)
            return replace(job, sample=release(sample))
        except UnreadableError as error:
            return error

    waiting: list[_Job | UnreadableError] = []
    frames = 0
    for job in in_threads(plan, sources):
        waiting.append(job)
        frames += sum(len(c.frames) for c in job.missing.values()) if isinstance(job, _Job) else 0
        if frames >= encoder.batch_frames or len(waiting) >= _MOST_WAITING:
            yield from _finish(waiting, encoder, store)
            waiting, frames = [], 0
    yield from _finish(waiting, encoder, store)


def read_source(source: Source, options: ReadOptions) -> tuple[Sample, Callable[[Sample], Sample]]:
    """The sample, and how to let go of its pixels if they can be read again."""
    if isinstance(source, str | os.PathLike):
        source = Entry(str(Path(source)), Path(source))
    if not isinstance(source, Entry):
        return read_sample(
            source, pages=options.pages, window=options.window
        ), lambda sample: sample
    entry = source.under(options)
    return entry.read(), partial(without_pixels, path=entry.stored, options=entry.options)


def _plan(sample: Sample, encoder: Describer, store: DescriptorStore, views: int) -> _Job:
    wanted = {descriptor_key(sample, encoder, view.name): view for view in encoder.views[:views]}
    width = sum(encoder.widths.values())
    found = {key: row for key in wanted if (row := _stored(store, key, width)) is not None}
    signature_key = f"{sample.content_id} signature {SIGNATURE_VERSION}"
    signature, unsaved, missing = _stored(store, signature_key, SIGNATURE_BYTES), {}, {}
    if signature is None or len(found) < len(wanted):
        whole = sample.frames
        if signature is None:
            look = _stand_in(sample) if sample.is_object else whole
            signature = unsaved[signature_key] = signature_of(look).astype(np.float32)
    if len(found) < len(wanted):
        frames = small = replace(sample, load=lambda: whole).visible_frames
        if len(wanted) > 1:  # extra views need no more than a smaller copy, which is much quicker
            small = squares(frames, min(2 * encoder.size, max(frames.shape[1:3])))
        for index, (key, view) in enumerate(wanted.items()):
            if key not in found:
                shown = view.apply(small) if index else frames
                missing[key] = encoder.prepare(shown, sample.region.threshold)
    return _Job(sample, list(wanted), found, missing, signature.astype(np.uint8), unsaved)


def _stand_in(cut: Sample) -> np.ndarray:
    """Two cells can look as alike as copies do, so an object is known by its place instead."""
    random = np.random.default_rng(list(cut.content_id.encode()))
    return random.integers(0, 256, (1, 12, 12, 3), np.uint8).repeat(8, 1).repeat(8, 2)


def _stored(store: DescriptorStore, key: str, width: int) -> np.ndarray | None:
    """A row of another length, from an edited project file, is made again."""
    row = store.get_descriptor(key)
    return row if row is not None and len(row) == width else None


def _finish(
    waiting: list[_Job | UnreadableError], encoder: Describer, store: DescriptorStore
) -> Iterator[Described | UnreadableError]:
    jobs = [job for job in waiting if isinstance(job, _Job)]
    clips = {key: clip for job in jobs for key, clip in job.missing.items()}
    width = sum(encoder.widths.values())
    with claiming(clips):
        # Another job may have encoded some of them since they were planned.
        fresh = {key: row for key in clips if (row := _stored(store, key, width)) is not None}
        missing = {key: clip for key, clip in clips.items() if key not in fresh}
        fresh |= zip(missing, _encode(list(missing.values()), encoder), strict=True)
        if unsaved := fresh | {key: row for job in jobs for key, row in job.unsaved.items()}:
            store.put_descriptors(unsaved)
    for job in waiting:
        if isinstance(job, _Job):
            rows = [job.found[key] if key in job.found else fresh[key] for key in job.keys]
            yield Described(job.sample, torch.from_numpy(np.array(rows)), job.signature)
        else:
            yield job


def _encode(clips: list[Clip], encoder: Describer) -> list[np.ndarray]:
    rows: list[np.ndarray] = []
    while rest := clips[len(rows) :]:
        frames = np.cumsum([len(clip.frames) for clip in rest])
        batch = rest[: max(1, int((frames < 1.5 * encoder.batch_frames).sum()))]
        try:
            with device_work():
                rows += [row.numpy().copy() for row in encoder.describe(batch)]
        except DeviceMemoryError:
            if len(batch) == 1:
                raise
            encoder.batch_frames = max(1, int(frames[len(batch) - 1]) // 2)
    return rows
