"""Encode once: descriptors are kept in memory under a bound, and in a project if there is one."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from cachetools import LRUCache

_MEMORY_BYTES = 128 * 2**20

_claimed = set[str]()
_claims = threading.Condition()


class DescriptorStore(Protocol):
    def get_descriptor(self, key: str) -> np.ndarray | None: ...

    def put_descriptors(self, descriptors: dict[str, np.ndarray]) -> None: ...


class MemoryStore:
    """Drops the least recently used. Safe to share between threads."""

    def __init__(self, most_bytes: int = _MEMORY_BYTES) -> None:
        self._kept: LRUCache[str, np.ndarray] = LRUCache(most_bytes, lambda row: row.nbytes)
        self._lock = threading.Lock()

    def get_descriptor(self, key: str) -> np.ndarray | None:
        with self._lock:
            return self._kept.get(key)

    def put_descriptors(self, descriptors: dict[str, np.ndarray]) -> None:
        with self._lock:
            self._kept.update(descriptors)

    def __deepcopy__(self, memo: object) -> MemoryStore:
        """A copy of a classifier shares its encodings."""
        return self


SHARED_STORE = MemoryStore()  # so that classifiers, and their clones, encode an image once


@contextmanager
def claiming(keys: Collection[str]) -> Iterator[None]:
    """Waits while another thread makes any of them, as when a class loads one set together."""
    with _claims:
        _claims.wait_for(lambda: _claimed.isdisjoint(keys))
        _claimed.update(keys)
    try:
        yield
    finally:
        with _claims:
            _claimed.difference_update(keys)
            _claims.notify_all()
