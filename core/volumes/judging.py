"""Answering for images as they come: stills and clips in batches, volumes slice by slice."""

from collections.abc import Generator, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from core.answering import Judged, judge_stills
from core.data.sample import Sample, squares
from core.encoders.pipeline import Described
from core.errors import InputError, UnreadableError, raising
from core.fitted import Fitted
from core.framing import Describe, framed
from core.prediction import Prediction
from core.progress import Step, finish
from core.volumes.rule import in_threes, one_class_prediction, volume_prediction

_CHUNK = 32
_EMPTY_RANGE = 12  # grey levels, once noise is averaged away


def judge_each(
    items: Iterable[Described | UnreadableError], fitted: Fitted, describe: Describe
) -> Iterator[Judged | UnreadableError]:
    remaining = iter(items)
    while chunk := list(islice(remaining, _CHUNK)):
        whole = [i for i in chunk if isinstance(i, Described) and not fitted.is_volume(i.sample)]
        judged = iter(judge_stills(whole, fitted, describe))
        for item in chunk:
            if not isinstance(item, Described):
                yield item
            elif not fitted.is_volume(item.sample):
                yield next(judged)
            else:
                try:
                    yield finish(judge_volume(item.sample, fitted, describe))
                except UnreadableError as error:
                    yield error


def judge_volume(
    volume: Sample, fitted: Fitted, describe: Describe
) -> Generator[Step, None, Judged]:
    """In a batch, its most telling slice stands for it."""
    judged, empty, slices = list[Judged](), list[bool](), volume.slices()
    while chunk := list(map(raising, describe(islice(slices, _CHUNK)))):
        judged += judge_stills(chunk, fitted, describe)
        empty += [_is_empty(item.sample) for item in chunk]
        yield Step("Classifying slices", len(judged), volume.frame_count)
    answers = [one.prediction for one in judged]
    if len(fitted.classes) == 1:
        answer = one_class_prediction(answers, empty)
    else:
        answer = volume_prediction(answers, empty, fitted.check, volume.volume_count)
    telling = judged[(answer.telling_slice or 1) - 1]
    answer = _with_doubts(answer, answers, empty, fitted)
    if telling.prediction.reason in ("shortcut", "tight box"):
        answer = answer.doubted(telling.prediction.reason)
    return replace(telling, prediction=answer, case_ids=volume.case_ids)


def _with_doubts(
    answer: Prediction, slices: list[Prediction], empty: list[bool], fitted: Fitted
) -> Prediction:
    """A class that must not be missed is looked for in every three adjacent slices."""
    shares = np.array([list(own.probabilities.values()) for own in slices])
    shares[np.array(empty) | [own.unfamiliar for own in slices]] = 0
    highest = in_threes(shares).max(0).tolist()
    return answer.doubted(fitted.doubt(fitted.column(answer.label), answer.confidence, highest))


def to_explain(
    item: Described, target: Hashable | None, frame: int | None, fitted: Fitted, describe: Describe
) -> tuple[Described, Hashable | None, int]:
    """The picture, the class and the picture's frame. A volume's picture is one of its slices."""
    volume = item.sample
    if not fitted.is_volume(volume):
        return framed(item, fitted, describe).item, target, frame or 0
    if frame is None:
        answer = finish(judge_volume(volume, fitted, describe)).prediction
        if target in (None, answer.label) and answer.telling_slice:
            target, frame = answer.label, answer.telling_slice - 1
        else:
            label = fitted.classes[fitted.column(target)]
            frame = int(np.argmax([shares[label] for shares in answer.slice_probabilities]))
    if not 0 <= frame < volume.frame_count:
        raise InputError(f"The frame runs from 0 to {volume.frame_count - 1} for this image.")
    item = raising(next(describe(islice(volume.slices(), frame, frame + 1))))
    return framed(item, fitted, describe).item, target, 0


def _is_empty(sample: Sample) -> bool:
    return bool(np.ptp(squares(sample.visible_frames, 16), axis=(0, 1, 2)).max() < _EMPTY_RANGE)
