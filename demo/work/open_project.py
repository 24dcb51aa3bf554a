"""A project while it is open: its results, its jobs, and what they have to tell its visitors."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from core.errors import InputError, UnreadableError
from core.progress import Step
from core.projects.contents import Contents
from core.projects.fit import Fit
from core.projects.results import ProjectResults
from core.projects.rows import Result
from core.projects.store import Project
from demo.options import ServerOptions
from demo.work.engine import import_engine
from demo.work.jobs import IDLE, Job, Steps
from demo.work.reading import Reading


@dataclass(frozen=True)
class Notice:
    text: str
    is_problem: bool = False
    skipped: tuple[UnreadableError, ...] = ()
    time: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Delivery:
    """What a job leaves for the browser tab that started it, even if that has been reloaded."""

    tab: str
    kind: Literal["download", "project", "mark"]
    value: str
    kept_open: object = None  # a project that is handed over, with what it has to tell


class OpenProject:
    """Every tab that shows the project shares this, and only watches it."""

    def __init__(self, project: Project, options: ServerOptions) -> None:
        self.project, self.id, self._device = project, project.folder.name, options.device
        self.results = ProjectResults(
            project, options.models, device=options.device, words=options.words
        )
        self.results.changed = self.changed
        self.notices: list[Notice] = []
        self.deliveries: list[Delivery] = []
        self.readings: dict[str, Reading] = {}  # of the latest examples and tests, by role
        self.paused = self.closed = False
        self.failure: str | None = None  # why the results can't be brought up to date
        self.meaningless: list[str] = []  # class names, to a head that reads them
        self.version = 0
        self.watchers: set[Callable[[], object]] = set()
        self._jobs: list[Job] = []
        self._catching_up: tuple[Job, Contents, frozenset[str]] | None = None
        self._caught_up: tuple[Contents, frozenset[str]] | None = None
        self._lock = threading.RLock()

    @property
    def jobs(self) -> list[Job]:
        return [job for job in self._jobs if not job.cancelled]

    @property
    def up_to_date(self) -> bool:
        contents = self.project.contents
        return not contents.can_classify or self._caught_up == self._state()

    @property
    def busy(self) -> bool:
        with self._lock:
            working = any(job.running or job.ended for job in self.jobs)
            return working or not (self.paused or self.up_to_date)

    def start(self, title: str, work: Callable[[Job], Steps[None]], resumable: bool = False) -> Job:
        with self._lock:
            self._jobs = [*self._jobs, job := Job(title, work, self.changed, resumable)]
            job.start()
        return job

    def changed(self) -> None:
        """Call it after anything that the results or the page may depend on."""
        with self._lock:
            for job in [job for job in self._jobs if job.ended]:
                self._jobs = [other for other in self._jobs if other is not job]
                self._take_outcome(job)
            self._keep_up()
            self.version += 1
        for wake in list(self.watchers):
            wake()

    def edited(self) -> None:
        """An edit asks for results, also after Stop."""
        self.paused = False
        self.changed()

    def stop(self) -> None:
        with self._lock:
            self.paused = not self.up_to_date
            for job in self.jobs:
                job.stop()

    def carry_on(self) -> None:
        with self._lock:
            self.paused = False
            if self.failure:
                self.failure = self._caught_up = None
            for job in self.jobs:
                job.resume()

    def job(self, job_id: str) -> Job | None:
        return next((job for job in self.jobs if job.id == job_id), None)

    def tell(self, text: str, is_problem: bool = False, *skipped: UnreadableError) -> None:
        with self._lock:
            others = [notice for notice in self.notices if notice.text != text or notice.skipped]
            self.notices = [*others[-4:], Notice(text, is_problem, skipped)]

    def finished_results(self) -> Steps[tuple[Contents, Fit, list[Result]]]:
        """For an export, which must not hold half of them."""
        self.edited()
        while True:
            with self._lock:
                contents, ready = self.project.contents, self.up_to_date
                importing = any(job.running and job.resumable for job in self.jobs)
            fit, rows = self.results.current(contents), self.results.rows(contents) if ready else []
            if ready and not importing and contents is self.project.contents:
                if fit and not self.failure:
                    return contents, fit, [row for row in rows if row.outcome]
                raise InputError(self.failure or "Add some examples first.")
            yield IDLE

    def close(self) -> None:
        with self._lock:
            self.closed = True
            for job in self.jobs:
                job.cancel()
        self.project.close()
        self.changed()

    def _state(self) -> tuple[Contents, frozenset[str]]:
        return self.project.contents, self.project.pictures.damaged

    def _take_outcome(self, job: Job) -> None:
        if self._catching_up and self._catching_up[0] is job:
            if not job.cancelled:
                self._caught_up, self.failure = self._catching_up[1:], job.failure
            self._catching_up = None
            while self.results.notices:
                self.tell(self.results.notices.pop())
        elif job.failure:
            self.tell(job.failure, True)

    def _keep_up(self) -> None:
        """One job at a time follows the edits; but one that is loading another model is left."""
        state = contents, _ = self._state()
        if not contents.can_classify:
            self.failure = None
        if self._catching_up:
            job, earlier, _ = self._catching_up
            if earlier is not contents and _bases(earlier) != _bases(contents):
                job.cancel()
            if earlier.settings.model == contents.settings.model:
                return
            self._catching_up = None
        if not (self.closed or self.paused or self.up_to_date):
            self.failure = None
            self._catching_up = self.start("Starting", self._catch_up), *state

    def _catch_up(self, job: Job) -> Steps[None]:
        import_engine(self._device)
        yield Step("Learning the examples")
        yield from self.results.catch_up()
        if (fit := self.results.last_fit) and fit.examples:
            head = fit.classifier.learner(fit.classifier.fitted.parts).head
            self.meaningless = head.meaningless(fit.classifier.examples.support.names)


def _bases(contents: Contents) -> tuple[object, ...]:
    return contents.basis, contents.finding_basis
