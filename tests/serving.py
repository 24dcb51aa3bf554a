"""Running the real server, and driving its page in Chromium."""

import csv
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """Keeps its projects and temporary files under `home`."""

    def __init__(self, home, *options, prelude=""):
        """`prelude` is Python to run in the server's process first."""
        self.home, self.options, self.prelude = home, options, prelude
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"

    def __enter__(self):
        models = os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface")
        places = {
            "XDG_CACHE_HOME": self.home / "cache",
            "HF_HOME": models,
            "FEWSIGHT_WORKSPACE": self.home / "projects",
        }
        program = f"{self.prelude}\nfrom demo.cli import main\nmain()"
        self.process = subprocess.Popen(
            [sys.executable, "-c", program, "--no-browser", f"--port={self.port}", *self.options],
            env=os.environ | {name: str(place) for name, place in places.items()},
            stdout=subprocess.PIPE,
            text=True,
            cwd=APP.parent,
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
    """A browser of its own, with the page open; or, given a context, another tab of one."""

    def __init__(self, browser, url, context=None, **options):
        options = {"viewport": {"width": 1440, "height": 900}} | options
        self.url, self.page = url, (context or browser.new_context(**options)).new_page()
        self.page.set_default_timeout(90_000)
        self.requests, self.errors = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(url)

    def second_tab(self):
        other = Visitor(None, self.url, self.page.context)
        other.ready()
        return other

    def ready(self):
        self.page.wait_for_selector("[data-state=ready]", state="attached")

    @contextmanager
    def waiting(self):
        """Until the server has answered what is done inside, and its jobs have ended."""
        turn = self.page.get_attribute("[data-turn]", "data-turn")
        yield
        answered = f"[data-state=ready][data-settled]:not([data-turn='{turn}'])"
        # Polled evenly: wait_for_selector backs off to half a second, which would blur timings.
        self.page.wait_for_function("s => document.querySelector(s)", arg=answered, polling=15)

    def reload(self):
        self.page.reload()
        self.ready()

    def sign_in(self, name, password):
        self.page.fill("[name=username]", name)
        self.page.fill("[name=password]", password)
        self.page.click("text=Sign in >> nth=-1")

    def click(self, selector, **options):
        with self.waiting():
            self.page.locator(selector).locator("visible=true").first.click(**options)

    def press(self, key):
        with self.waiting():
            self.page.keyboard.press(key)

    def menu(self, title, text):
        self.page.click(f"summary:has-text('{title}')")
        self.click(f"details[open] button:has-text('{text}')")

    def tab(self, name):
        self.click(f"button[role=tab]:has-text('{name}')")

    def send(self, zone, files, folder=False):
        kind = "[webkitdirectory]" if folder else ":not([webkitdirectory])"
        self.page.locator(zone).locator(f"input[type=file]{kind}").first.set_input_files(files)

    def upload(self, zone, files, folder=False):
        with self.waiting():
            self.send(zone, files, folder)

    def enter(self, selector, text):
        with self.waiting():
            self.page.locator(selector).first.fill(text)
            self.page.keyboard.press("Tab")

    def choose(self, selector, value):
        with self.waiting():
            self.page.locator(selector).first.select_option(value)

    def point_at(self, selector, x, y):
        """Shares of the element's width and height."""
        box = self.page.locator(selector).first.bounding_box()
        self.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)

    def drag(self, selector, start, *through):
        self.page.locator(selector).first.scroll_into_view_if_needed()
        with self.waiting():
            self.point_at(selector, *start)
            self.page.mouse.down()
            for point in through:
                self.point_at(selector, *point)
            self.page.mouse.up()

    def pick(self, selector, name):
        """Opens the list of classes, and chooses one."""
        self.page.locator(selector).locator("visible=true").first.click()
        self.click(f"#picker button:text-is('{name}')")

    def label(self, name):
        """In a round: by its key, or else by typing it. It waits only for the next picture."""
        mark = self.page.get_attribute(".stage", "data-mark")
        keyed = self.page.locator(".keyed .name").all_inner_texts()[:9]
        self.page.keyboard.type(str(keyed.index(name) + 1) if name in keyed else f"{name}\n")
        self.page.wait_for_function(
            """mark => document.querySelector(".stage")?.dataset.mark !== mark
                && document.querySelector(".sheet:not([hidden]) img")?.complete !== false""",
            arg=mark,
        )

    def download(self, text, menu=None):
        with self.page.expect_download() as started:
            self.menu(menu, text) if menu else self.click(f"button:has-text('{text}')")
        return Path(started.value.path())

    def results(self):
        lines = self.download("Download CSV").read_text("utf-8-sig").splitlines()
        return list(csv.DictReader(lines))

    def text(self, selector):
        return re.sub(r"\s+", " ", self.page.inner_text(selector))

    def count(self, selector):
        return self.page.locator(selector).count()

    def classes(self):
        return self.page.locator(".class-name").evaluate_all("all => all.map(e => e.value)")
