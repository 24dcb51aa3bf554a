import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import torch

from core import FewShotClassifier, FewsightError
from core.encoders.checkpoints import load_checkpoint
from core.encoders.training_settings import TrainingSettings
from core.training.augmentation import augment
from core.training.dataset import holds_clips
from core.training.loop import Observer, train
from tests.pictures import CELLS, TEXTURES

TINY = TrainingSettings(
    "residual", width=8, size=32, crop=32, epochs=4, batch_size=12, learning_rate=0.05
)
MUON = replace(TINY, optimiser="muon", learning_rate=0.012)


def log_of(path):
    return [json.loads(line) for line in path.with_suffix(".log.jsonl").read_text().splitlines()]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("settings", [TINY, replace(MUON, ease_in=True)])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, settings):
    def die(stage, done, total):
        if (stage, done) == ("Training", 8):
            raise Killed

    train(CELLS, tmp_path / "whole", settings, device="cpu")
    with pytest.raises(Killed):
        train(CELLS, tmp_path / "resumed", settings, device="cpu", observer=Observer(die))
    with pytest.raises(FewsightError, match="other settings"):
        train(CELLS, tmp_path / "resumed", replace(settings, seed=1))
    if settings.optimiser == "sgd":  # as version 0.1.0 left it
        plan = tmp_path / "resumed.run" / "plan.json"
        later = ', "optimiser": "sgd", "ease_in": false'
        plan.write_text(plan.read_text().replace(later, ""))
        assert "optimiser" not in plan.read_text()
    epochs = []
    train(
        CELLS, tmp_path / "resumed", settings, device="cpu", observer=Observer(epoch=epochs.append)
    )
    assert [record["epoch"] for record in epochs] == [3, 4]
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "resumed").read_bytes()
    assert not list(tmp_path.glob("*.run"))


@pytest.mark.parametrize(
    ("settings", "losses"),
    [
        (TINY, {"classification", "recon", "mid"}),
        (replace(MUON, width=4), {"classification"}),
        (replace(TINY, method="three-stream", sgm_weight=0.02, per_class=6), {"foreground", "sgm"}),
    ],
)
def test_a_trained_checkpoint_works_as_a_model(tmp_path, cells, settings, losses):
    train(CELLS, tmp_path / "mine", replace(settings, epochs=10), validation=TEXTURES)
    log = log_of(tmp_path / "mine")
    assert log[-1]["total"] < log[0]["total"] and {*losses, "validation_1_shot"} <= set(log[0])
    assert len(FewShotClassifier(tmp_path / "mine").fit(*cells[:2]).classify(cells[2])) == 12


def test_two_processes_under_torchrun(tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    here = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    options = ["--width=8", "--size=32", "--epochs=6", "--batch-size=12", "--optimiser=muon"]
    command = [
        "-m",
        "demo",
        "train",
        "residual",
        CELLS,
        "--out",
        tmp_path / "a",
        "--device=cpu",
        *options,
    ]
    subprocess.run([*launch, *here, *command], check=True, timeout=300)
    log = log_of(tmp_path / "a")
    assert [record["epoch"] for record in log] == [1, 2, 3, 4, 5, 6]
    assert log[-1]["total"] < log[0]["total"]
    assert load_checkpoint(tmp_path / "a").base.names == ["healthy", "parasite", "sickle"]


def moving_bars(seed, down):
    """Every clip holds the same kind of frames; only their order tells the classes apart."""
    rng = np.random.default_rng(seed)
    rows = (np.arange(32) + rng.integers(16) - 2 * np.arange(8)[:, None]) % 16 < 6
    clip = np.broadcast_to(rows[:, :, None, None] * rng.integers(120, 256, 3), (8, 32, 32, 3))
    return np.ascontiguousarray(clip if down else clip[::-1], np.uint8)


def test_the_temporal_layer_learns_what_only_motion_shows(tmp_path):
    for seed in range(32):
        folder = tmp_path / "clips" / ("down" if seed % 2 else "up")
        folder.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / f"{seed}.tif", moving_bars(seed, seed % 2), photometric="rgb")
    assert holds_clips(tmp_path / "clips") and not holds_clips(CELLS)
    train(
        tmp_path / "clips", tmp_path / "motion", replace(TINY, frames=8, epochs=60, batch_size=16)
    )
    clips, labels = [moving_bars(n, n % 2) for n in range(100, 150)], [0, 1] * 25

    def accuracy(model):
        guesses = FewShotClassifier(model).fit(clips[:10], labels[:10]).predict(clips[10:])
        return np.mean(np.array(guesses) == labels[10:])

    assert accuracy("residual") < 0.7 < 0.8 < accuracy(tmp_path / "motion")


def test_a_clips_frames_are_augmented_alike_and_masks_stay_masks():
    still = torch.randint(0, 2, (1, 1, 40, 40, 4), dtype=torch.uint8) * 255
    first, second = augment(still.expand(1, 2, -1, -1, -1), 32, True, torch.Generator())
    assert first.equal(second) and first[3].unique().tolist() == [0, 1]
