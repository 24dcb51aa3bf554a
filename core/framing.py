"""A box that is drawn tighter than the examples are framed shows the model an unknown close-up.

Such a box is widened, only as far as it takes to look like the examples again, and never
so as to overrule what the box itself says firmly: it may have been drawn to leave something out.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import torch

from core.data.sample import Region, Sample
from core.encoders.pipeline import Described
from core.errors import UnreadableError
from core.fitted import Fitted, originals
from core.prediction import UNSURE_BELOW

Describe = Callable[[Iterable[Sample]], Iterator[Described | UnreadableError]]

_STEPS = (0.15, 0.3, 0.5, 0.75, 1.0)  # of the way from the box to the picture's edge
_AT_HOME = 0.85  # in strangeness: what is only just familiar gets a weak answer


@dataclass(frozen=True)
class Framing:
    item: Described
    disagrees: bool = False  # wider views are familiar, but of another class than the box


def framed(item: Described, fitted: Fitted, describe: Describe) -> Framing:
    """It never takes in what a box for all images leaves out."""
    sample, limit = item.sample, Region(item.sample.widest)
    if sample.region.box in (None, limit.box) or fitted.strangeness(originals([item])) <= 1:
        return Framing(item)
    tried = describe(replace(sample, region=sample.region.widened(limit, s)) for s in _STEPS)
    if not (wider := [one for one in tried if isinstance(one, Described)]):
        return Framing(item)
    strangeness = fitted.strangeness(originals(wider)).clamp_min(_AT_HOME)
    if strangeness.min() > 1:
        return Framing(item)
    shares = fitted.probabilities(originals([item, *wider]))
    if shares[0].max() >= UNSURE_BELOW:
        strangeness[shares[1:].argmax(1) != shares[0].argmax()] = torch.inf
    if strangeness.min() > 1:
        return Framing(item, disagrees=True)
    return Framing(wider[int(strangeness.argmin())])


def as_in_a_batch(item: Described, fitted: Fitted, describe: Describe) -> Described:
    """Without its own box, if it is familiar so. A few close-ups are not another source."""
    sample = item.sample
    if sample.region.box in (None, sample.widest):
        return item
    whole = next(
        describe([replace(sample, region=sample.region.widened(Region(sample.widest), 1))])
    )
    if isinstance(whole, Described) and fitted.strangeness(originals([whole])) <= 1:
        return whole
    return item
