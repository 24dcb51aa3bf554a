"""Labelled samples and their descriptors, ready for any head."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from core.assess.grouping import find_duplicates, group_numbers
from core.data.sample import Sample
from core.encoders.base import Encoder
from core.encoders.descriptors import LAYOUT, select_parts
from core.encoders.pipeline import Described
from core.errors import InputError
from core.heads.base import Examples


@dataclass(frozen=True)
class Teaching:
    encoder: Encoder
    feature: tuple[str, ...]
    samples: list[Sample]
    classes: list[Hashable]
    examples: Examples
    appearance: Tensor
    duplicates: list[tuple[int, int]]

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        feature: tuple[str, ...],
        described: Sequence[Described],
        labels: Sequence[Hashable],
    ) -> "Teaching":
        classes = ordered_classes(labels)
        column = {label: number for number, label in enumerate(classes)}
        samples = [item.sample for item in described]
        whole = torch.stack([item.descriptors for item in described])
        descriptors = encoder.features(whole, feature)
        steady = tuple(part for part in encoder.widths if part not in encoder.jumpy)
        duplicates = find_duplicates(
            samples, select_parts(whole[:, 0], encoder.widths, steady), encoder.copy_distance
        )
        examples = Examples(
            descriptors,
            labels=torch.tensor([column[label] for label in labels]),
            names=tuple(map(str, classes)),
            groups=group_numbers(samples, duplicates),
            widths=tuple(encoder.widths[part] for part in feature),
            turned=tuple(view.turned for view in encoder.views[: whole.shape[1]]),
            has_layout=len(feature) > 1 and feature[-1] == LAYOUT,
        )
        appearance = select_parts(whole[:, 0], encoder.widths, encoder.appearance)
        return cls(encoder, feature, samples, classes, examples, appearance, duplicates)


def ordered_classes(labels: Sequence[Hashable]) -> list[Hashable]:
    """Sorted, so that the order of the examples never changes the columns."""
    try:
        classes = set(labels)
    except TypeError as error:
        raise InputError("Give one label for each image, as text or a number.") from error
    if any(label is None or label != label for label in classes):
        raise InputError("Some images have no label. Label them, or leave them out.")
    if len(classes) < 2:
        raise InputError(f"Give examples of at least two classes; there are {len(classes)} so far.")
    return sorted(
        classes, key=lambda c: (0, c, "") if isinstance(c, int | float) else (1, 0, str(c))
    )
