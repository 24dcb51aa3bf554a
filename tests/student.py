"""A visitor without a browser: it sends what the page's script would."""

import csv
import re
import secrets

import httpx


class Student:
    def __init__(self, url):
        self.http = httpx.Client(base_url=url, timeout=600, trust_env=False)
        self.http.get("")
        self.session = secrets.token_hex(6)

    def send_files(self, paths):
        parts = [("files", (secrets.token_hex(8), path.read_bytes())) for path in paths]
        stored = self.http.post("gradio_api/upload", files=parts).json()
        return [
            {"name": path.name, "path": place} for path, place in zip(paths, stored, strict=True)
        ]

    def say(self, action, **values):
        """All that the server sends in answer."""
        message = {"data": [], "fn_index": 0, "event_data": {"action": action, **values}}
        self.http.post("gradio_api/queue/join", json=message | {"session_hash": self.session})
        return self.http.get("gradio_api/queue/data", params={"session_hash": self.session}).text

    def results(self):
        address = re.search(r"download/[0-9a-f]{32}", self.say("download", kind="csv"))[0]
        return list(csv.DictReader(self.http.get(address).text.splitlines()))
