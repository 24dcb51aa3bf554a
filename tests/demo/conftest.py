import pytest

from demo.work.transfers import Transfers
from tests.demo.desk import Desk


@pytest.fixture
def desk(tmp_path):
    transfers = Transfers(tmp_path / "transfers")
    yield Desk(tmp_path / "projects", transfers)
    transfers.close()
