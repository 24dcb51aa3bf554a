"""Drawing a visit: the slots that have changed, as HTML. Nothing here computes."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from demo.page import (
    check,
    classes,
    counts,
    explain,
    header,
    labelling,
    layers,
    reading,
    results,
    status,
    viewer,
)
from demo.page.field_view import field_view
from demo.page.rendering import render
from demo.page.scene import Scene
from demo.page.studies import Study
from demo.page.visit import Visit

Section = Callable[[Scene], object]

_ALWAYS: dict[str, Section] = {
    "top": header.header,
    "reading": reading.question,
    "viewer": lambda scene: labelling.labelling(scene) or field_view(scene) or viewer.viewer(scene),
    "picker": viewer.picker,
}
_TABS: dict[str, dict[str, Section]] = {
    "classify": {"classes": classes.classes, "queries": header.start, "results": results.results},
    "explain": {"explain": explain.explain},
    "layers": {"layers": layers.layers},
    "check": {"check": check.check},
}
_STUDIES: dict[str, Callable[[Scene], list[Study[Any]]]] = {
    "classify": lambda scene: [*labelling.start_studies(scene), *counts.studies(scene)],
    "explain": explain.studies,
    "layers": layers.studies,
    "check": check.studies,
}


def draw(visit: Visit, shown: Mapping[str, str]) -> dict[str, Any]:
    """`shown` has the stamp of each slot that the page holds."""
    start = time.thread_time()
    with visit.lock:
        version, turn, scene = _settled(visit)
        models = view_models(scene, turn)
        answered = visit.last_message
        place = {"project": scene.opened.id, "view": scene.view.model_dump(exclude_defaults=True)}
    slots = {}
    for slot, model in models.items():
        html = render(slot, model).strip()
        if shown.get(slot) != (stamp := str(hash(html))):
            slots[slot] = {"html": html, "stamp": stamp}
    visit.drawing_seconds = time.thread_time() - start
    return {"version": version, "place": place, "slots": slots, "answered": answered}


def view_models(scene: Scene, turn: int = 0) -> dict[str, object]:
    """By slot. Studies that the scene lacks are set going."""
    tab = scene.view.tab
    wanted = labelling.studies(scene)
    if not scene.view.round:  # which covers the tab, and needs the time
        wanted = [*viewer.studies(scene), *_STUDIES[tab](scene)]
    busy = scene.visit.busy = scene.studies.want(wanted) or scene.busy
    models = {slot: section(scene) for slot, section in (_ALWAYS | _TABS[tab]).items()}
    return models | {"status": status.status(scene, busy, turn)}


def _settled(visit: Visit) -> tuple[str, int, Scene]:
    """Takes what jobs have left for this tab. The version is read before all that it stands for."""
    visit.look_for_changes()
    while True:
        version, turn, scene = visit.version, visit.turn, Scene(visit)
        deliveries = scene.opened.deliveries
        mine = [d for d in deliveries if d.tab == visit.tab and d.kind != "download"]
        for delivery in mine:
            deliveries.remove(delivery)
            if delivery.kind == "project":
                visit.switch_to(visit.workspace.open(delivery.value))
            else:
                visit.view = results.revealing(Scene(visit), delivery.value)
        followed = labelling.followed if scene.view.round else results.with_review_rows
        if scene.view.tab in ("explain", "layers") and not scene.view.round:
            followed = explain.followed
        if not mine and (view := followed(scene)) is scene.view:
            return version, turn, scene
        visit.view = visit.view if mine else view
