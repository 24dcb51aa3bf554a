"""The server's private folder."""

import os
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from core.errors import StorageError
from demo.work.transfers import Transfers


def test_a_folder_that_refuses_is_tried_once_also_on_windows(tmp_path, monkeypatch):
    tried, mkdir = [], os.mkdir

    def refusing(path, *rest):
        if Path(path).parent != tmp_path:
            return mkdir(path, *rest)
        tried.append(path)
        assert len(tried) == 1
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "mkdir", refusing)
    monkeypatch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    with pytest.raises(StorageError, match="Access is denied"):
        Transfers(tmp_path)


def test_what_a_killed_server_left_is_erased_and_a_running_one_keeps_its_own(tmp_path):
    (tmp_path / "killed").mkdir()
    (tmp_path / "killed" / "lock").touch()
    with closing(Transfers(tmp_path)) as first, closing(Transfers(tmp_path)) as second:
        assert {path.resolve() for path in tmp_path.iterdir()} == {first.root, second.root}
    assert not list(tmp_path.iterdir())
