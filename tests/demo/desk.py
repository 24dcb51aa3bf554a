"""A visit in this process, with no server: actions in, view models out."""

import shutil
import time
from pathlib import Path

from core.collections.listing import files_of
from demo.options import ServerOptions
from demo.page.actions.messages import act, upload
from demo.page.scene import Scene
from demo.page.screen import draw, view_models
from demo.page.visit import Place, Visit
from demo.work.workspace import Workspace


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Desk:
    def __init__(self, root, transfers):
        self.root, self.transfers = root, transfers
        self.arrive()

    def arrive(self):
        """As the same browser does in a new tab."""
        workspace = Workspace(self.root, ServerOptions(), "", "browser")
        self.visit = Visit(workspace, self.transfers, None, Place(tab="tab"))

    @property
    def contents(self):
        return self.visit.opened.project.contents

    def now(self):
        return view_models(Scene(self.visit))

    def settled(self):
        until(lambda: draw(self.visit, {}) and not self.visit.busy)
        return self.now()

    def do(self, action, **values):
        act(self.visit, {"action": action, **values})
        return self.settled()

    def drop(self, source, role="example", **target):
        """A folder or a file, named as a browser names them."""
        scratch, prefix = self.transfers.scratch(), f"{source.name}/" * source.is_dir()
        files = [
            (prefix + name, Path(shutil.copy(path, Path(scratch.name, str(number)))))
            for number, (name, path) in enumerate(files_of(source, labelled=True))
        ]
        upload(self.visit, files, scratch, {"action": "upload", "role": role, **target}, "")
        screen = self.settled()
        while screen["reading"] and screen["reading"].can_add:
            screen = self.do("answer", job=screen["reading"].job_id)
        return screen
