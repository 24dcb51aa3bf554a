"""What a tab shows that takes computing. A job works it out, and drawing only looks it up."""

import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from core.progress import Step
from demo.work.jobs import Job, Steps, explained


@dataclass(frozen=True)
class Study[Value]:
    name: str
    subject: object  # what it is about: the result for another subject is never shown
    details: object  # the rest that it depends on: an earlier result is shown, dimmed, meanwhile
    compute: Callable[[], Value | Steps[Value]] | None  # None while it must wait for the results
    finishes: bool = False  # once begun, even if its details change meanwhile

    @property
    def plan(self) -> tuple[object, ...]:
        """While this stays the same, work on it goes on."""
        return self.key[:2] if self.finishes else self.key

    @property
    def key(self) -> tuple[object, ...]:
        return self.name, self.subject, self.details


@dataclass(frozen=True)
class Finding[Value]:
    value: Value | None = None
    working: bool = False
    problem: str = ""
    stopped: bool = False


class Studies:
    """Keeps the latest finding of each name, and works on those that are wanted and missing."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.stopped = False
        self._changed, self._lock = changed, threading.Lock()
        self._found: dict[str, tuple[Study[Any], Finding[Any]]] = {}
        self._memos: dict[str, tuple[object, Any]] = {}
        self._work: tuple[Job, list[tuple[object, ...]]] | None = None

    @property
    def job(self) -> Job | None:
        return self._work[0] if self._work and self._work[0].running else None

    def want(self, studies: Sequence[Study[Any]]) -> bool:
        """True while some are missing. Work on anything else is given up."""
        with self._lock:
            missing = [] if self.stopped else [s for s in studies if s.compute and not self._has(s)]
            keys = [study.plan for study in missing]
            if self._work and not self._work[0].ended:
                job, planned = self._work
                if not keys or any(key not in planned for key in keys):
                    job.cancel()  # its end brings us here again, so that jobs never pile up
            elif missing:
                job = Job("Working", lambda _: self._compute(missing), self._changed)
                self._work = job, keys
                job.start()
            return bool(missing)

    def finding[Value](self, study: Study[Value]) -> Finding[Value]:
        known, finding = self._found.get(study.name, (None, Finding()))
        if known and known.key == study.key:
            return finding
        same_subject = known and known.subject == study.subject
        value = finding.value if same_subject and not self.stopped else None
        return Finding(value, working=not self.stopped, stopped=self.stopped)

    def memo[Value](self, name: str, key: object, compute: Callable[[], Value]) -> Value:
        """For a study's slow part, which outlasts a change of detail such as opacity."""
        if (kept := self._memos.get(name)) is None or kept[0] != key:
            kept = self._memos[name] = key, compute()
        return kept[1]

    def memo_of_steps[Value](
        self, name: str, key: object, compute: Callable[[], Steps[Value]]
    ) -> Steps[Value]:
        if (kept := self._memos.get(name)) is None or kept[0] != key:
            kept = self._memos[name] = key, (yield from compute())
        return kept[1]

    def _has(self, study: Study[Any]) -> bool:
        return study.name in self._found and self._found[study.name][0].key == study.key

    def _compute(self, studies: list[Study[Any]]) -> Steps[None]:
        for study in studies:
            yield Step("Working")
            try:
                value = study.compute() if study.compute else None
                finding = Finding((yield from value) if isinstance(value, Generator) else value)
            except Exception as error:
                finding = Finding(problem=explained(error))
            self._found[study.name] = study, finding
            self._changed()
