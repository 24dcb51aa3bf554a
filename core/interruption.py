"""Stopping long work from another thread, also in the middle of one slow file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_unwanted: ContextVar[Callable[[], bool]] = ContextVar("unwanted", default=lambda: False)


class Interrupted(BaseException):
    """Not an Exception, so that no reader takes it for a damaged file."""


@contextmanager
def interruptible(unwanted: Callable[[], bool]) -> Iterator[None]:
    """Work inside this, and in the threads that it starts, ends once `unwanted` says so."""
    token = _unwanted.set(unwanted)
    try:
        yield
    finally:
        _unwanted.reset(token)


def check_interruption() -> None:
    if _unwanted.get()():
        raise Interrupted
