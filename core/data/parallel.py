"""Ordered work in threads, with a bounded look-ahead so that memory stays flat."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

from joblib import cpu_count

from core.interruption import check_interruption

Progress = Callable[[int, int], object]  # called with (done, total)


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`. Decoders and model runtimes release the interpreter's lock, so threads do."""
    workers = min(cpu_count(), 16)
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            check_interruption()
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
