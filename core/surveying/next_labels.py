"""Which images to label next, before there is a classifier and after; and when to stop."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from core.answering import Judged
from core.assess.neighbours import Neighbourhood
from core.assess.self_check import EXPLORING_UNTIL
from core.configured import Configured
from core.encoders.pipeline import Described
from core.fitted import Fitted, originals
from core.labelled import LabelledSet
from core.stages.learner import Learner
from core.stages.parts import Parts
from core.stages.support import SupportSet
from core.surveying.places import sketched
from core.surveying.suggestions import suggested
from core.surveying.survey import Member, survey_of
from core.volumes.judging import judge_each

_LEAST_NEED = 0.5  # beside a doubt of 0 to 1: a confident answer may be of a class not yet met
_THIRDS, _LEVEL_BELOW = 3, 0.02


def next_labels(
    classifier: Configured,
    fitted: Fitted | None,
    examples: LabelledSet | None,
    described: Sequence[Described],
    count: int,
    taken: Collection[int] = (),
) -> list[int]:
    """Rows of `described`. Those that are `taken` count as labelled, as the examples do."""
    if not described:
        return []
    features, need = originals(described), np.ones(len(described))
    parts = (
        fitted.parts if fitted else Parts.choose(classifier.encoder, classifier.feature, features)
    )
    free = ~np.isin(np.arange(len(described)), list(taken))
    if fitted:
        free &= [not fitted.identities.holds(item.sample, item.signature) for item in described]
    exploring = True
    if fitted and len(fitted.classes) > 1:
        sizes = np.bincount(fitted.check.labels)
        doubts, shares = _doubts_and_shares(classifier, fitted, described)
        need = _LEAST_NEED + doubts
        # Odd images find rare classes early on. Later, they only drag the boundary about.
        if not (exploring := bool(sizes.mean() < EXPLORING_UNTIL)):
            need *= shares @ sizes**-2.0
    taught = [examples.support.originals] if examples else []
    places, rows = _places(torch.cat([parts(features), *taught]), parts), np.flatnonzero(free)
    covered = np.delete(places, rows, 0)
    return rows[suggested(places[rows], count, covered, need[rows], exploring)].tolist()


def has_levelled_off(
    fitted: Fitted, examples: LabelledSet, learner: Learner, described: Sequence[Described]
) -> bool:
    """Whether, by its own probabilities, two thirds of the examples would do about as well."""
    support = examples.support
    if not described or len(support.names) == 1 or support.counts.min() < 2:
        return False
    features, losses = fitted.parts(originals(described)), []
    shares = (fitted.temperature * fitted.scorer(features)).softmax(1)
    turn = support.labels.argsort(stable=True).argsort() % _THIRDS
    for third in range(_THIRDS):
        guesses = learner.fit(support.take(turn != third))(features).argmax(1, keepdim=True)
        losses.append(float((shares.amax(1) - shares.gather(1, guesses)[:, 0]).mean()))
    return float(np.mean(losses)) < _LEVEL_BELOW


def _places(features: Tensor, parts: Parts) -> np.ndarray:
    alike = torch.zeros(len(features), dtype=torch.long)
    folder = SupportSet(
        features[:, None], alike, ("",), alike, parts.widths, (False,), parts.has_layout
    )
    return sketched(Neighbourhood.of(folder).examples)


def _doubts_and_shares(
    classifier: Configured, fitted: Fitted, described: Sequence[Described]
) -> tuple[np.ndarray, np.ndarray]:
    """A doubt is whole where the batch says that the confidence is worthless."""
    found = list(judge_each(described, fitted, classifier.describe))
    rows = [row for row, one in enumerate(found) if isinstance(one, Judged)]
    members, doubts = [Member(one) for one in found if isinstance(one, Judged)], np.ones(len(found))
    shares = np.full((len(found), len(fitted.classes)), 1 / len(fitted.classes))
    for row, answer in zip(rows, survey_of(fitted, members).predictions, strict=True):
        shares[row] = list(answer.probabilities.values())
        second, best = np.sort(shares[row])[-2:]
        doubts[row] = 1 if answer.out_of_depth else 1 - (best - second)
    return doubts, shares
