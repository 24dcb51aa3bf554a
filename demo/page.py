"""The page's frame: four tabs of slots, which `conversation` fills."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from core.errors import FewsightError
from demo.api import add_endpoints
from demo.config import Config
from demo.conversation import respond, visit_for
from demo.guards import VISITOR_COOKIE
from demo.transfers import Transfers
from demo.workspace import Workspace

_AT_ONCE = 6  # messages at work; the rest wait their turn, which bounds memory
_BRIDGE = "window.fewsight.connect(trigger)"


def build_page(config: Config, transfers: Transfers, root: Path) -> gr.Blocks:
    slots: dict[str, Any] = {}

    def html(*names: str, first: str = "") -> None:
        for name in names:
            slots[name] = gr.HTML(
                first, elem_id=name, elem_classes="fs", apply_default_css=False, js_on_load=None
            )

    def plots(*names: str) -> None:
        with gr.Row():
            for name in names:
                slots[name] = gr.Plot(
                    show_label=False,
                    visible=False,
                    elem_id=name,
                    elem_classes="fs-plot",
                    min_width=380,
                )

    with gr.Blocks(title="Fewsight", analytics_enabled=False, fill_width=True) as page:
        html("top", first="<header><h1>Fewsight</h1><p class='muted'>Starting…</p></header>")
        html("status")
        with gr.Tabs():
            with gr.Tab("Classify", id="classify"), gr.Row():
                with gr.Column(scale=2, min_width=340):
                    html("classes")
                with gr.Column(scale=4, min_width=420):
                    html("queries", "detail", "results")
            with gr.Tab("Explain", id="explain"):
                html("explain")
            with gr.Tab("Layers", id="layers"):
                html("layers")
                plots("layer_accuracy", "layer_weights")
                html("layer_study")
                plots("words")
                plots("image_map")
            with gr.Tab("Check", id="check"):
                html("check")
                plots("confusion", "learning")
                html("check_images")
                plots("roc")
                html("check_more")
        bridge = gr.HTML(js_on_load=_BRIDGE, elem_id="bridge")

        def on_message(event: gr.EventData, request: gr.Request) -> Iterator[Any]:
            for changed in _answer(config, transfers, root, request, dict(event._data)):
                updates = {slots[name]: _update(slots[name], v) for name, v in changed.items()}
                yield updates or gr.skip()

        def on_stop(event: gr.EventData, request: gr.Request) -> Iterator[Any]:
            event._data["action"] = "stop"
            yield from on_message(event, request)

        # Stop has a queue of its own, so that it never waits behind the work that it should end.
        for listen, handler in ((bridge.submit, on_message), (bridge.clear, on_stop)):
            listen(
                handler,
                outputs=list(slots.values()),
                api_visibility="private",
                show_progress="hidden",
                trigger_mode="multiple",
                concurrency_limit=_AT_ONCE,
            )
        add_endpoints(config, transfers)
    return page


def _answer(
    config: Config, transfers: Transfers, root: Path, request: gr.Request, message: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    browser = request.cookies.get(VISITOR_COOKIE) or str(request.session_hash)
    owner = request.username or (browser if config.public_demo else "")
    key, workspace = (root, owner, browser, request.session_hash), Workspace(root, owner, browser)
    try:
        visit = visit_for(key, config, transfers, workspace, str(message.get("project") or ""))
    except FewsightError as error:
        raise gr.Error(escape(str(error)), duration=None, print_exception=False) from error
    yield from respond(visit, message)


def _update(component: Any, value: Any) -> Any:
    return (
        gr.update(value=value, visible=value is not None)
        if isinstance(component, gr.Plot)
        else value
    )
