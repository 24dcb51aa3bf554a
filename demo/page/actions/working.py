"""Actions that start and stop jobs, and open projects."""

from functools import partial
from pathlib import Path
from urllib.parse import unquote

from core.errors import InputError
from demo.page import exports
from demo.page.full_size import FullSize
from demo.page.visit import Visit
from demo.work.example_sets import example_sets
from demo.work.intake import Intake
from demo.work.jobs import Job, Steps


def stop(visit: Visit) -> None:
    visit.opened.stop()
    visit.studies.stopped, visit.view = True, visit.view.choosing(compare=False)


def carry_on(visit: Visit) -> None:
    visit.opened.carry_on()


def discard(visit: Visit, job: str) -> None:
    if found := visit.opened.job(job):
        found.cancel()


def answer(visit: Visit, job: str, choice: str = "", value: str = "", name: str = "") -> None:
    """To an import's question; with no choice, it goes ahead. `name` is a class to rename."""
    if found := visit.opened.job(job):
        found.answer((choice, (name, value) if name else value) if choice else None)


def load_example(visit: Visit, value: str) -> None:
    options, opened = visit.options, visit.opened
    if (
        chosen := example_sets(options.example_folders, not options.public_demo).get(value)
    ) is None:
        raise InputError("There is no such example.")

    def work(job: Job) -> Steps[None]:
        with visit.transfers.scratch() as folder:
            intake = Intake(visit.workspace, opened, visit.tab, Path(folder), job)
            yield from intake.take_example(chosen)

    opened.start(f"Downloading ({chosen.download})" if chosen.download else "Opening", work)


def download(visit: Visit, kind: exports.Kind) -> None:
    exports.offer(visit, partial(exports.write, visit.opened, kind))


def save_picture(visit: Visit, address: str) -> None:
    scene, name = FullSize(visit), unquote(address.partition("#")[2])
    exports.offer(visit, lambda folder: scene.write(name, folder))


def new_project(visit: Visit) -> None:
    contents = visit.opened.project.contents
    if contents.images or contents.settings.classifier or visit.opened.jobs:
        visit.switch_to(visit.workspace.create())


def open_project(visit: Visit, value: str) -> None:
    visit.switch_to(visit.workspace.open(value))


def delete_project(visit: Visit, value: str) -> None:
    visit.workspace.delete(value)
    if value == visit.opened.id:
        visit.switch_to(visit.workspace.create())
    visit.opened.tell("The project and its images were deleted from this computer.")


ACTIONS = (
    stop, carry_on, discard, answer, load_example, download, save_picture, new_project,
    open_project, delete_project,
)  # fmt: skip
