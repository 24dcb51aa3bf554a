"""A batch's answers, and what the batch as a whole says about them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import PurePosixPath

import numpy as np

from core.answering import Judged
from core.counting.census import Census, Item, Share, Tally
from core.data.names import folder_of, name_key
from core.fitted import Fitted
from core.identity.cases import join
from core.identity.copies import find_copies
from core.prediction import Prediction, Reason
from core.surveying.places import sketched
from core.surveying.rare import RareCalls, rare_calls
from core.surveying.source import Reference
from core.surveying.suggestions import suggested
from core.surveying.untaught import FEWEST_IN_BATCH, Untaught, alike, find_untaught

_FEWEST = 5  # images, to be compared with the examples
_MOST_SUGGESTED = 24
_SURE_ON_A_NEW_SOURCE = 0.9  # its few examples can't calibrate the confidence


@dataclass(frozen=True)
class Member:
    """An image of a batch, and where it came from."""

    judged: Judged
    name: str = ""  # with its folders
    delivery: Hashable = None  # shared by the images that were added together
    case: Hashable = None  # what it is counted under
    checked: Hashable = None  # a person's label


@dataclass(frozen=True)
class Survey:
    """Images are given by their index in the batch."""

    predictions: list[Prediction]
    from_other_source: list[int]
    from_adapted_source: list[int]  # another, but one that some of the examples come from
    to_label: list[int]  # of the other source, to adapt to it
    odd_cases: list[list[int]]  # single cases that differ, which keep their answers
    untaught: list[list[int]]
    rare: dict[Hashable, RareCalls]
    census: Census = field(compare=False, repr=False)

    @property
    def other_source(self) -> bool:
        return bool(self.from_other_source)

    @property
    def total(self) -> Tally:
        return self.census.total

    @property
    def shares(self) -> dict[Hashable, Share]:
        return self.census.total.shares

    @property
    def by_group(self) -> dict[Hashable, Tally]:
        return self.census.by_case

    @property
    def by_folder(self) -> dict[Hashable, Tally]:
        return self.census.by_folder

    def to_check(self, count: int) -> list[int]:
        """The images whose checking narrows the intervals most."""
        return self.census.to_check(count)


def survey_of(fitted: Fitted, members: Sequence[Member]) -> Survey:
    answers = [member.judged.prediction for member in members]
    pictures, cases = _distinct(members) if len(members) >= _FEWEST else ([], np.empty(0))
    if len(pictures) < _FEWEST or len(fitted.classes) == 1:
        return Survey(answers, [], [], [], [], [], {}, _census(fitted, members, answers))
    batch = _Batch(fitted, [members[copies[0]] for copies in pictures], cases)
    odd = batch.odd_cases()
    untaught = batch.untaught(odd)
    other, adapted = batch.sources(untaught)
    groups = [kept for group in untaught.groups if (kept := [r for r in group if not other[r]])]

    def images(rows: Iterable[int]) -> list[int]:
        return [image for row in rows for image in pictures[row]]

    foreign, newly_known = (sorted(images(np.flatnonzero(mask))) for mask in (other, adapted))
    doubts: dict[Reason, list[int]] = {
        "other source": foreign,
        "untaught class": images(chain(*groups))
        + [i for i in images(np.flatnonzero(untaught.doubted)) if not answers[i].unsure],
        "new source": [i for i in newly_known if answers[i].confidence < _SURE_ON_A_NEW_SOURCE],
    }
    for reason, doubted in doubts.items():  # the first that applies stands
        for image in doubted:
            answers[image] = answers[image].doubted(reason)
    rare = _rare(fitted, answers, np.array(images(np.flatnonzero(~other)), int))
    for image in (image for calls in rare.values() for image in calls.images):
        answers[image] = replace(answers[image], rare=True)
    rows = np.flatnonzero(other if foreign else adapted)
    count = min(3 * len(fitted.classes), _MOST_SUGGESTED)
    doubt = None if foreign else 1 - batch.confidence[rows]
    to_label = rows[suggested(batch.places[rows], count, batch.reference.places, doubt)]
    return Survey(
        answers,
        foreign,
        newly_known,
        [pictures[row][0] for row in to_label],
        [images(own) for own in odd if (other | untaught.doubted)[own].mean() <= 0.5],
        list(map(images, groups)),
        rare,
        _census(fitted, members, answers),
    )


def _census(fitted: Fitted, members: Sequence[Member], answers: list[Prediction]) -> Census:
    items = [
        Item(answer, m.checked, m.checked is not None, m.case, folder_of(m.name), m.delivery)
        for m, answer in zip(members, answers, strict=True)
    ]
    return Census(items, fitted.classes)


def _distinct(members: Sequence[Member]) -> tuple[list[list[int]], np.ndarray]:
    """Each picture's copies, and its case. Those of an example say nothing of the rest."""
    judged, pictures = [member.judged for member in members], defaultdict(list)
    copies = find_copies(np.stack([one.signature for one in judged]))
    for row, first in enumerate(join([()] * len(judged), copies)):
        if not judged[row].prediction.is_example:
            pictures[first].append(row)
    cases = np.array(join([one.case_ids for one in judged], copies))
    return list(pictures.values()), cases[list(pictures)]


def reference_of(fitted: Fitted) -> Reference:
    places = sketched(fitted.neighbourhood.examples).astype(np.float32)
    return Reference(places, fitted.check.labels, fitted.check.cases)


class _Batch:
    def __init__(self, fitted: Fitted, members: list[Member], cases: np.ndarray) -> None:
        judged = [member.judged for member in members]
        self._members, self._class_names = members, {name_key(str(c)) for c in fitted.classes}
        answers = [one.prediction for one in judged]
        self.places = np.stack([one.place for one in judged])
        self.confidence = np.array([answer.confidence for answer in answers])
        self.unfamiliar = np.array([answer.unfamiliar for answer in answers])
        self.cases, self.reference = cases, reference_of(fitted)

    def odd_cases(self) -> list[np.ndarray]:
        cases = _gathered([[case] for case in self.cases.tolist()])
        return [own for own in cases if self._compare(own, len(cases)) == "other"]

    def untaught(self, odd_cases: list[np.ndarray]) -> Untaught:
        """An odd case that is most of the batch would be a group, and only gets a note."""
        counted = ~self.unfamiliar
        for own in odd_cases:
            counted[own] &= len(counted) - len(own) >= FEWEST_IN_BATCH - 1
        rows, doubted = np.flatnonzero(counted), np.zeros(len(counted), bool)
        found = find_untaught(
            self.places[rows], self.confidence[rows], self.cases[rows], self.reference.places
        )
        doubted[rows] = found.doubted
        groups = [rows[group].tolist() for group in found.groups]
        # One case may differ for being that patient, but not several in the same way.
        departures = np.array([self.reference.departure(self.places[own]) for own in odd_cases])
        for numbers in alike(departures) if len(odd_cases) > 1 else ():
            if len(numbers) > 1:
                shared = {row for number in numbers for row in odd_cases[number].tolist()}
                shared.update(*(group for group in groups if not shared.isdisjoint(group)))
                groups = [sorted(shared), *(group for group in groups if shared.isdisjoint(group))]
                doubted[list(shared)] = True
        return Untaught(doubted, sorted(groups, key=len, reverse=True))

    def sources(self, untaught: Untaught) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the images from another source, and from one that has been adapted to."""
        aside = self.unfamiliar.copy()
        for group in untaught.groups:
            aside[group] = True
        other, adapted = np.zeros((2, len(aside)), bool)
        parts = sorted(self._parts(), key=len)
        for part in parts:  # a folder is judged before what holds it, and then left out of that
            if len(part := part[~(other | adapted)[part]]) < _FEWEST:
                continue
            rest = part[~aside[part]]
            rest = rest if len(rest) >= max(_FEWEST, 0.4 * len(part)) else part
            if len(set(self.cases[rest].tolist())) > 1:
                likeness = self._compare(rest, len(parts))
                other[part], adapted[part] = likeness == "other", likeness == "adapted"
        return other, adapted

    def _compare(self, rows: np.ndarray, trials: int) -> str:
        return self.reference.compare(self.places[rows], self.cases[rows], trials)

    def _parts(self) -> list[np.ndarray]:
        """The batch, each delivery, and each folder that doesn't stand among class folders."""
        homes = [folder_of(member.name) for member in self._members]
        folders = {home: [PurePosixPath(home), *PurePosixPath(home).parents] for home in set(homes)}
        every = {folder for own in folders.values() for folder in own}
        of_classes = {f.parent for f in every if name_key(f.name) in self._class_names}
        kept = {
            h: [str(f) for f in own if f.parent not in of_classes] for h, own in folders.items()
        }
        deliveries = (("delivery", member.delivery) for member in self._members)
        return _gathered(
            [[None, d, *kept[home]] for d, home in zip(deliveries, homes, strict=True)]
        )


def _gathered(keys: Sequence[Sequence[Hashable]]) -> list[np.ndarray]:
    """The rows that have each key, once for each such set that is large enough to judge."""
    rows = defaultdict(list)
    for row, own in enumerate(keys):
        for key in own:
            rows[key].append(row)
    return [
        np.array(own) for own in dict.fromkeys(map(tuple, rows.values())) if len(own) >= _FEWEST
    ]


def _rare(fitted: Fitted, answers: list[Prediction], rows: np.ndarray) -> dict[Hashable, RareCalls]:
    rows = rows[[not answers[row].unfamiliar for row in rows]] if len(rows) else rows
    shares = np.array([list(answers[row].probabilities.values()) for row in rows])
    shares = shares.reshape(-1, len(fitted.classes))
    calls = np.where([answers[row].unsure for row in rows], -1, shares.argmax(1))
    return {
        fitted.classes[column]: RareCalls(rows[found.images].tolist(), found.likely_real)
        for column, found in rare_calls(shares, calls).items()
    }
