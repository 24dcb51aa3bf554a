"""Things that share a class or a name: keeping the first few, and numbering the rest."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count


def first_of_each[Item](
    items: Iterable[Item], key: Callable[[Item], Hashable], most: int
) -> list[Item]:
    seen, kept = Counter[Hashable](), []
    for item in items:
        seen[own := key(item)] += 1
        if seen[own] <= most:
            kept.append(item)
    return kept


def numbered(stem: str, ending: str = "") -> Iterator[str]:
    """The name itself, and then "a (2)", "a (3)" and so on."""
    yield stem + ending
    yield from (f"{stem} ({number}){ending}" for number in count(2))


class DistinctNames:
    """Never gives one name twice. Files' names need `ignore_case`."""

    def __init__(self, ignore_case: bool = False) -> None:
        self._key: Callable[[str], str] = str.casefold if ignore_case else str
        self._taken: set[str] = set()
        self._untried: dict[tuple[str, str], Iterator[str]] = {}

    def __call__(self, stem: str, ending: str = "") -> str:
        untried = self._untried.setdefault((stem, ending), numbered(stem, ending))
        name = next(name for name in untried if self._key(name) not in self._taken)
        self._taken.add(self._key(name))
        return name
