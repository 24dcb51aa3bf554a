import subprocess
import sys

import pytest
import torch

from core import FewsightError, read_image
from core.data.sample import squares
from core.encoders.backbones import DINOV2, load_backbone, load_with_timm
from core.encoders.dinov2 import Dinov2
from tests.pictures import CAT
from tests.serving import APP

CPU = torch.device("cpu")


@pytest.mark.parametrize("side", [154, 224])
def test_it_is_timms_network(side):
    ours, theirs = load_backbone(DINOV2, CPU), load_with_timm(DINOV2, CPU)
    for fact in ("fingerprint", "size", "depth", "patch", "any_size", "is_small"):
        assert getattr(ours, fact) == getattr(theirs, fact)
    frames = squares(read_image(CAT)[None], side)
    own, other = ([b.read(a) for a in b.activations(b.pixels(frames), 12)] for b in (ours, theirs))
    torch.testing.assert_close(list(map(vars, own)), list(map(vars, other)), atol=1e-3, rtol=1e-3)


def test_the_main_job_needs_no_timm():
    job = f"""
import sys
from core import FewShotClassifier, read_image
cat = read_image({str(CAT)!r})
FewShotClassifier(device="cpu").fit([cat, 255 - cat], ["a", "b"]).explain(cat)
sys.exit("timm" in sys.modules)"""
    subprocess.run([sys.executable, "-c", job], check=True, cwd=APP.parent)


def test_a_damaged_file_is_named(tmp_path, monkeypatch):
    (tmp_path / DINOV2).mkdir()
    (tmp_path / DINOV2 / "model.safetensors").write_bytes(b"cut short")
    monkeypatch.setenv("FEWSIGHT_WEIGHTS", str(tmp_path))
    with pytest.raises(FewsightError, match=r"model\.safetensors"):
        Dinov2()
