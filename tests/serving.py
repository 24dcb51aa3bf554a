"""Running the real server, and driving its page in Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

APP = Path(__file__).parents[1] / "app.py"

# Gradio draws the sections of one update one after another.
_UNTIL_STILL = """() => new Promise((done) => {
    let timer = setTimeout(done, 100);
    const restart = () => (clearTimeout(timer), (timer = setTimeout(done, 100)));
    new MutationObserver(restart).observe(document.body, { childList: true, subtree: true });
})"""


class Server:
    """Keeps its projects and temporary files under `home`."""

    def __init__(self, home, *options):
        self.home, self.options = home, options
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/"

    def __enter__(self):
        models = os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface")
        places = {
            "XDG_CACHE_HOME": self.home / "cache",
            "HF_HOME": models,
            "FEWSIGHT_WORKSPACE": self.home / "projects",
        }
        self.process = subprocess.Popen(
            [sys.executable, APP, "--no-browser", f"--port={self.port}", *self.options],
            env=os.environ | {name: str(place) for name, place in places.items()},
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.url in self.process.stdout.readline()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)


@contextmanager
def chromium():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=path, args=quiet + camera)
        yield browser
        browser.close()


class Visitor:
    """A browser of its own, with the page open."""

    def __init__(self, browser, url, **options):
        self.page = browser.new_context(
            **{"viewport": {"width": 1440, "height": 900}} | options
        ).new_page()
        self.page.set_default_timeout(90_000)
        self.requests, self.errors = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(url)

    @contextmanager
    def waiting(self):
        """Until the server has answered what is done inside."""
        self.page.wait_for_selector("[data-turn]:not(:has-text('Starting'))", state="attached")
        turn = self.page.get_attribute("[data-turn]", "data-turn")
        yield
        self.page.wait_for_selector(
            f"[data-state=ready]:not([data-turn='{turn}'])", state="attached"
        )
        self.page.evaluate(_UNTIL_STILL)

    def click(self, selector):
        with self.waiting():
            self.page.locator(selector).locator("visible=true").first.click()

    def menu(self, title, text):
        self.page.click(f"summary:has-text('{title}')")
        self.click(f"details[open] button:has-text('{text}')")

    def tab(self, name):
        self.click(f"button[role=tab]:has-text('{name}')")

    def upload(self, zone, files, folder=False):
        kind = "[webkitdirectory]" if folder else ":not([webkitdirectory])"
        with self.waiting():
            self.page.locator(zone).locator(f"input[type=file]{kind}").first.set_input_files(files)

    def enter(self, selector, text):
        with self.waiting():
            self.page.locator(selector).first.fill(text)
            self.page.keyboard.press("Tab")

    def choose(self, selector, value):
        with self.waiting():
            self.page.locator(selector).first.select_option(value)

    def download(self, text, menu=None):
        with self.page.expect_download() as started:
            self.menu(menu, text) if menu else self.click(f"button:has-text('{text}')")
        return Path(started.value.path())

    def text(self, selector):
        return re.sub(r"\s+", " ", self.page.inner_text(selector))

    def count(self, selector):
        return self.page.locator(selector).count()
