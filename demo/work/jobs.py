"""A job: long work in a thread of its own, which reports its progress and can be stopped."""

import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from pydantic import ValidationError

from core.errors import FewsightError
from core.interruption import Interrupted, interruptible
from core.progress import Step
from demo.work.turns import SLICE_SECONDS, Turns

type Steps[Result] = Generator[Step, None, Result]

IDLE = Step("Waiting for the results")  # yielded by work that has to wait for another job

_turns = Turns()


class Job:
    """Stop pauses a `resumable` job, and ends any other."""

    def __init__(
        self,
        title: str,
        work: Callable[[Job], Steps[None]],
        changed: Callable[[], None],
        resumable: bool = False,
    ) -> None:
        self.id, self.step, self.resumable = str(time.time_ns()), Step(title), resumable
        self.paused = self.cancelled = self.ended = False
        self.failure: str | None = None
        self.question: Any = None  # what it is waiting for a person to settle
        self.asked: Any = None  # the same, until the person has no more to change
        self._work, self._changed, self._answer = work, changed, None
        self._state = threading.Condition()

    @property
    def running(self) -> bool:
        return not (self.ended or self.cancelled or self.paused or self.question)

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        if self.running:
            self._set(**{"paused" if self.resumable else "cancelled": True})

    def resume(self) -> None:
        self._set(paused=False)

    def cancel(self) -> None:
        self._set(cancelled=True)

    def ask(self, question: Any) -> Steps[Any]:
        """For the work to yield from. It gives what is passed to `answer`: None for "go on"."""
        self.question = self.asked = question
        self._changed()
        yield self.step
        return self._answer

    def answer(self, answer: Any) -> None:
        if self.question:
            self._set(_answer=answer, question=None, asked=None if answer is None else self.asked)

    def _set(self, **state: Any) -> None:
        with self._state:
            vars(self).update(state)
            self._state.notify()

    def _run(self) -> None:
        seconds = 0.0
        try:
            unwanted = interruptible(lambda: self.paused or self.cancelled)
            with unwanted, closing(self._work(self)) as steps:
                while self._may_go_on():
                    with _turns.taken(self, seconds):
                        start, step = time.monotonic(), None
                        while self.running and step is not IDLE:
                            step = next(steps)
                            if not (self.paused and step is IDLE):  # it says where it was stopped
                                self.step = step
                            if time.monotonic() - start > SLICE_SECONDS:
                                break
                        seconds += time.monotonic() - start
                    if step is IDLE:
                        time.sleep(0.05)
        except StopIteration, Interrupted:
            pass
        except Exception as error:
            self.failure = None if self.cancelled else explained(error)
        finally:
            self.ended = True
            self._changed()

    def _may_go_on(self) -> bool:
        with self._state:
            self._state.wait_for(lambda: self.running or self.cancelled)
        return not self.cancelled


def through_pauses[Result](work: Callable[[], Steps[Result]]) -> Steps[Result]:
    """Calls the work again whenever a pause has cut it short in the middle of a step."""
    while True:
        try:
            return (yield from work())
        except Interrupted:
            yield IDLE


def explained(error: Exception) -> str:
    """What to tell the visitor."""
    if isinstance(error, FewsightError):
        return str(error)
    if isinstance(error, ValidationError):
        return "That value can't be used."
    if isinstance(error, OSError):
        return f"A file can't be read or written: {error.strerror}. Your saved work is safe."
    logging.getLogger("fewsight").error("Unexpected failure", exc_info=error)
    return "Something went wrong. Your work is saved; the terminal has the details."
