"""Long work is a generator of steps, so that it can be watched, paused and abandoned."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Step:
    stage: str
    done: int = 0
    total: int = 0


def finish[Result](steps: Generator[Step, Any, Result]) -> Result:
    """Runs the work to its end, unwatched."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value
