"""One budget of memory for decoding, shared by every thread."""

import ctypes
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from core.data.limits import MAX_DECODING_BYTES, check_limit
from core.interruption import check_interruption

_POLL_SECONDS = 0.1
_LARGE_BYTES = 10**8
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


class MemoryBudget:
    """First come, first served, so that a stream of small files can't starve a large one."""

    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._changed = threading.Condition()
        self._queue: deque[int] = deque()
        self._holders: list[int] = []

    @contextmanager
    def reserve(self, amount: int) -> Iterator[None]:
        check_limit(-(-amount // 10**6), self._total // 10**6, "MB of memory to read it")
        thread = threading.get_ident()
        with self._changed:
            if thread not in self._holders:  # or it could wait for itself
                self._wait_for(amount, thread)
            self._free -= amount
            self._holders.append(thread)
        try:
            if amount > _LARGE_BYTES and _TRIM:
                _TRIM(0)  # glibc keeps what each thread has freed, beyond the reach of the budget
            yield
        finally:
            with self._changed:
                self._free += amount
                self._holders.remove(thread)
                self._changed.notify_all()

    def _wait_for(self, amount: int, thread: int) -> None:
        self._queue.append(thread)
        try:
            while self._queue[0] != thread or amount > self._free:
                check_interruption()
                self._changed.wait(_POLL_SECONDS)
        finally:
            self._queue.remove(thread)
            self._changed.notify_all()


DECODING_BUDGET = MemoryBudget(MAX_DECODING_BYTES)
