"""Progress, messages, and the bar for the images that are ticked."""

from dataclasses import dataclass

from core.progress import Step
from demo.page.scene import Scene
from demo.work.open_project import Notice


@dataclass(frozen=True)
class Paused:
    job_id: str
    step: Step


@dataclass(frozen=True)
class Status:
    busy: bool
    turn: int
    steps: tuple[Step, ...]
    paused: tuple[Paused, ...]
    stopped: bool  # and something else is waiting for Continue
    notices: tuple[Notice, ...]
    downloads: tuple[str, ...]
    picked: int
    beside_results: bool


def status(scene: Scene, busy: bool, turn: int) -> Status:
    visit, opened, study = scene.visit, scene.opened, scene.studies.job
    # A study that is one short step shows its own spinner, where its result will be.
    jobs = [*opened.jobs, *([study] if study and study.step.total else [])]
    paused = tuple(Paused(job.id, job.step) for job in jobs if job.paused)
    mine = (d.value for d in opened.deliveries if d.kind == "download" and d.tab == visit.tab)
    return Status(
        busy,
        turn,
        tuple(dict.fromkeys(job.step for job in jobs if job.running)),
        paused,
        not paused and (opened.paused or scene.studies.stopped) and scene.view.tab != "classify",
        (*([Notice(visit.problem, True, time=0)] if visit.problem else []), *opened.notices),
        tuple(f"page/download/{token}" for token in mine if visit.transfers.is_offered(token)),
        len(scene.picked) if scene.view.tab in ("classify", "layers") else 0,
        scene.view.tab == "classify",
    )
