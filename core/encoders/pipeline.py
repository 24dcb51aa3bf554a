"""Images to descriptors: decoded in threads, encoded in batches, and never encoded twice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from core.data.collection import Entry
from core.data.parallel import in_threads
from core.data.reading import ImageLike, read_sample, without_pixels
from core.data.sample import Region, Sample, squares
from core.encoders.base import Clip, Encoder
from core.encoders.cache import DescriptorStore
from core.errors import ModelError, UnreadableError

Source = ImageLike | Entry

_MOST_WAITING = 256


@dataclass(frozen=True)
class Described:
    sample: Sample
    descriptors: Tensor  # (views, dimensions)


@dataclass(frozen=True)
class _Job:
    sample: Sample
    keys: list[str]
    found: dict[str, np.ndarray]
    missing: dict[str, Clip]


def descriptor_key(sample: Sample, encoder: Encoder, view: str) -> str:
    region = sample.region
    return f"{sample.content_id} {encoder.fingerprint} {view} {region.box} {region.threshold}"


def describe(
    sources: Iterable[Source], encoder: Encoder, store: DescriptorStore, views: int, region: Region
) -> Iterator[Described | UnreadableError]:
    """One result per source, in order, as soon as each is known."""

    def plan(source: Source) -> _Job | UnreadableError:
        try:
            return _plan(source, encoder, store, views, region)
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


def _plan(
    source: Source, encoder: Encoder, store: DescriptorStore, views: int, region: Region
) -> _Job:
    sample = source.read() if isinstance(source, Entry) else read_sample(source)
    sample = replace(sample, region=sample.region.over(region))
    wanted = {descriptor_key(sample, encoder, view.name): view for view in encoder.views[:views]}
    found = {key: row for key in wanted if (row := store.get_descriptor(key)) is not None}
    missing = {}
    if len(found) < len(wanted):
        frames = sample.visible_frames
        # Extra views start from a smaller copy: they need no more, and it is much quicker.
        small = (
            frames
            if len(wanted) == 1
            else squares(frames, min(2 * encoder.size, max(frames.shape[1:3])))
        )
        for index, (key, view) in enumerate(wanted.items()):
            if key not in found:
                shown = view.apply(small) if index else frames
                missing[key] = encoder.prepare(shown, sample.region.threshold)
    origin = source.path if isinstance(source, Entry) else source
    return _Job(without_pixels(sample, origin), list(wanted), found, missing)


def _finish(
    waiting: list[_Job | UnreadableError], encoder: Encoder, store: DescriptorStore
) -> Iterator[Described | UnreadableError]:
    clips = {k: c for job in waiting if isinstance(job, _Job) for k, c in job.missing.items()}
    fresh = dict(zip(clips, _encode(list(clips.values()), encoder), strict=True))
    if fresh:
        store.put_descriptors(fresh)
    for job in waiting:
        if isinstance(job, _Job):
            rows = [job.found[key] if key in job.found else fresh[key] for key in job.keys]
            yield Described(job.sample, torch.from_numpy(np.stack(rows)))
        else:
            yield job


def _encode(clips: list[Clip], encoder: Encoder) -> list[np.ndarray]:
    rows: list[np.ndarray] = []
    while rest := clips[len(rows) :]:
        frames = np.cumsum([len(clip.frames) for clip in rest])
        batch = rest[: max(1, int((frames < 1.5 * encoder.batch_frames).sum()))]
        try:
            rows += [row.numpy().copy() for row in encoder.describe(batch)]
        except RuntimeError as error:
            if "out of memory" not in str(error):  # CUDA and MPS raise different types
                raise
            if len(batch) == 1:
                raise ModelError("The GPU has no memory left. Use --device cpu.") from error
            encoder.batch_frames = max(1, int(frames[len(batch) - 1]) // 2)
    return rows
