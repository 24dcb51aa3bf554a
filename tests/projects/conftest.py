import pytest

from core.encoders.cache import MemoryStore
from core.encoders.fused import FusedEncoder
from core.projects import edits
from core.projects.store import Project
from tests.pictures import noise, save
from tests.projects.making import add


@pytest.fixture
def files(tmp_path):
    return [save(noise(n), tmp_path / "files" / f"{n}.png") for n in range(10)]


@pytest.fixture
def project(tmp_path, files):
    """Two examples each of a and b, and the quickest model."""
    project = Project.create(tmp_path / "project")
    edits.change_settings(project, model="residual")
    add(project, files[:4], "aabb")
    return project


@pytest.fixture
def cold_cache(monkeypatch):
    """As in a new process: only the project's own file has descriptors."""
    monkeypatch.setattr("core.projects.descriptors.SHARED_STORE", MemoryStore())
    monkeypatch.setattr(MemoryStore, "get_descriptor", lambda *_: None)


@pytest.fixture
def encoded(cold_cache, monkeypatch):
    """Gains an item for each image or view that the default model encodes."""
    clips, describe = [], FusedEncoder.describe
    monkeypatch.setattr(
        FusedEncoder, "describe", lambda self, batch: clips.extend(batch) or describe(self, batch)
    )
    return clips
