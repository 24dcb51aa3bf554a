"""One file of a collection, with what the collection says about it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from core.data.decoded import ReadOptions
from core.data.reading import read_file
from core.data.sample import Sample
from core.errors import UnreadableError
from core.identity.case_ids import case_ids


@dataclass(frozen=True)
class Entry:
    name: str  # for people; only `path` is ever opened
    path: Path
    label: str | None = None
    patient: str | None = field(default=None, repr=False)
    # Any further ids that group images, as (kind, id): a lesion, a study, a second patient id.
    other_ids: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    options: ReadOptions = field(default_factory=ReadOptions)

    @property
    def case_ids(self) -> frozenset[str]:
        return case_ids(self.patient).union(*(case_ids(**{k: v}) for k, v in self.other_ids))

    def read(self) -> Sample:
        try:
            sample = read_file(self.path, self.options)
        except UnreadableError as error:
            raise UnreadableError(self.name, error.cause) from error
        return replace(sample, case_ids=sample.case_ids | self.case_ids)
