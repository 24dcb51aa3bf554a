import pytest
import torch
from hypothesis import HealthCheck, settings

from core import FewShotClassifier
from tests.pictures import CELLS, split

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def cells():
    return split(CELLS)


@pytest.fixture(scope="session")
def classifier(cells):
    return FewShotClassifier().fit(*cells[:2])


@pytest.fixture
def clusters():
    """Makes a support set: noisy points round a centre for each class."""
    from core.stages.support import SupportSet

    def make(counts, noise=0.5, width=64, seed=0, names=None):
        centres = torch.randn(len(counts), width, generator=torch.Generator().manual_seed(99))
        labels = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
        scatter = torch.randn(len(labels), width, generator=torch.Generator().manual_seed(seed))
        names = tuple(names or map(str, range(len(counts))))
        rows = (centres[labels] + noise * scatter)[:, None]
        return SupportSet(rows, labels, names, torch.arange(len(labels)), (width,))

    return make
