"""The jobs that write a file for the visitor to download."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal
from zipfile import ZipFile

from core.data.names import counted, file_name
from core.progress import Step
from core.projects.portable import save_project
from demo.field_exports import field_files, fields_of, project_census
from demo.page.report import write_report
from demo.page.scene import class_colours
from demo.page.visit import Visit
from demo.results_table import write_counts, write_results
from demo.sorting import project_files, readable
from demo.work.jobs import Job, Steps
from demo.work.open_project import Delivery, OpenProject

Kind = Literal[
    "csv",
    "counts",
    "sorted",
    "overlays",
    "geojson",
    "project",
    "classifier",
    "report",
    "named report",
]

_ENDINGS: dict[Kind, str] = {
    "csv": ".csv",
    "counts": " counts.csv",
    "sorted": " sorted.zip",
    "overlays": " outlined.zip",
    "geojson": " GeoJSON.zip",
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
    if kind == "classifier" and contents.finds_objects:
        from core.finding.finder import ObjectFinder

        ObjectFinder.of(opened.results.search.locator(contents), fit.classifier).save(path)
    elif kind == "classifier":
        fit.classifier.save(path)
    elif kind == "csv":
        write_results(rows, classes, path, with_boxes=contents.finds_objects)
    elif kind == "counts":
        write_counts(rows, project_census(opened.project, contents, rows, classes), path)
    elif kind == "sorted":
        yield from _zip(path, readable(project_files(opened.project, contents, rows)), len(rows))
    elif kind in ("overlays", "geojson"):
        fields = fields_of(opened.project, contents, rows)
        files = field_files(
            fields, class_colours(contents), ["jpg" if kind == "overlays" else kind]
        )
        yield from _zip(path, (file[1:] for file in files), len(fields))
    else:
        yield from write_report(opened, contents, fit, rows, path, names=kind == "named report")


def _zip(path: Path, files: Iterable[tuple[object, bytes]], count: int) -> Steps[None]:
    with ZipFile(path, "w") as archive:
        for done, (name, content) in enumerate(files, 1):
            archive.writestr(str(name), content)
            yield Step("Packing", done, count)
