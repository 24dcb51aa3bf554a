"""One file of a collection, with what the collection says about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from core.data.decoded import ReadOptions
from core.data.reading import Stored, read_file
from core.data.sample import Sample
from core.data.series import Series, find_series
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
    series: Series | None = None  # that it stands for, if it is a whole one

    @property
    def stored(self) -> Stored:
        return self.series or self.path

    @property
    def files(self) -> tuple[Path, ...]:
        return self.series.paths if self.series else (self.path,)

    @property
    def case_ids(self) -> frozenset[str]:
        return case_ids(self.patient).union(*(case_ids(**{k: v}) for k, v in self.other_ids))

    def under(self, general: ReadOptions) -> Entry:
        """With whatever its own options leave unsaid taken from these."""
        return replace(self, options=self.options.over(general))

    def read(self) -> Sample:
        try:
            sample = read_file(self.stored, self.options)
        except UnreadableError as error:
            raise UnreadableError(self.name, error.cause) from error
        return replace(sample, case_ids=sample.case_ids | self.case_ids)


def with_series_joined(entries: Sequence[Entry]) -> list[Entry]:
    """Each DICOM series as one entry, in the place of the first of its files.

    It is named after its folder if it has that to itself, and otherwise after that first file.
    """
    found = find_series([entry.path for entry in entries])
    number_of = {path: number for number, series in enumerate(found) for path in series.paths}
    groups: dict[tuple[bool, int], list[Entry]] = {}
    for row, entry in enumerate(entries):
        groups.setdefault((entry.path in number_of, number_of.get(entry.path, row)), []).append(
            entry
        )
    in_folder = Counter(PurePosixPath(entry.name).parent for entry in entries) if found else {}
    joined = []
    for (is_series, number), files in groups.items():
        first = files[0]
        if is_series:
            folder, *others = {PurePosixPath(entry.name).parent for entry in files}
            whole = folder.name and not others and in_folder[folder] == len(files)
            first = replace(first, name=str(folder) if whole else first.name, series=found[number])
        joined.append(first)
    return joined
