"""Starting and stopping the page."""

import logging
import os
import signal
import sys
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
from demo.options import ServerOptions, is_loopback
from demo.page.rendering import STATIC
from demo.server.guards import Guard
from demo.server.logins import Logins
from demo.server.routes import PageRoutes
from demo.work.engine import warm_up
from demo.work.transfers import Transfers
from demo.work.workspace import forget_idle

_DEMO_IDLE_SECONDS = 1800


def run(options: ServerOptions, open_browser: bool) -> None:
    """Serves until interrupted, and then ends the process."""
    os.umask(0o077)
    stopping = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stopping.set())
    with closing(Transfers(platformdirs.user_cache_path("fewsight") / "transfers")) as transfers:
        tempfile.tempdir = str(transfers.root)  # so that whatever a kill leaves is swept next time
        root = options.workspace or platformdirs.user_data_path("fewsight") / "projects"
        root = transfers.root / "visitors" if options.public_demo else root.resolve()
        with _without_proxy():
            address = _serve(options, transfers, root)
        print(f"Fewsight is at {address}  (Ctrl+C stops it)", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        threading.Thread(target=warm_up, args=(options.device,), daemon=True).start()
        while not stopping.wait(5):
            transfers.sweep()
            if options.public_demo:
                forget_idle(root, _DEMO_IDLE_SECONDS)
        logging.disable()  # jobs are about to lose their files
        if options.public_demo:
            forget_idle(root, 0)
    # A decoder or a download can't be made to return, and every edit is on disk or not begun.
    sys.stdout.flush()
    os._exit(0)


@contextmanager
def _without_proxy() -> Iterator[None]:
    """Gradio calls its own address as it starts, which an office's proxy can't reach.

    Downloads need the proxy afterwards, and while `no_proxy` is set Python ignores the one in
    Windows' or macOS's settings.
    """
    before, os.environ["no_proxy"] = os.environ.get("no_proxy"), "*"
    try:
        yield
    finally:
        if before is None:
            del os.environ["no_proxy"]
        else:
            os.environ["no_proxy"] = before


def _serve(options: ServerOptions, transfers: Transfers, root: Path) -> str:
    os.environ |= {"GRADIO_ANALYTICS_ENABLED": "False", "GRADIO_TEMP_DIR": str(transfers.uploads)}
    import gradio as gr

    from demo.server.frame import build_frame

    routes, logins = PageRoutes(options, transfers, root).routes(), None
    if accounts := options.accounts():
        logins = Logins(accounts)
        routes += [
            Route("/login", logins.sign_in, methods=["POST"]),
            Route("/logout", logins.sign_out, methods=["POST"]),
        ]
    loopback_only = is_loopback(options.host) and not (logins or options.public_demo)
    # Gradio's `css` would rewrite the selectors.
    style = "".join(
        (STATIC / name).read_text("utf-8") for name in ("page.css", "viewer.css", "inside.css")
    )
    try:
        _, address, _ = build_frame(options, transfers).launch(
            server_name=options.host,
            server_port=options.port,
            app_kwargs={"middleware": [Middleware(Guard, loopback_only, logins)], "routes": routes},
            theme=gr.themes.Base(
                primary_hue="teal",
                neutral_hue="slate",
                font=["system-ui", "sans-serif"],
                font_mono=["monospace"],
            ),
            head=f"<style>{style}</style>",
            favicon_path=STATIC / "icon.svg",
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
            f"The page can't listen on {options.host}: choose another --port."
        ) from error
    return str(address)
