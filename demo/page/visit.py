"""One load of the page: its project, and what it is looking at."""

import itertools
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from core.errors import FewsightError, StorageError
from demo.page.studies import Studies
from demo.page.view import View
from demo.work.open_project import OpenProject
from demo.work.transfers import Transfers
from demo.work.workspace import GoneError, Workspace

_numbers = itertools.count(time.time_ns() // 10**6)  # never the same twice, also across restarts


class Place(BaseModel):
    """What a browser tab remembers across reloads and restarts."""

    tab: str = Field(max_length=64)
    project: str = ""
    view: dict[str, Any] = {}


class Visit:
    opened: OpenProject

    def __init__(
        self, workspace: Workspace, transfers: Transfers, user: str | None, place: Place
    ) -> None:
        self.workspace, self.transfers, self.user, self.tab = workspace, transfers, user, place.tab
        self.options, self.view, self.problem = workspace.options, View(), ""
        self.lock = threading.RLock()
        self.watchers: set[Callable[[], object]] = set()
        self.turn = self._version = next(_numbers)  # `turn` changes with each message
        self.last_message = 0  # as the page numbered it
        self.busy, self.drawing_seconds = False, 0.0  # as of the last drawing
        with suppress(ValidationError):
            self.view = View.model_validate(place.view)
        view = self.view
        if self._resume(place.project or workspace.bookmarked(), was_shown=bool(place.project)):
            self.view = view
        workspace.touch()

    @property
    def version(self) -> str:
        return f"{self._version} {self.opened.version}"

    @property
    def gone_words(self) -> str:
        if self.options.public_demo:
            return "Your visit to this demo has expired, and its work was erased."
        return "The project that was open here has been deleted."

    def changed(self) -> None:
        self._version = next(_numbers)
        for wake in list(self.watchers):
            wake()

    def answered(self) -> None:
        self.turn = next(_numbers)
        self.changed()

    def switch_to(self, opened: OpenProject) -> None:
        self.opened, self.view = opened, View(tab=self.view.tab)
        self.studies = Studies(self.changed)
        self.stepping: list[str] = []  # the viewer's list, as it was when the viewer opened
        self.stroke_in_hand = 0
        self.workspace.remember(opened.id)
        opened.changed()

    def look_for_changes(self) -> None:
        """Those that another tab or process has made, the project's deletion included."""
        with self.lock:
            if self.opened.closed or not self.opened.project.folder.exists():
                self._resume(self.opened.id, was_shown=True)
                return self.changed()
        with suppress(StorageError):
            if self.opened.project.refresh():
                self.opened.changed()

    def _resume(self, project_id: str, was_shown: bool) -> bool:
        """Failing that, it starts afresh and says why; other projects stay within reach."""
        try:
            self.switch_to(self.workspace.open(project_id))
            return True
        except GoneError:
            self.problem = self.gone_words if was_shown else ""
        except FewsightError as error:
            self.problem = str(error)
        try:
            self.switch_to(self.workspace.create())
        except StorageError:  # as on a full disk
            if not (earlier := [p for p in self.workspace.projects() if p.images is not None]):
                raise
            self.switch_to(self.workspace.open(earlier[0].id))
        return False
