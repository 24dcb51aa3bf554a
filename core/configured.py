"""A classifier's settings, and what they do before any example: encode, and make the stages."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from core.arguments import check_lengths, value_list
from core.cautions import USUAL_SENSITIVITY, Cautions
from core.data.decoded import Pages, ReadOptions
from core.data.sample import Region, Sample
from core.devices import choose_device
from core.encoders.base import Encoder
from core.encoders.cache import SHARED_STORE, DescriptorStore
from core.encoders.pipeline import Described, Source, describe
from core.errors import UnreadableError, raising
from core.identity.case_ids import case_ids, salted
from core.labelled import LabelledSet
from core.registry import load_encoder, make_head
from core.stages.heads.knowledge import KnowledgeSettings
from core.stages.learner import Learner
from core.stages.parts import Parts


class Configured:
    _loaded: tuple[tuple[Any, Any], Encoder] | None = None

    def __init__(
        self,
        model: str | Path = "default",
        device: str = "auto",
        *,
        head: str | None = None,
        feature: str | None = None,
        words: str | Path | None = None,
        knowledge: KnowledgeSettings | None = None,
        region: Region | None = None,
        pages: Pages | None = None,
        window: str | None = None,
        side_matters: bool | None = None,
        accept_shortcut: bool = False,
        must_not_miss: Hashable | None = None,
        sensitivity: float = USUAL_SENSITIVITY,
        store: DescriptorStore | None = None,
    ) -> None:
        self.model, self.device, self.head, self.feature = model, device, head, feature
        self.words, self.knowledge, self.region, self.store = words, knowledge, region, store
        self.pages, self.window = pages, window
        self.side_matters, self.accept_shortcut = side_matters, accept_shortcut
        self.must_not_miss, self.sensitivity = must_not_miss, sensitivity

    @property
    def cautions(self) -> Cautions:
        return Cautions(bool(self.accept_shortcut), self.must_not_miss, self.sensitivity)

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.pages, self.window)

    @property
    def encoder(self) -> Encoder:
        wanted = self.model, self.device
        if self._loaded is None or self._loaded[0] != wanted:
            self._loaded = wanted, load_encoder(self.model, choose_device(str(self.device)))
        return self._loaded[1]

    def describe(
        self, images: Iterable[Source], views: int = 1, *, whole_stacks: bool = True
    ) -> Iterator[Described | UnreadableError]:
        """Descriptors, from the cache where they are in it."""
        store, region = self.store or SHARED_STORE, self.region or Region()
        return describe(images, self.encoder, store, views, region, self.read_options, whole_stacks)

    def described(self, images: Iterable[Source], views: int = 1) -> list[Described]:
        """Like `describe`, but an unreadable file raises its error."""
        return [raising(item) for item in self.describe(images, views)]

    def labelled(self, described: Sequence[Described], labels: Sequence[Hashable]) -> LabelledSet:
        return LabelledSet.of(self.encoder, self.feature, described, labels)

    def learner(self, parts: Parts) -> Learner:
        head = make_head(self.head or self.encoder.head, words=self.words, knowledge=self.knowledge)
        base = self.encoder.base if head.takes_base else None
        base = base and replace(base, descriptors=parts(base.descriptors))
        return Learner(head, base, None if self.side_matters is None else bool(self.side_matters))

    def _patches(self, samples: list[Sample]) -> list[Described | UnreadableError]:
        assert self.encoder.patches is not None
        return list(
            describe(samples, self.encoder.patches, self.store or SHARED_STORE, 1, Region())
        )

    def _grouped(
        self,
        images: list[Source],
        groups: Iterable[Hashable] | None,
        views: int = 1,
        whole_stacks: bool = True,
    ) -> Iterator[Described]:
        """A caller's group joins the ids in the file's header, and never replaces them."""
        patients = [None] * len(images) if groups is None else value_list(groups)
        if images:
            check_lengths(images, groups=patients)
        described = map(raising, self.describe(images, views, whole_stacks=whole_stacks))
        for item, patient in zip(described, patients, strict=True):
            sample, ids = item.sample, case_ids(patient)
            ids = sample.case_ids | (salted(ids, sample.salt) if sample.salt else ids)
            yield replace(item, sample=replace(sample, case_ids=ids))
