"""Answering for images as they come: stills and clips in batches, volumes slice by slice."""

from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from core.data.sample import Sample, squares
from core.encoders.pipeline import Described
from core.errors import InputError, UnreadableError
from core.fitted import Fitted
from core.prediction import Prediction
from core.progress import Step, finish
from core.volumes.rule import volume_prediction

Describe = Callable[[Iterable[Sample]], Sequence[Described]]

_CHUNK = 32
_EMPTY_RANGE = 12  # grey levels, once noise is averaged away


def answer_each(
    items: Iterable[Described | UnreadableError], fitted: Fitted, described: Describe
) -> Iterator[Prediction | UnreadableError]:
    remaining = iter(items)
    while chunk := list(islice(remaining, _CHUNK)):
        whole = [i for i in chunk if isinstance(i, Described) and not fitted.is_volume(i.sample)]
        predictions = iter(fitted.predictions(whole) if whole else ())
        for item in chunk:
            if not isinstance(item, Described):
                yield item
            elif not fitted.is_volume(item.sample):
                yield next(predictions)
            else:
                try:
                    yield finish(judge_volume(item.sample, fitted, described))
                except UnreadableError as error:
                    yield error


def judge_volume(
    volume: Sample, fitted: Fitted, described: Describe
) -> Generator[Step, None, Prediction]:
    answers, empty, slices = list[Prediction](), list[bool](), volume.slices()
    while chunk := described(islice(slices, _CHUNK)):
        answers += fitted.predictions(chunk)
        empty += [_is_empty(item.sample) for item in chunk]
        yield Step("Classifying slices", len(answers), volume.frame_count)
    return volume_prediction(answers, empty, fitted.check, volume.volume_count)


def to_explain(
    item: Described, target: Hashable | None, frame: int | None, fitted: Fitted, described: Describe
) -> tuple[Described, Hashable | None, int]:
    """The picture, the class and the picture's frame. A volume's picture is one of its slices."""
    volume = item.sample
    if not fitted.is_volume(volume):
        return item, target, frame or 0
    if frame is None:
        answer = finish(judge_volume(volume, fitted, described))
        if target in (None, answer.label) and answer.telling_slice:
            target, frame = answer.label, answer.telling_slice - 1
        else:
            label = fitted.classes[fitted.column(target)]
            frame = int(np.argmax([shares[label] for shares in answer.slice_probabilities]))
    if not 0 <= frame < volume.frame_count:
        raise InputError(f"The frame runs from 0 to {volume.frame_count - 1} for this image.")
    return described(islice(volume.slices(), frame, frame + 1))[0], target, 0


def _is_empty(sample: Sample) -> bool:
    return bool(np.ptp(squares(sample.visible_frames, 16), axis=(0, 1, 2)).max() < _EMPTY_RANGE)
