"""The one place that settles which images belong to one case. Evidence only ever joins."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.data.repeats import DistinctNames
from core.data.sample import Region, Sample
from core.identity.case_ids import case_ids, id_in_name, salted
from core.identity.copies import SIGNATURE_BYTES, CopyIndex, find_copies

Pair = tuple[int, int]


def join(evidence: Sequence[Collection[Hashable]], links: Iterable[Pair] = ()) -> list[int]:
    """For each row, the first row of its case: rows that share evidence, or are linked, are one."""
    leaders = list(range(len(evidence)))

    def leader(row: int) -> int:
        while leaders[row] != row:
            leaders[row] = leaders[leaders[row]]
            row = leaders[row]
        return row

    first: dict[Hashable, int] = {}
    shared = [(first.setdefault(key, row), row) for row, own in enumerate(evidence) for key in own]
    for pair in (*shared, *links):
        earlier, later = sorted(map(leader, pair))
        leaders[later] = earlier
    return [leader(row) for row in range(len(evidence))]


def first_spellings(groups: Iterable[Hashable]) -> list[Hashable]:
    """A caller's groups, with one spelling for each id, and None where there is no id."""
    first: dict[frozenset[str], Hashable] = {frozenset(): None}
    return [first.setdefault(case_ids(group), group) for group in groups]


def case_names(
    evidence: Sequence[frozenset[str]],
    files: Sequence[str],
    pattern: str | None = None,
    pseudonym: Callable[[frozenset[str]], str] | None = None,
) -> list[str | None]:
    """What to call each image's case, if it has one. Only an id in a file's name is ever shown.

    Any other case gets a `pseudonym` from its ids, or failing that a number.
    """
    members, names = defaultdict(list), list[str | None]([None] * len(files))
    for row, leader in enumerate(join(evidence)):
        if evidence[row]:
            members[leader].append(row)
    distinct = DistinctNames()  # short pseudonyms can clash
    for number, rows in enumerate(members.values(), 1):
        shown = {str(id) for row in rows if case_ids(id := id_in_name(files[row], pattern))}
        ids = frozenset[str]().union(*(evidence[row] for row in rows))
        name = distinct(min(shown, default=pseudonym(ids) if pseudonym else f"Case {number}"))
        for row in rows:
            names[row] = name
    return names


@dataclass(frozen=True, eq=False)
class Identities:
    """What tells some samples apart, without their pixels."""

    content_ids: tuple[str, ...]
    signatures: np.ndarray  # uint8 (samples, SIGNATURE_BYTES)
    windows: tuple[Region, ...]
    case_ids: tuple[frozenset[str], ...]
    salt: str = ""  # that `case_ids` were hashed with, if they come from a project

    @classmethod
    def of(
        cls, samples: Sequence[Sample], signatures: Sequence[np.ndarray], salt: str = ""
    ) -> Identities:
        salt = salt or next((sample.salt for sample in samples if sample.salt), "")
        return cls(
            tuple(sample.content_id for sample in samples),
            np.array(signatures, np.uint8).reshape(-1, SIGNATURE_BYTES),
            tuple(sample.region for sample in samples),
            tuple(s.case_ids if s.salt or not salt else salted(s.case_ids, salt) for s in samples),
            salt,
        )

    @cached_property
    def cases(self) -> np.ndarray:
        """Each sample's case. They are numbered by content, so that order changes nothing."""
        leaders = join(self.case_ids, self._same_picture)
        numbers: dict[int, int] = {}
        for row in np.argsort(self.content_ids):
            numbers.setdefault(leaders[row], len(numbers))
        return np.array([numbers[leader] for leader in leaders], int)

    @property
    def duplicates(self) -> tuple[Pair, ...]:
        """Pairs that show the same window of the same picture."""
        windows = self.windows
        return tuple((a, b) for a, b in self._same_picture if windows[a].matches(windows[b]))

    def holds(self, sample: Sample, signature: np.ndarray) -> bool:
        """Whether one of these is the same window of the same picture."""
        return any(self.windows[r].matches(sample.region) for r in self._index.copies_of(signature))

    def cases_beside(self, others: Identities) -> tuple[np.ndarray, np.ndarray]:
        """The cases of `others`, and whether each is also the case of one of these."""
        count = len(self.content_ids)
        links = [(a + count, b + count) for a, b in others._same_picture] + [
            (row, count + other)
            for other, signature in enumerate(others.signatures)
            for row in self._index.copies_of(signature)
        ]
        leaders = np.array(join(self.case_ids + others.case_ids, links)[count:], int)
        return leaders, leaders < count

    @cached_property
    def _same_picture(self) -> list[Pair]:
        return find_copies(self.signatures)

    @cached_property
    def _index(self) -> CopyIndex:
        return CopyIndex(self.signatures)
