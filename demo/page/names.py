"""Shortening class names so that those with a shared start can still be told apart."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

_SHORT = 12  # a name or a shared start of this length always fits


@lru_cache(16)
def telling_starts(names: tuple[str, ...]) -> dict[str, int]:
    """Where each name's telling part begins: the word in which it leaves its closest rival."""
    ordered, starts = sorted(names), {}
    for place, name in enumerate(ordered):
        rivals = [*ordered[max(0, place - 1) : place], *ordered[place + 1 : place + 2]]
        shared = max((_shared(name, rival) for rival in rivals), default=0)
        shared = min(shared, len(name) - 1)
        word = max(name.rfind(gap, 0, shared) for gap in " _-/") + 1
        start = word if shared - word < _SHORT // 2 else shared - 3
        starts[name] = start if len(name) > _SHORT and start > 3 else 0
    return starts


def _shared(first: str, second: str) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def shortened(names: Sequence[str], most: int) -> list[str]:
    """As plain text, for where a style sheet can't do it."""
    starts, short = telling_starts(tuple(names)), []
    for name in names:
        if len(name) > most and starts[name] > most // 3:
            head = max(most // 4, most - 1 - len(name) + starts[name])
            name = f"{name[:head]}…{name[starts[name] :]}"
        short.append(name if len(name) <= most else name[: most - 1] + "…")
    return short
