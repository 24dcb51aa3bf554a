"""One message from the page: do what it asks, and say what went wrong."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, validate_call

from core.errors import InputError
from core.projects.records import Role
from demo.page.actions import boxing, editing, looking, working
from demo.page.visit import Visit
from demo.work.intake import Intake
from demo.work.jobs import Job, Steps, explained
from demo.work.workspace import GoneError

_NOTICE_SECONDS = 4  # a notice outlasts a click that was on its way before it could be read
_checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
_ACTIONS: dict[str, tuple[Callable[..., None], bool]] = {
    action.__name__: (_checked(action), module in (editing, boxing))
    for module in (looking, editing, boxing, working)
    for action in module.ACTIONS
}


class Target(BaseModel):
    action: Literal["upload"]
    role: Role
    class_id: str | None = None


def act(visit: Visit, message: dict[str, Any], project_id: str = "", number: int = 0) -> None:
    """`project_id` is of the project that the page showed when the message was sent."""
    with _answering(visit):
        visit.last_message = number
        _return_to(visit, project_id)
        if (name := str(message.pop("action", ""))) not in _ACTIONS:
            raise InputError("This page is older than the server. Please reload it.")
        action, edits_project = _ACTIONS[name]
        action(visit, **message)
        if edits_project:
            visit.opened.edited()


def upload(
    visit: Visit,
    files: Sequence[tuple[str, Path | None]],
    scratch: TemporaryDirectory[str],
    target: dict[str, Any],
    project_id: str,
) -> None:
    """The job removes `scratch`."""
    with _answering(visit):
        _return_to(visit, project_id)
        opened, meant = visit.opened, Target.model_validate(target)

        def work(job: Job) -> Steps[None]:
            with scratch as folder:
                intake = Intake(visit.workspace, opened, visit.tab, Path(folder), job)
                yield from intake.take(files, meant.role, meant.class_id)

        opened.start("Reading files", work, resumable=True)


def _return_to(visit: Visit, project_id: str) -> None:
    """A message acts on the project that was on screen, or on none."""
    visit.look_for_changes()
    if project_id not in ("", visit.opened.id):
        try:
            visit.switch_to(visit.workspace.open(project_id))
        except GoneError as error:
            raise InputError(visit.gone_words) from error


@contextmanager
def _answering(visit: Visit) -> Iterator[None]:
    with visit.lock:
        visit.problem, visit.studies.stopped = "", False
        read = time.monotonic() - _NOTICE_SECONDS
        visit.opened.notices = [n for n in visit.opened.notices if n.is_problem or n.time > read]
        try:
            visit.workspace.touch()
            yield
        except Exception as error:
            visit.problem = explained(error)
        finally:
            visit.opened.changed()
            visit.answered()
