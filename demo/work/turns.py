"""Jobs take turns, so that however many there are, clicks are answered and new jobs start."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SLICE_SECONDS = 0.2
_LEASE_SECONDS = 0.8  # after which a job that is stuck in one step no longer holds up the rest


class Turns:
    """The job that has had the least time goes next."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[object, float] = {}
        self._holder: object = None
        self._lease_ends = 0.0

    @contextmanager
    def taken(self, job: object, seconds_had: float) -> Iterator[None]:
        with self._changed:
            self._waiting[job] = seconds_had
            while (wait := self._wait_for(job)) > 0:
                self._changed.wait(wait)
            del self._waiting[job]
            self._holder, self._lease_ends = job, time.monotonic() + _LEASE_SECONDS
        try:
            yield
        finally:
            with self._changed:
                if self._holder is job:
                    self._lease_ends = 0
                self._changed.notify_all()

    def _wait_for(self, job: object) -> float:
        left = self._lease_ends - time.monotonic()
        is_next = min(self._waiting, key=self._waiting.__getitem__) is job
        return left if is_next else max(left, SLICE_SECONDS)
