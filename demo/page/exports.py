"""The jobs that write a file for the visitor to download."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal
from zipfile import ZipFile

from core.data.names import counted, file_name
from core.progress import Step
from core.projects.portable import save_project
from core.projects.rows import census_of
from demo.page.report import write_report
from demo.page.visit import Visit
from demo.results_table import write_counts, write_results
from demo.sorting import project_files, readable
from demo.work.jobs import Job, Steps
from demo.work.open_project import Delivery, OpenProject

Kind = Literal["csv", "counts", "sorted", "project", "classifier", "report", "named report"]

_ENDINGS: dict[Kind, str] = {
    "csv": ".csv",
    "counts": " counts.csv",
    "sorted": " sorted.zip",
    "project": ".fewsight",
    "classifier": ".classifier",
    "report": "report.html",
    "named report": " report.html",
}


def offer(visit: Visit, write: Callable[[Path], Steps[Path]]) -> None:
    """`write` makes the file in the folder that it is given."""
    opened, transfers, owner, tab = visit.opened, visit.transfers, visit.workspace.owner, visit.tab

    def work(_: Job) -> Steps[None]:
        with transfers.scratch() as folder:
            path = yield from write(Path(folder))
            yield Step("Finishing")  # the last chance to stop
            opened.deliveries.append(Delivery(tab, "download", transfers.offer(path, owner)))

    opened.start("Preparing the file", work)


def write(opened: OpenProject, kind: Kind, folder: Path) -> Steps[Path]:
    stem = "" if kind == "report" else file_name(opened.project.contents.settings.name[:60])
    yield from _write(opened, kind, path := folder / (stem + _ENDINGS[kind]))
    if kind != "classifier" and (damage := opened.project.damage()):
        opened.tell(f"The file lacks {counted(len(damage), 'damaged item')}", True, *damage)
    return path


def _write(opened: OpenProject, kind: Kind, path: Path) -> Steps[None]:
    if kind == "project":
        return (yield from save_project(opened.project, path))
    contents, fit, rows = yield from opened.finished_results()
    classes = fit.classifier.fitted.classes
    if kind == "classifier":
        fit.classifier.save(path)
    elif kind == "csv":
        write_results(rows, classes, path)
    elif kind == "counts":
        write_counts(rows, census_of(rows, classes), path)
    elif kind == "sorted":
        files = project_files(opened.project, contents, rows)
        with ZipFile(path, "w") as archive:
            for done, (name, content) in enumerate(readable(files), 1):
                archive.writestr(str(name), content)
                yield Step("Sorting the images", done, len(rows))
    else:
        yield from write_report(opened, contents, fit, rows, path, names=kind == "named report")
