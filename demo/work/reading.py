"""What a collection was read as, in the form that the page shows before teaching from it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.collections.collection import Choices, Collection, Question
from core.data.entry import Entry
from core.data.names import reading_order
from core.data.parallel import in_threads
from core.data.sample import shrink
from core.errors import UnreadableError
from core.identity.cases import join

_PICTURED_CLASSES, _PICTURES, _SIDE = 24, 3, 96


@dataclass(frozen=True)
class ReadClass:
    name: str
    images: int
    tests: int
    cases: int | None  # None if no image has an id
    pictures: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Reading:
    title: str
    classes: tuple[ReadClass, ...] = ()
    pictures: tuple[np.ndarray, ...] = ()  # where there are no classes
    names: tuple[str, ...] = ()  # of a few files, to show that they are spelt rightly
    notes: tuple[str, ...] = ()
    skipped: tuple[UnreadableError, ...] = ()
    questions: tuple[Question, ...] = ()
    choices: Choices | None = None
    problem: str = ""  # with the latest choice
    images: int = 0


def thumbnails() -> Callable[[Entry], np.ndarray | None]:
    """Remembers them, since each choice shows many of the same files again."""

    @lru_cache(512)
    def thumbnail(entry: Entry) -> np.ndarray | None:
        try:
            frames = entry.read().frames
        except UnreadableError:
            return None
        return shrink(frames[len(frames) // 2], _SIDE)

    return thumbnail


def read_classes(
    collection: Collection,
    thumbnail: Callable[[Entry], np.ndarray | None],
    case_ids: Mapping[str, frozenset[str]],
) -> tuple[ReadClass, ...]:
    """`case_ids` has those of each entry, by name."""
    members: dict[str, list[Entry]] = defaultdict(list)
    for entry in collection.entries:
        if entry.label:
            members[entry.label].append(entry)
    names = sorted(members, key=reading_order)
    shown = [entry for name in names[:_PICTURED_CLASSES] for entry in _spread(members[name])]
    pictures = dict(zip(shown, in_threads(thumbnail, shown), strict=True))
    leaders = dict(zip(case_ids, join(list(case_ids.values())), strict=True))
    return tuple(
        ReadClass(
            name,
            len(own := members[name]),
            sum(entry.name in collection.test_names for entry in own),
            len({leaders[e.name] for e in own}) if any(case_ids[e.name] for e in own) else None,
            tuple(found for entry in _spread(own) if (found := pictures.get(entry)) is not None),
        )
        for name in names
    )


def _spread(entries: Sequence[Entry]) -> Sequence[Entry]:
    return entries[:: max(1, len(entries) // _PICTURES)][:_PICTURES]
