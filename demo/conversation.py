"""One message from a browser: do what it asks, catch up, and say what to show."""

import itertools
import logging
import threading
import time
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from cachetools import TTLCache
from pydantic import ConfigDict, ValidationError, validate_call

from core.catalogue import HEADS
from core.errors import FewsightError
from core.projects.analysis import Step
from demo.actions import ACTIONS
from demo.config import Config
from demo.example_sets import example_sets
from demo.tabs import classify
from demo.tabs.common import Content, Section, html
from demo.transfers import Transfers
from demo.visit import Visit
from demo.workspace import Workspace

_PROGRESS_SECONDS, _BOARD_SECONDS = 0.25, 2.0
_ONLY_LOOKING = ("show", "select", "dismiss")

_visits: TTLCache[tuple[Any, ...], Visit] = TTLCache(48, 3600)
_visits_lock = threading.Lock()
_device_names: dict[str, str] = {}
_turns = itertools.count(time.time_ns() // 10**6)


def visit_for(
    key: tuple[Any, ...], config: Config, transfers: Transfers, workspace: Workspace, shown: str
) -> Visit:
    """A visit that was dropped, or lost in a restart, carries on with the project on screen."""
    with _visits_lock:
        visit = _visits.get(key)
        if visit is None or not visit.project.folder.exists():
            visit = Visit(config, transfers, workspace)
            visit.switch_to(workspace.resume(shown))
        _visits[key] = visit
    workspace.touch()
    return visit


def respond(visit: Visit, message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Batches of changed slots. They go out when the work pauses for long enough to be noticed."""
    changed: dict[str, Any] = {}
    last, step = time.monotonic(), None
    for section in _sections(visit, message):
        if section is None:
            yield {}  # Gradio ends by sending the last batch again, which would now be out of date
            return
        if isinstance(section, Content):
            changed[section.slot] = section.value
        else:
            step = section
        announced = isinstance(section, Step) and not section.total
        if announced or time.monotonic() - last > _PROGRESS_SECONDS:
            if step:  # also when a slot is what ends the wait, or progress would stand still
                changed["status"] = html(visit, "status", step=step).value
            yield _unsent(visit, changed)
            changed, last = {}, time.monotonic()
    changed["status"] = html(visit, "status", step=None).value
    visit.download, visit.problem, visit.notices = "", "", []
    yield _unsent(visit, changed)


def _sections(visit: Visit, message: dict[str, Any]) -> Iterator[Section | None]:
    """Ends with None if a newer message has taken over, and will do the showing."""
    yield from _reported(visit, _act(visit, message))
    turn = visit.turn = next(_turns)
    for section in _reported(visit, _show(visit)):
        if visit.turn != turn:
            break
        yield section
    if visit.turn != turn:
        yield None


def _act(visit: Visit, arguments: dict[str, Any]) -> Iterator[Step]:
    name, meant = str(arguments.pop("action", "")), arguments.pop("project", None)
    visit.view.tab = arguments.pop("tab", visit.view.tab)
    # Browsing the results does not undo Stop; anything else does.
    visit.paused &= name in _ONLY_LOOKING and visit.view.tab == "classify"
    if meant and meant != visit.project.folder.name and name not in (*_ONLY_LOOKING, "stop"):
        visit.switch_to(visit.workspace.open(str(meant)))
    visit.project.refresh()
    if name in ACTIONS:
        yield from _CHECKED[name](visit, **arguments) or ()


def _top(visit: Visit) -> Content:
    return html(
        visit,
        "top",
        projects=visit.workspace.projects(),
        sets=example_sets(visit.config.example_folders, not visit.config.public_demo),
        heads=HEADS,
        device=_device_names.get(visit.config.device),
    )


def _show(visit: Visit) -> Iterator[Section]:
    yield _top(visit)
    if visit.config.device not in _device_names:  # torch takes seconds, so draw the page first
        yield from classify.board(visit)
        yield Step("Starting")
        from core.devices import describe_device

        _device_names[visit.config.device] = describe_device(visit.config.device)
        yield _top(visit)
    tab = import_module(f"demo.tabs.{visit.view.tab}")
    drawn = time.monotonic() - _BOARD_SECONDS + 2 * _PROGRESS_SECONDS
    for step in () if visit.paused else _reported(visit, visit.analysis.catch_up()):
        if tab is classify and time.monotonic() - drawn > _BOARD_SECONDS:
            yield from classify.board(visit)
            drawn = time.monotonic()
        yield step
    visit.notices += visit.analysis.take_notices()
    for section in tab.sections(visit):
        if visit.paused and isinstance(section, Step) and section.total:
            return
        yield section


def _reported(visit: Visit, sections: Iterator[Section]) -> Iterator[Section]:
    try:
        yield from sections
    except FewsightError as error:
        visit.problem = str(error)
    except ValidationError:
        visit.problem = "That value can't be used."
    except OSError as error:
        visit.problem = (
            f"A file can't be read or written: {error.strerror}. Your saved work is safe."
        )
    except Exception:
        logging.getLogger("fewsight").exception("Unexpected failure")
        visit.problem = "Something went wrong. Your work is saved; the terminal has the details."


def _unsent(visit: Visit, changed: dict[str, Any]) -> dict[str, Any]:
    fresh = {}
    for slot, value in changed.items():
        mark = str(hash(value if isinstance(value, str | None) else value.to_json()))
        if visit.sent.get(slot) != mark:
            visit.sent[slot], fresh[slot] = mark, value
    return fresh


_CHECKED = {
    name: validate_call(config=ConfigDict(arbitrary_types_allowed=True))(action)
    for name, action in ACTIONS.items()
}
