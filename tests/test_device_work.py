"""Whatever touches a device does so inside `device_work`, or Apple's GPU would abort."""

import traceback

import pytest
import torch
from torch.nn.modules.module import register_module_forward_pre_hook

from core import FewShotClassifier, Region, devices, read_sample, registry
from core.encoders.backbones import load_backbone
from core.encoders.cache import MemoryStore
from core.explain.faithfulness import blur_test
from core.explain.layer_maps import LayerMaps
from core.explain.layer_study import LayerStudy
from core.explain.matches import matching_spots
from core.explain.painting import answer_without
from core.finding.finder import ObjectFinder
from tests.pictures import CAT, noise


@pytest.fixture
def unguarded(monkeypatch):
    """Where a network was moved or run, or a result fetched, without the turn."""
    places = set()

    def check(*_):
        if not devices._turn._is_owned():
            ours = [f for f in traceback.extract_stack() if "/core/" in f.filename]
            places.add(f"{ours[-1].filename}: {ours[-1].name}")

    for owner, name in [(torch.Tensor, "cpu"), (torch.nn.Module, "to")]:
        plain = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, plain=plain, **k: check() or plain(*a, **k))
    monkeypatch.setitem(devices._faults, torch.device("mps"), "")
    with register_module_forward_pre_hook(check):
        yield places


@pytest.mark.parametrize("model", ["default", "residual", "three-stream"])
def test_classifying_and_explaining(unguarded, model):
    registry._load.cache_clear()
    images = [noise(900 + n) for n in range(4)]
    classifier = FewShotClassifier(model, "cpu", head="ridge", store=MemoryStore())
    classifier.fit(images, list("aabb")).classify([read_sample(CAT)])
    encoder, sample = classifier.encoder, read_sample(CAT)
    why, fitted = classifier.explain(CAT), classifier.fitted
    blur_test(encoder, fitted, why, why.cam)
    answer_without(encoder, fitted, classifier.described([CAT])[0], [[(0.5, 0.5)]], 0.1)
    LayerMaps(encoder, sample, 0).colours(encoder.shown_layers[0])
    matching_spots(encoder, sample, 0.5, 0.5, {0: sample})
    LayerStudy(encoder, classifier.fitted, classifier.examples)
    encoder.reconstruction(sample, 0)
    classifier.set_params(region=Region(threshold=0.5)).described(images)
    assert unguarded == set()


def test_finding_objects(unguarded):
    load_backbone.__wrapped__.cache_clear()
    field, marks = noise(900, 160), [((10, 10, 50, 50), "a"), ((90, 90, 130, 130), "a")]
    ObjectFinder(device="cpu", tile_store=MemoryStore()).fit([field], [marks]).find(field)
    assert unguarded == set()


def test_a_heatmap_that_does_not_fit_says_what_to_do(classifier, monkeypatch):
    def full(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(torch.autograd, "grad", full)
    with pytest.raises(devices.DeviceMemoryError, match="--device cpu"):
        classifier.explain(CAT)
