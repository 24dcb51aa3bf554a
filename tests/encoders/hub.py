"""A stand-in for Hugging Face on this computer, and a download cache that starts nearly empty."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from huggingface_hub import constants

from core import registry
from core.encoders.backbones import DINOV2, load_backbone
from core.encoders.weights import find_file


class Hub:
    """Refuses every request, with this status and error code."""

    def __init__(self, cache):
        self.cache, self.asked, self.status, self.code = cache, [], 403, ""


@contextmanager
def refusing_hub(cache):
    hub, default = Hub(cache), find_file(f"timm/{DINOV2}").parents[2]
    cache.mkdir()
    (cache / default.name).symlink_to(default)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            hub.asked += [self.path] * ("/resolve/" in self.path)
            self.send_response(hub.status)
            self.send_header("X-Error-Code", hub.code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    hub.url = f"http://127.0.0.1:{server.server_port}"
    template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    places = {"ENDPOINT": hub.url, "HUGGINGFACE_CO_URL_TEMPLATE": template}
    try:
        with patch.multiple(constants, HF_HUB_CACHE=str(cache), HF_HUB_OFFLINE=False, **places):
            yield hub
    finally:
        server.shutdown()
        server.server_close()
        for loaded in (registry._load.cache, load_backbone.cache):  # forget the look-alikes
            for key in [k for k in loaded if "hf-hub:" in str(k[0]) or registry.download_of(k[0])]:
                del loaded[key]
