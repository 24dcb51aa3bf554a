"""The jobs that write a file for the visitor to download."""

import re
from pathlib import Path
from typing import Literal

from core.data.names import counted
from core.progress import Step
from core.projects.portable import save_project
from demo.page.report import write_report
from demo.results_table import write_results
from demo.work.jobs import Steps
from demo.work.open_project import Delivery, OpenProject
from demo.work.transfers import Transfers

Kind = Literal["csv", "project", "classifier", "report", "anonymous report"]


def export(
    opened: OpenProject, kind: Kind, transfers: Transfers, owner: str, tab: str
) -> Steps[None]:
    stem = re.sub(r"[^\w -]", "_", opened.project.contents.settings.name)[:60]
    suffixes = {"csv": "csv", "project": "fewsight", "classifier": "classifier"}
    with transfers.scratch() as folder:
        path = Path(folder, f"{stem}.{suffixes[kind]}" if kind in suffixes else "report.html")
        yield from _write(opened, kind, path)
        yield Step("Finishing")  # the last chance to stop
        opened.deliveries.append(Delivery(tab, "download", transfers.offer(path, owner)))
    if kind != "classifier" and (damage := opened.project.damage()):
        opened.tell(f"The file lacks {counted(len(damage), 'damaged item')}", True, *damage)


def _write(opened: OpenProject, kind: Kind, path: Path) -> Steps[None]:
    if kind == "project":
        return (yield from save_project(opened.project, path))
    contents, fit, rows = yield from opened.finished_results()
    if kind == "classifier":
        fit.classifier.save(path)
    elif kind == "csv":
        write_results(rows, fit.classifier.fitted.classes, path)
    else:
        yield from write_report(opened, contents, fit, rows, path, names=kind == "report")
