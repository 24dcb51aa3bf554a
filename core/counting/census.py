"""How many images of a batch are of each class: in all, per case and per folder."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arguments import check_count
from core.assess.intervals import Interval
from core.counting.recalibration import Evidence, plausible_labels
from core.counting.sampling import checks_lacking, sample_to_check, unsampled
from core.data.names import folder_of, reading_order
from core.prediction import Prediction

_UNTAUGHT, _UNTAUGHT_IF_LOST = 0.02, 0.5  # beside 1 for the classes that were taught


@dataclass(frozen=True)
class Item:
    """One image to count. It has an answer, a person's label, or both."""

    prediction: Prediction | None
    label: Hashable = None
    sampled: bool = False  # its label was given blind, to an image that Fewsight picked
    case: Hashable = None
    folder: str = ""
    delivery: Hashable = None
    field: Hashable = None  # that it is an object in


@dataclass(frozen=True)
class Share:
    count: int  # of final answers: a person's label, or else a confident one
    estimate: float  # from 0 to 1, allowing for mistakes and for the doubtful images
    interval: Interval  # 95%
    checked: bool


@dataclass(frozen=True)
class Tally:
    """The shares' counts, `unsure` and `unfamiliar` add up to `size`."""

    images: list[int]
    shares: dict[Hashable, Share]
    unsure: int
    unfamiliar: int
    labelled: int  # by a person
    checked: bool

    @property
    def size(self) -> int:
        return len(self.images)


class Census:
    """Nothing is worked out until it is asked for. The images' order changes no figure."""

    def __init__(
        self,
        items: Sequence[Item],
        classes: Iterable[Hashable],
        fields: Mapping[str, Hashable] | None = None,
    ) -> None:
        self.items, self._taught, self.fields = items, tuple(classes), fields or {}
        given = {item.label for item in items} - {None, *self._taught}
        self.classes = (*self._taught, *sorted(given, key=str))

    @cached_property
    def total(self) -> Tally:
        return self._tally(list(range(len(self.items))))

    @cached_property
    def by_case(self) -> dict[Hashable, Tally]:
        """Empty if no image has a case. Otherwise those that have none come last, under None."""
        cases = [item.case for item in self.items]
        return (
            self._tallies(cases, self.fields.values())
            if {*cases, *self.fields.values()} - {None}
            else {}
        )

    @cached_property
    def by_folder(self) -> dict[Hashable, Tally]:
        return self._tallies([item.folder for item in self.items], map(folder_of, self.fields))

    @cached_property
    def by_field(self) -> dict[Hashable, Tally]:
        return (
            self._tallies([item.field for item in self.items], self.fields) if self.fields else {}
        )

    @cached_property
    def sample(self) -> list[int]:
        """The images whose labels say how good the other answers are. Copies count once."""
        sampled = ((i, a) for i, a in self._modelled.items() if self.items[i].sampled)
        return list({tuple(a.probabilities.values()): index for index, a in sampled}.values())

    @cached_property
    def checks_lacking(self) -> int:
        return max(self._too_few, len(self._unsampled))

    @property
    def has_one_kind(self) -> bool:
        """Of object, so that whatever was found is of it."""
        return bool(self.fields) and len(self.classes) == 1

    @property
    def unlabelled(self) -> int:
        return len(self._open)

    def to_check(self, count: int) -> list[int]:
        check_count(count, "check")
        waiting, done = self._deliveries(self._open), self._deliveries(self.sample)
        rows = sample_to_check(self._plausible[0][self._open], waiting, done, count)
        return [self._open[row] for row in rows]

    @cached_property
    def _too_few(self) -> int:
        return checks_lacking(self._deliveries(self._open), self._deliveries(self.sample))

    @cached_property
    def _unsampled(self) -> set[Hashable]:
        return unsampled(self._deliveries(self._open), self._deliveries(self.sample))

    @cached_property
    def _known(self) -> dict[int, int]:
        """By image, the column of a person's label, or of the example that it is a copy of."""
        columns, known = {label: column for column, label in enumerate(self.classes)}, {}
        for index, item in enumerate(self.items):
            if item.label is not None:
                known[index] = columns[item.label]
            elif self.has_one_kind:
                known[index] = 0
            elif (answer := item.prediction) and answer.is_example and answer.neighbours:
                known[index] = columns[answer.neighbours[0].label]
        return known

    @cached_property
    def _modelled(self) -> dict[int, Prediction]:
        """The answers of the images that did not teach, in an order of their own."""
        answers = {
            index: answer
            for index, item in enumerate(self.items)
            if (answer := item.prediction) and answer.probabilities
            if index not in self._known or (item.sampled and not answer.is_example)
        }
        return dict(sorted(answers.items(), key=lambda pair: [*pair[1].probabilities.values()]))

    @cached_property
    def _open(self) -> list[int]:
        return [index for index in self._modelled if index not in self._known]

    @cached_property
    def _plausible(self) -> tuple[np.ndarray, np.ndarray]:
        """As `plausible_labels` gives them, for every image."""
        width = max(2, len(self.classes))  # beside one class there is always the rest
        means, draws = np.zeros((len(self.items), width)), np.zeros((len(self.items), 1), np.int16)
        if self._open:
            modelled, checked = list(self._modelled), set(self.sample)
            sample = {row: self._known[i] for row, i in enumerate(modelled) if i in checked}
            found = plausible_labels(self._evidence(width), sample)
            draws = draws.repeat(found[1].shape[1], 1)
            means[modelled], draws[modelled] = found
        for index, column in self._known.items():
            means[index], draws[index] = np.arange(width) == column, column
        return means, draws

    def _evidence(self, width: int) -> Evidence:
        answers, items = self._modelled.values(), [self.items[i] for i in self._modelled]
        shares = np.array([[a.probabilities[label] for label in self._taught] for a in answers])
        lost = np.array([answer.out_of_depth for answer in answers]) & (len(self._taught) > 1)
        if extra := width - len(self._taught):
            untaught = np.where(lost, _UNTAUGHT_IF_LOST, _UNTAUGHT)
            rest = untaught if len(self._taught) > 1 else 1 - shares[:, 0]
            shares = np.column_stack([shares, *[rest / extra] * extra])
        keys = zip(*((item.case, item.folder, item.field) for item in items), strict=True)
        groupings = dict.fromkeys(map(_numbered, keys))
        return Evidence(shares / shares.sum(1, keepdims=True), lost, list(map(np.array, groupings)))

    def _deliveries(self, indices: list[int]) -> list[Hashable]:
        return [self.items[index].delivery for index in indices]

    def _tallies(
        self, keys: Sequence[Hashable], even_empty: Iterable[Hashable] = ()
    ) -> dict[Hashable, Tally]:
        members = defaultdict[Hashable, list[int]](list, {key: [] for key in even_empty})
        for index, key in enumerate(keys):
            members[key].append(index)
        ordered = sorted(members, key=lambda key: (key is None, reading_order(str(key))))
        return {key: self._tally(members[key]) for key in ordered}

    def _tally(self, indices: list[int]) -> Tally:
        (means, draws), size = self._plausible, max(1, len(indices))
        width, count = means.shape[1], draws.shape[1]
        cells = (draws[indices] + width * np.arange(count)).ravel()
        drawn = np.sort(np.bincount(cells, minlength=count * width).reshape(count, width), 0)
        expected = means[indices].sum(0)
        settled = [self._known[index] for index in indices if index in self._known]
        fewest = np.bincount(np.array(settled, int), minlength=width)
        middle = drawn[[count // 40, -1 - count // 40]]
        bounds = _with_room(middle, expected, fewest, fewest + len(indices) - len(settled))
        (lows, highs), estimates = (bounds / size).tolist(), (expected / size).tolist()
        items = [self.items[index] for index in indices]
        labels = Counter(item.label for item in items if item.label is not None)
        answers = [item.prediction for item in items if item.label is None and item.prediction]
        kinds = Counter(answer.settled().kind for answer in answers)
        counts = labels + Counter(a.label for a in answers if not (a.unsure or a.unfamiliar))
        doubted = self._deliveries([index for index in indices if index not in self._known])
        checked = not doubted or not (self._too_few or self._unsampled.intersection(doubted))
        shares = {
            label: Share(counts[label], share, (min(low, share), max(high, share)), checked)
            for label, share, low, high in zip(self.classes, estimates, lows, highs, strict=False)
        }
        doubts = kinds["unsure"], kinds["unfamiliar"]
        return Tally(indices, shares, *doubts, labels.total(), checked)


def _with_room(
    bounds: np.ndarray, expected: np.ndarray, fewest: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """(2, classes) counts that admit one image more and one fewer, as far as the labels allow.

    Counts are whole numbers, so 95% of the draws can agree on one, which would read as certainty.
    """
    likeliest = expected.round()
    low, high = np.minimum(bounds[0], likeliest - 1), np.maximum(bounds[1], likeliest + 1)
    return np.stack([low, high]).clip(fewest, most)


def _numbered(keys: Sequence[Hashable]) -> tuple[int, ...]:
    numbers: dict[Hashable, int] = {}
    own = (object() if key is None else key for key in keys)  # each alone, if it has no group
    return tuple(numbers.setdefault(key, len(numbers)) for key in own)
