"""What the page's controls do. A message names one of ACTIONS, and gives its arguments."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

from core.catalogue import HEADS
from core.errors import InputError
from core.projects import edits
from core.projects.analysis import Step
from core.projects.portable import save_project
from core.projects.records import Role
from demo.intake import load_example, upload
from demo.report import write_report
from demo.results_table import project_results, write_results
from demo.visit import Visit


def show(visit: Visit, name: str, value: Any) -> None:
    visit.view.choose(name, value)


def select(visit: Visit, value: str) -> None:
    visit.view.choose("selected", value)


def refresh(visit: Visit) -> None:
    visit.sent.clear()


def stop(visit: Visit) -> None:
    visit.paused, visit.view.compare = True, False


def dismiss(visit: Visit) -> None:
    visit.skipped = []


def undo(visit: Visit) -> None:
    visit.project.undo()


def add_class(visit: Visit) -> None:
    edits.add_class(visit.project)
    visit.view.class_filter, visit.view.class_page = "", len(visit.project.setup.classes)


def rename_class(visit: Visit, name: str, value: str) -> None:
    edits.rename_class(visit.project, name, value)


def remove_class(visit: Visit, name: str) -> None:
    edits.remove_class(visit.project, name)


def set_label(visit: Visit, item: str, value: str) -> None:
    visit.analysis.set_label(item, value)


def stop_teaching(visit: Visit, item: str) -> None:
    edits.stop_teaching(visit.project, item)


def remove_image(visit: Visit, item: str) -> None:
    edits.remove_items(visit.project, [item])


def clear(visit: Visit, role: Role) -> None:
    """Reviewed queries stay, since they are examples now."""
    items = visit.project.items.values()
    edits.remove_items(visit.project, [i.id for i in items if i.role == role and not i.reviewed])


def set_region(visit: Visit, item: str, part: Literal["box", "threshold"], value: Any) -> None:
    if (lesson := visit.analysis.lesson) is not None:
        visit.accuracy_before = lesson.classifier.self_check().accuracy
    value = float(value) if part == "threshold" and value is not None else value
    general = value is None and getattr(visit.project.item(item).region, part) is None
    edits.set_region(
        visit.project, None if visit.view.for_all or general else item, **{part: value}
    )
    visit.view.spot = None


def configure(
    visit: Visit, name: Literal["name", "model", "head", "feature", "patient_pattern"], value: str
) -> None:
    allowed = {
        "model": [*visit.config.models],
        "head": ["", *HEADS],
        "feature": ["", "near", "distant"],
    }
    if value not in allowed.get(name, [value]) or (name == "name" and not value.strip()):
        raise InputError(f"That {name} can't be used.")
    reset = {"head": None, "feature": None} if name == "model" else {}
    edits.change_setup(visit.project, **{name: value.strip() or None}, **reset)


def new_project(visit: Visit) -> None:
    if visit.project.items:
        visit.switch_to(visit.workspace.create())


def open_project(visit: Visit, value: str) -> None:
    visit.switch_to(visit.workspace.open(value))


def delete_project(visit: Visit) -> None:
    visit.project.delete()
    visit.switch_to(visit.workspace.create())
    visit.notices.append("The project and its images were deleted from this computer.")


def download(
    visit: Visit, kind: Literal["csv", "project", "report", "anonymous report"]
) -> Iterator[Step]:
    stem = re.sub(r"[^\w -]", "_", visit.project.setup.name)[:60]
    if kind == "project":
        path, address = visit.transfers.offer(f"{stem}.fewsight")
        yield Step("Packing the project")
        save_project(visit.project, path)
    else:
        analysis = visit.analysis
        while True:  # an edit made meanwhile must not leave the export with half the results
            if not analysis.can_classify:
                raise InputError("Add examples of at least two classes first.")
            for step in analysis.catch_up():
                if visit.paused:
                    return
                yield step
            with analysis.project.lock:
                lesson, results = analysis.lesson, project_results(analysis)
                if lesson and len(results) == len(analysis.queries):
                    break
        path, address = visit.transfers.offer(f"{stem}.csv" if kind == "csv" else "report.html")
        if kind == "csv":
            write_results(results, lesson.classifier.classes_, path)
        else:
            yield from write_report(analysis, lesson, results, path, names=kind == "report")
    visit.download = address


_ALL: tuple[Callable[..., Iterator[Step] | None], ...] = (
    show, select, refresh, stop, dismiss, undo, upload, load_example, add_class, rename_class,
    remove_class, set_label, stop_teaching, remove_image, clear, set_region, configure,
    new_project, open_project, delete_project, download,
)  # fmt: skip
ACTIONS = {action.__name__: action for action in _ALL}
