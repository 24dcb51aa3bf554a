"""A visitor without a browser: it sends what the page's script would."""

import csv
import json
import re
import secrets

import httpx


class Student:
    def __init__(self, url, **options):
        self.http = httpx.Client(base_url=url, timeout=600, trust_env=False, **options)
        self.http.get("")
        self.caller = {"visit": secrets.token_hex(6), "place": {"tab": secrets.token_hex(6)}}
        self.slots, self._stamps, self._version = {}, {}, ""

    @property
    def project(self):
        return self.caller["place"]["project"]

    def look(self):
        """The page, as soon as it has changed."""
        body = self.caller | {"version": self._version, "shown": self._stamps}
        news = self.http.post("page/watch", json=body).raise_for_status().json()
        self._version = news["version"]
        self.caller["place"] |= news["place"]
        for name, slot in news["slots"].items():
            self.slots[name], self._stamps[name] = slot["html"], slot["stamp"]
        return "".join(self.slots.values())

    def settled(self):
        """The page, once its jobs have ended."""
        self._version = ""
        while 'data-state="ready"' not in (page := self.look()):
            pass
        return page

    def tell(self, action, **values):
        message = {"message": {"action": action, **values}}
        self.http.post("page/act", json=self.caller | message).raise_for_status()

    def say(self, action, **values):
        self.tell(action, **values)
        return self.settled()

    def send(self, paths, role="query", names=None, **target):
        names = names or [path.name for path in paths]
        files = [{"name": n, "size": p.stat().st_size} for n, p in zip(names, paths, strict=True)]
        target |= {"action": "upload", "role": role}
        line = json.dumps({"caller": self.caller, "target": target, "files": files})
        body = b"".join([line.encode(), b"\n", *(path.read_bytes() for path in paths)])
        self.http.post("page/upload", content=body).raise_for_status()

    def upload(self, *arguments, **options):
        self.send(*arguments, **options)
        return self.settled()

    def results(self):
        address = re.search(r"page/download/[0-9a-f]{32}", self.say("download", kind="csv"))[0]
        return list(csv.DictReader(self.http.get(address).content.decode("utf-8-sig").splitlines()))
