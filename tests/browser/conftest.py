import pytest

from tests.serving import Server, Visitor, chromium

# Slow enough to stop or reload in the middle, on any computer: files, by their names; and heatmaps,
# while the server's home holds a file called "slow".
SLOWNESS = """
import os, pathlib, time
import core.classifier
from core.projects import importing

def store_slowly(entry, *rest, store=importing.store_entry):
    time.sleep({"slow": 0.1, "stuck": 600}.get(entry.name.split("/")[-1].split("-")[0], 0))
    return store(entry, *rest)

def draw_slowly(*arguments, draw=core.classifier.heatmaps):
    time.sleep(pathlib.Path(os.environ["FEWSIGHT_WORKSPACE"]).with_name("slow").exists())
    return draw(*arguments)

importing.store_entry, core.classifier.heatmaps = store_slowly, draw_slowly
"""


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(tmp_path_factory, classifier):
    with Server(tmp_path_factory.mktemp("home"), prelude=SLOWNESS) as server:
        yield server


@pytest.fixture
def slow_heatmaps(server):
    """Call it to begin."""
    yield (server.home / "slow").touch
    (server.home / "slow").unlink(missing_ok=True)


@pytest.fixture
def user(browser, server):
    """Whatever the test does, the page must raise no error and ask nothing of any other host."""
    user = Visitor(browser, server.url)
    user.ready()
    yield user
    assert not user.errors and "went wrong" not in user.text("body")
    assert all(url.startswith((server.url, "data:", "blob:")) for url in user.requests)
    user.page.context.close()


@pytest.fixture
def taught(user):
    """With the textures: 3 classes of 5 examples, and 22 results."""
    user.click("[data-key=sets] >> text=Textures")
    return user
