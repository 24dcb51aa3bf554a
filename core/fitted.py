"""An encoder and a head, taught some examples. Every view and check works from this."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from core.assess.calibration import UNSURE_BELOW, fit_temperature
from core.assess.novelty import Familiarity
from core.encoders.descriptors import select_parts
from core.encoders.pipeline import Described
from core.errors import InputError
from core.heads.base import Examples, Head
from core.heads.knowledge import KnowledgeHead
from core.heads.scaling import Scaling
from core.prediction import Neighbour, Prediction
from core.teaching import Teaching

_NEIGHBOURS = 5


class Fitted:
    def __init__(
        self, teaching: Teaching, head: Head, reviewed: Sequence[bool] | None = None
    ) -> None:
        self.teaching, self.encoder = teaching, teaching.encoder
        self.samples, self.classes, self.examples = (
            teaching.samples,
            teaching.classes,
            teaching.examples,
        )
        self.head = head.fit(self.examples)
        self.held_out = self.head.held_out()
        if reviewed is not None:  # picked for being doubtful, so no fair sample
            self.held_out[torch.tensor(reviewed, dtype=torch.bool)] = torch.nan
        self.temperature = fit_temperature(
            self.held_out, self.examples.labels, self.head.temperature
        )
        self.familiarity = Familiarity.of(teaching.appearance, self.examples.groups)
        self.content_ids = {sample.content_id for sample in self.samples}

    @property
    def scored_examples(self) -> Examples:
        """Those that count towards accuracy figures."""
        scored = self.examples.take(~self.held_out.isnan().any(1))
        return scored.among(scored.labels.unique())

    @cached_property
    def head_with_base(self) -> KnowledgeHead:
        if not isinstance(self.head, KnowledgeHead) or self.head.stored is None:
            raise InputError("Base classes need the knowledge head on residual or three-stream.")
        return self.head.with_stored()

    def features(self, descriptors: Tensor) -> Tensor:
        return self.encoder.features(descriptors, self.teaching.feature)

    def logits(self, descriptors: Tensor) -> Tensor:
        """(queries, classes), from the encoder's whole descriptors."""
        return self.temperature * self.head.scores(self.features(descriptors))

    def column(self, label: Hashable) -> int:
        if label not in self.classes:
            raise InputError(f"There is no class called {label!r}.")
        return self.classes.index(label)

    def place(self, features: Tensor) -> Tensor:
        """Unit vectors in the space where images count as near or far."""
        return self._scaling(features)

    @cached_property
    def _scaling(self) -> Scaling:
        widths = self.examples.widths[: -1 if self.examples.has_layout else None]
        originals = self.examples.descriptors[:, :1, : sum(widths)]
        return Scaling.of(replace(self.examples, descriptors=originals, widths=widths))

    @cached_property
    def example_places(self) -> Tensor:
        return self.place(self.examples.originals)

    def predictions(self, described: Sequence[Described]) -> list[Prediction]:
        descriptors = torch.stack([item.descriptors[0] for item in described])
        appearance = select_parts(descriptors, self.encoder.widths, self.encoder.appearance)
        # Row by row, since a matrix product's last digits depend on how many rows it has.
        probabilities = torch.cat([self.logits(row) for row in descriptors.split(1)]).softmax(1)
        similarity = self.place(self.features(descriptors)) @ self.example_places.T
        nearest = similarity.topk(min(_NEIGHBOURS, len(self.samples)))
        labels = self.examples.labels.tolist()
        rows = zip(
            described,
            probabilities.tolist(),
            probabilities.argmax(1).tolist(),
            nearest.indices.tolist(),
            nearest.values.tolist(),
            self.familiarity.unfamiliar(appearance).tolist(),
            strict=True,
        )
        return [
            Prediction(
                label=self.classes[best],
                confidence=shares[best],
                probabilities=dict(zip(self.classes, shares, strict=True)),
                neighbours=tuple(
                    Neighbour(index, self.classes[labels[index]], round(value, 3))
                    for index, value in zip(indices, values, strict=True)
                ),
                unsure=shares[best] < UNSURE_BELOW,
                unfamiliar=unfamiliar,
                is_example=item.sample.content_id in self.content_ids or values[0] > 0.98,
                frames=item.sample.frame_count,
            )
            for item, shares, best, indices, values, unfamiliar in rows
        ]
