"""Labelled images, encoded: their support set, and what is known of each."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from core.arguments import ordered_classes
from core.data.sample import Sample
from core.encoders.base import Encoder
from core.encoders.descriptors import select_parts
from core.encoders.pipeline import Described
from core.identity.cases import Identities
from core.stages.parts import Parts
from core.stages.support import SupportSet


@dataclass(frozen=True, eq=False)
class LabelledSet:
    samples: list[Sample]
    classes: tuple[Hashable, ...]
    identities: Identities
    parts: Parts
    support: SupportSet
    appearance: Tensor  # (images, dimensions): the parts that tell one kind of image from another

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        feature: str | None,
        described: Sequence[Described],
        labels: Sequence[Hashable],
    ) -> LabelledSet:
        classes = tuple(ordered_classes(labels))
        column = {label: number for number, label in enumerate(classes)}
        identities, whole = (
            identities_of(described),
            torch.stack([d.descriptors for d in described]),
        )
        parts = Parts.choose(encoder, feature, whole[:, 0])
        support = SupportSet(
            parts(whole),
            labels=torch.tensor([column[label] for label in labels]),
            names=tuple(map(str, classes)),
            cases=torch.from_numpy(identities.cases),
            widths=parts.widths,
            turned=tuple(view.turned for view in encoder.views[: whole.shape[1]]),
            has_layout=parts.has_layout,
        )
        appearance = select_parts(whole[:, 0], encoder.widths, encoder.appearance)
        return cls([d.sample for d in described], classes, identities, parts, support, appearance)


def identities_of(described: Sequence[Described], salt: str = "") -> Identities:
    return Identities.of([d.sample for d in described], [d.signature for d in described], salt)
