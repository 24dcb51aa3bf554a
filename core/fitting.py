"""From encoded examples to a fitted classifier: its stages, its confidence and its self-check."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from core.assess.calibration import fit_temperature
from core.assess.neighbours import Neighbourhood
from core.assess.novelty import Familiarity
from core.assess.self_check import Shortcut, of_one_case, summarise
from core.cautions import Cautions
from core.encoders.base import Encoder
from core.fitted import Fitted
from core.labelled import LabelledSet
from core.prediction import Origin
from core.stages.learner import Learner, Scorer
from core.stages.orientation import unclear_pairs
from core.stages.support import SupportSet

_ONE_CASE_CONFIDENCE = 0.65  # of the temperature, if every class comes from one case
_TOLD_APART, _MOST_PAIRS = 0.85, 6


def fit_examples(
    encoder: Encoder, examples: LabelledSet, learner: Learner, origins: Sequence[Origin]
) -> Fitted:
    support, identities = examples.support, examples.identities
    scorer, held_out, temperature = _calibrated(support, learner, origins)
    with_base = None
    if learner.base is not None and len(support.names) > 1:
        with_base = scorer if scorer.head.base_names else learner.fit(support, with_base=True)
    check = summarise(
        (temperature * held_out).softmax(1).numpy(),
        support.labels.numpy(),
        identities.cases,
        examples.classes,
        identities.duplicates,
        origins,
    )
    unclear = _unclear_sides(support, learner) if learner.side_matters is None else []
    return Fitted(
        encoder.fingerprint,
        examples.classes,
        examples.parts,
        scorer,
        with_base,
        None,
        temperature,
        encoder.appearance,
        Familiarity.of(examples.appearance, support.cases),
        Neighbourhood.of(support),
        identities,
        replace(check, unclear_sides=tuple(examples.classes[column] for column in unclear)),
        all(sample.frame_count == 1 for sample in examples.samples),
        Cautions(),
    )


def with_shortcut(
    fitted: Fitted, shortcut: Shortcut, boxed: SupportSet, learner: Learner
) -> Fitted:
    """`boxed` has the examples as they are within the shortcut's box."""
    scorer, _, temperature = _calibrated(boxed, learner, fitted.check.origins)
    head = scorer.head
    head = replace(head, weights=temperature * head.weights, bias=temperature * head.bias)
    check = replace(fitted.check, shortcut=shortcut)
    return replace(fitted, scorer_without_cue=replace(scorer, head=head), check=check)


def _calibrated(
    support: SupportSet, learner: Learner, origins: Sequence[Origin]
) -> tuple[Scorer, Tensor, float]:
    """The stages, each example's held-out scores, and the temperature."""
    scorer, held_out = learner.fit(support), learner.held_out(support)
    # Reviewed images were picked for being doubtful, so they are no fair sample.
    held_out[torch.tensor([origin == "reviewed" for origin in origins])] = torch.nan
    temperature = fit_temperature(held_out, support.labels, scorer.head.temperature)
    alone = of_one_case(support.labels.numpy(), support.cases.numpy()).mean()
    return scorer, held_out, temperature * float(_ONE_CASE_CONFIDENCE**alone)


def _unclear_sides(support: SupportSet, learner: Learner) -> list[int]:
    """Pairs that the evidence nearly swaps, and that a head which heeds side tells apart better."""
    unclear = set[int]()
    pairs = (
        {tuple(sorted(pair)) for pair in unclear_pairs(support)} if len(support.names) > 1 else ()
    )
    ranks = support.class_ranks.tolist()
    for pair in sorted(pairs, key=lambda pair: sorted(ranks[c] for c in pair))[:_MOST_PAIRS]:
        columns = torch.tensor(pair)
        own = support.take(torch.isin(support.labels, columns)).among(columns)
        without, heeding = (_accuracy(own, replace(learner, side_matters=s)) for s in (False, True))
        if heeding >= _TOLD_APART and heeding > without:
            unclear |= set(pair)
    return sorted(unclear)


def _accuracy(support: SupportSet, learner: Learner) -> float:
    scores = learner.held_out(support)
    return float(((scores.argmax(1) == support.labels) & ~scores.isnan().any(1)).float().mean())
