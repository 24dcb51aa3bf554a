"""One image's answer, with every doubt that needs no batch, and what a survey wants to know."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.encoders.pipeline import Described
from core.errors import UnreadableError
from core.fitted import Fitted, originals
from core.framing import Describe, as_in_a_batch, framed
from core.prediction import UNSURE_BELOW, Prediction
from core.surveying.places import sketched


@dataclass(frozen=True, eq=False)
class Judged:
    prediction: Prediction
    place: np.ndarray
    signature: np.ndarray
    case_ids: frozenset[str]


def judge_stills(
    described: Sequence[Described], fitted: Fitted, describe: Describe
) -> list[Judged]:
    """Clips too, which have one descriptor."""
    if not described:
        return []
    framings = [framed(item, fitted, describe) for item in described]
    described = [framing.item for framing in framings]
    answers = [
        replace(answer, unfamiliar=False).doubted("tight box") if framing.too_tight else answer
        for answer, framing in zip(fitted.predictions(described), framings, strict=True)
    ]
    if (shortcut := fitted.check.shortcut) and fitted.check.cue_in_doubt:
        rows = [row for row, answer in enumerate(answers) if not answer.unsure]
        samples = (described[row].sample for row in rows)
        boxed = describe(replace(s, region=s.region.narrowed(shortcut.box)) for s in samples)
        for row, item in zip(rows, boxed, strict=True):
            if not _stands_without_cue(answers[row], item, fitted):
                answers[row] = answers[row].doubted("shortcut")
    places = fitted.place([as_in_a_batch(item, fitted, describe) for item in described])
    return [
        Judged(answer, place, item.signature, item.sample.case_ids)
        for answer, place, item in zip(answers, sketched(places), described, strict=True)
    ]


def _stands_without_cue(
    answer: Prediction, boxed: Described | UnreadableError, fitted: Fitted
) -> bool:
    if isinstance(boxed, UnreadableError):
        return False
    shares = fitted.probabilities_without_cue(originals([boxed]))[0]
    return float(shares[fitted.column(answer.label)]) >= UNSURE_BELOW
