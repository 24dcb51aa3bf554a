import pytest

from tests.serving import Server, Visitor, chromium


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(tmp_path_factory, classifier):
    with Server(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture
def user(browser, server):
    """Whatever the test does, the page must raise no error and ask nothing of any other host."""
    user = Visitor(browser, server.url)
    yield user
    assert not user.errors and "went wrong" not in user.text("#status")
    assert all(url.startswith((server.url, "data:", "blob:")) for url in user.requests)
    user.page.context.close()
