"""A box that is drawn tighter than the examples are framed shows the model an unknown close-up.

Such a box is widened, only as far as it takes to look like the examples again. The answer must
still be about what is in the box, which may have been drawn to leave something out.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from core.data.sample import Region, Sample
from core.encoders.pipeline import Described
from core.errors import UnreadableError
from core.fitted import Fitted, originals
from core.prediction import UNSURE_BELOW

Describe = Callable[[Iterable[Sample]], Iterator[Described | UnreadableError]]

_STEPS = (0.15, 0.3, 0.5, 0.75, 1.0)  # of the way from the box to the picture's edge
_AT_HOME = 0.85  # in strangeness: what is only just familiar gets a weak answer
_LARGE_PART = 1 / 4  # of a view's area


@dataclass(frozen=True)
class Framing:
    item: Described
    too_tight: bool = False  # the picture is familiar, but no wider view can stand for the box


def framed(item: Described, fitted: Fitted, describe: Describe) -> Framing:
    """It never takes in what a box for all images leaves out, nor a shortcut's mark."""
    sample, limit = item.sample, Region(item.sample.widest)
    if sample.region.box in (None, limit.box) or fitted.strangeness(originals([item])) <= 1:
        return Framing(item)
    clean = limit.narrowed(shortcut.box) if (shortcut := fitted.check.shortcut) else limit
    regions = [*(sample.region.widened(clean, s) for s in _STEPS), sample.region.widened(limit, 1)]
    tried = list(describe(replace(sample, region=region) for region in regions))
    if len(wider := [one for one in tried if isinstance(one, Described)]) < len(tried):
        return Framing(item)
    strangeness = fitted.strangeness(originals(wider)).clamp_min(_AT_HOME)
    nearest = wider[int(strangeness[:-1].argmin())]
    if strangeness.min() > 1 or not _rests_on(sample.region, nearest, fitted, describe):
        return Framing(item)
    strangeness[-1] = torch.inf  # which only showed that the picture is familiar
    shares = fitted.probabilities(originals([item, *wider]))
    if shares[0].max() >= UNSURE_BELOW:
        strangeness[shares[1:].argmax(1) != shares[0].argmax()] = torch.inf
    if strangeness.min() > 1:
        return Framing(item, too_tight=True)
    return Framing(wider[int(strangeness.argmin())])


def _rests_on(box: Region, wide: Described, fitted: Fitted, describe: Describe) -> bool:
    """Whether the box holds the subject of a wider view, and not just some of its background."""
    sample = wide.sample
    frames = sample.frames.copy()
    inside = frames[:, *box.window(*frames.shape[1:3])]
    if inside.size >= _LARGE_PART * frames[:, *sample.region.window(*frames.shape[1:3])].size:
        return True
    inside[:] = np.median(inside[:, [0, -1]], axis=(0, 1, 2))
    name = f"{sample.content_id} without {box.box}"
    emptied = next(
        describe([replace(sample, content_id=name, load=lambda: frames, load_full=None)])
    )
    if not isinstance(emptied, Described):
        return False
    before, after = fitted.probabilities(originals([wide, emptied])).logit(1e-6)
    return bool(after[before.argmax()] < max(0, before.max() / 2))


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
