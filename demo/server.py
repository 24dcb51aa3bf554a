"""Starting and stopping the page."""

import os
import signal
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs
from starlette.middleware import Middleware
from starlette.routing import Route

from core.data.limits import MAX_FILE_BYTES
from core.errors import InputError
from demo.config import Config, is_loopback
from demo.guards import Guard
from demo.transfers import Transfers
from demo.workspace import forget_idle

_STATIC = Path(__file__).parent / "static"
_PAGE_SECONDS = 2  # for the first page to load, before torch's import competes with it
_DEMO_IDLE_SECONDS = 1800


def run(config: Config, open_browser: bool) -> None:
    """Serves until interrupted."""
    os.umask(0o077)
    stopping = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stopping.set())
    with closing(Transfers(platformdirs.user_cache_path("fewsight") / "transfers")) as transfers:
        tempfile.tempdir = str(transfers.root)  # so that whatever a kill leaves is swept next time
        root = config.workspace or platformdirs.user_data_path("fewsight") / "projects"
        root = transfers.root / "visitors" if config.public_demo else root.resolve()
        with _serving(config, transfers, root) as address:
            print(f"Fewsight is at {address}  (Ctrl+C stops it)", flush=True)
            if open_browser:
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            warming = threading.Timer(_PAGE_SECONDS, _warm_up, [config.device])
            warming.daemon = True
            warming.start()
            while not stopping.wait(5):
                transfers.sweep()
                if config.public_demo:
                    forget_idle(root, _DEMO_IDLE_SECONDS)


@contextmanager
def _serving(config: Config, transfers: Transfers, root: Path) -> Iterator[str]:
    os.environ |= {"GRADIO_ANALYTICS_ENABLED": "False", "GRADIO_TEMP_DIR": str(transfers.uploads)}
    import gradio as gr

    from demo.page import build_page

    page = build_page(config, transfers, root)
    guard = Middleware(
        Guard, loopback_only=is_loopback(config.host) and not (config.logins or config.public_demo)
    )
    style = (_STATIC / "page.css").read_text("utf-8")  # Gradio's `css` would rewrite the selectors
    script = (_STATIC / "page.js").read_text("utf-8").replace("MAX_FILE_BYTES", str(MAX_FILE_BYTES))
    try:
        _, address, _ = page.launch(
            server_name=config.host,
            server_port=config.port,
            auth=config.accounts(),
            app_kwargs={
                "middleware": [guard],
                "routes": [Route("/download/{token}", transfers.download)],
            },
            theme=gr.themes.Base(
                primary_hue="teal",
                neutral_hue="slate",
                font=["system-ui", "sans-serif"],
                font_mono=["monospace"],
            ),
            head=f"<style>{style}</style><script>{script}</script>",
            favicon_path=_STATIC / "icon.svg",
            max_file_size=MAX_FILE_BYTES,
            footer_links=[],
            share=False,
            ssr_mode=False,
            run_history=False,
            enable_monitoring=False,
            mcp_server=False,
            prevent_thread_lock=True,
            quiet=True,
        )
    except OSError as error:
        raise InputError(
            f"The page can't listen on {config.host}: choose another --port."
        ) from error
    try:
        yield address
    finally:
        page.close(verbose=False)


def _warm_up(device: str) -> None:
    """Loads the default model while the visitor is still choosing files."""
    from core.models import warm_up

    warm_up(device)
