from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import torch

from core import FewShotClassifier
from core.assets import CHECKPOINTS
from core.encoders import checkpoints
from core.encoders.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from core.errors import ModelError

SHIPPED = CHECKPOINTS / "residual.safetensors"


def test_the_shipped_checkpoints_are_small_and_name_their_detector():
    assert SHIPPED.stat().st_size < 17e6
    assert (CHECKPOINTS / "three-stream.safetensors").stat().st_size < 20e6
    assert load_checkpoint(CHECKPOINTS / "three-stream.safetensors").saliency == "border-contrast-1"


def test_the_shipped_baseline_was_trained_alike_but_for_the_papers_terms():
    full, baseline = (
        load_checkpoint(path).network.settings
        for path in (SHIPPED, CHECKPOINTS / "cosine.safetensors")
    )
    assert baseline == replace(full, absolute=False, recon_weight=0, mid_weight=0, ease_in=False)


@pytest.mark.parametrize(
    ("version", "optimiser", "gave"),
    [
        (1, "sgd", [0.2900, 0.1170, 0.2803, 0.1106]),
        (2, "muon", [0.1085, 0.2421, 0.1353, 0.0727]),
        (3, "muon", [0.0105, 0.1267, 0.2334, 0.2217]),
    ],
)
def test_every_version_opens_and_gives_the_features_that_it_gave(version, optimiser, gave):
    path = Path(__file__).parents[1] / f"fixtures/version-{version}.safetensors"
    network = load_checkpoint(path).network
    near = network.parts(network(torch.linspace(0, 1, 3072).view(1, 3, 32, 32)))["near"]
    assert near[0, :4].tolist() == pytest.approx(gave, abs=2e-4)
    assert network.settings.optimiser == optimiser and network.settings.ease_in == (version == 3)


def test_a_round_trip_changes_nothing(tmp_path):
    first = load_checkpoint(SHIPPED)
    save_checkpoint(first, tmp_path / "a")
    second = load_checkpoint(tmp_path / "a")
    torch.testing.assert_close(
        first.network.state_dict(), second.network.state_dict(), rtol=0, atol=0
    )
    assert (first.network.settings, first.base.names) == (
        second.network.settings,
        second.base.names,
    )


@pytest.mark.parametrize("kind", ["cut", "flipped", "foreign", "pickle"])
def test_damaged_and_foreign_files(tmp_path, kind):
    whole, path = SHIPPED.read_bytes(), tmp_path / "mine"
    if kind == "pickle":
        torch.save({"a": torch.ones(1)}, path)
    else:
        foreign = safetensors.torch.save({"a": torch.ones(1)})
        path.write_bytes(
            {"cut": whole[:-9], "flipped": whole[:-9] + b"x" * 9, "foreign": foreign}[kind]
        )
    with pytest.raises(ModelError, match="mine is damaged"):
        load_checkpoint(path)


def test_a_newer_format_and_another_detector_are_named(tmp_path, monkeypatch):
    shipped = load_checkpoint(SHIPPED)
    save_checkpoint(Checkpoint(shipped.network, shipped.base, "other-9"), tmp_path / "a")
    with pytest.raises(ModelError, match="other-9"):
        _ = FewShotClassifier(tmp_path / "a").encoder
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", 0)
    with pytest.raises(ModelError, match="newer Fewsight"):
        load_checkpoint(SHIPPED)
