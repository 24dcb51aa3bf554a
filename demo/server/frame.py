"""The Gradio frame: four tabs of empty slots, which the page's script keeps filled."""

import gradio as gr

from core.data.limits import MAX_FILE_BYTES
from demo.options import ServerOptions
from demo.server.api import add_endpoints
from demo.work.transfers import Transfers

_FIRST_SIGHT = "<header><h1>Fewsight</h1><p class='muted'>Starting…</p></header>"
_START = f"""import(new URL("page/static/main.js", location.href))
    .then((page) => page.start({{ mostBytes: {MAX_FILE_BYTES} }}))"""


def build_frame(options: ServerOptions, transfers: Transfers) -> gr.Blocks:
    with gr.Blocks(title="Fewsight", analytics_enabled=False, fill_width=True) as frame:
        _html(_slot("top", _FIRST_SIGHT) + _slot("reading"), "above")
        with gr.Tabs():
            with gr.Tab("Classify", id="classify"), gr.Row():
                with gr.Column(scale=2, min_width=340):
                    _html(_slot("classes"))
                with gr.Column(scale=4, min_width=340):
                    _html(_slot("queries") + _slot("results"))
            for tab in ("Explain", "Layers", "Check"):
                with gr.Tab(tab, id=tab.lower(), render_children=True):
                    _html(_slot(tab.lower()))
        dialogs = "".join(
            f"<dialog id='{name}' data-slot aria-label='{label}'></dialog>"
            for name, label in (("viewer", "Image viewer"), ("picker", "Choose a class"))
        )
        _html(_slot("status") + dialogs, "overlays", _START)
        add_endpoints(options, transfers)
    return frame


def _slot(name: str, content: str = "") -> str:
    return f"<div id='{name}' data-slot>{content}</div>"


def _html(content: str, name: str | None = None, script: str | None = None) -> None:
    gr.HTML(content, elem_id=name, elem_classes="fs", apply_default_css=False, js_on_load=script)
