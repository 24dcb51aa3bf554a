"""`suggest`, before there is a classifier and after."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from core.answering import Judged
from core.assess.neighbours import Neighbourhood
from core.fitted import Fitted
from core.stages.parts import Parts
from core.stages.support import SupportSet
from core.surveying.places import sketched
from core.surveying.suggestions import suggested
from core.surveying.survey import Member, reference_of, survey_of


def suggest_first(features: Tensor, parts: Parts, count: int) -> list[int]:
    alike = torch.zeros(len(features), dtype=torch.long)
    folder = SupportSet(
        features[:, None], alike, ("",), alike, parts.widths, (False,), parts.has_layout
    )
    places = sketched(Neighbourhood.of(folder).examples)
    return suggested(places, count, places[:0])


def suggest_next(fitted: Fitted, judged: Sequence[Judged], count: int) -> list[int]:
    """Weighted by doubt, which is whole where the batch says that the confidence is worthless."""
    answers = survey_of(fitted, [Member(one) for one in judged]).predictions
    rows = np.flatnonzero([not answer.is_example for answer in answers])
    best = np.sort([list(answer.probabilities.values()) for answer in answers])[:, -2:]
    lost = [a.unfamiliar or a.reason in ("other source", "untaught class") for a in answers]
    doubt = np.where(lost, 1, 1 - (best[:, 1] - best[:, 0]))
    places = np.stack([one.place for one in judged])
    return rows[suggested(places[rows], count, reference_of(fitted).places, doubt[rows])].tolist()
