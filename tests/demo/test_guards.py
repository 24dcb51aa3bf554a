import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from demo.server.guards import Guard


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://127.0.0.1:7860", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "localhost:7860"}, 200),
        ({"host": "rebound.example:7860"}, 403),
        ({"origin": "https://elsewhere.example"}, 403),
        ({"origin": "http://127.0.0.1:9999"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_only_the_page_itself_may_drive_a_local_server(headers, status):
    client = TestClient(
        Guard(PlainTextResponse("done"), loopback_only=True), "http://127.0.0.1:7860"
    )
    assert client.post("/gradio_api/queue/join", headers=headers).status_code == status
