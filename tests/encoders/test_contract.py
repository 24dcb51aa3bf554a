"""What every model and head must do. Other backbones are tiny, with random weights."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import timm
import torch

from core import FewShotClassifier, Region, read_image, read_sample
from core.data.sample import shrink
from core.encoders.backbones import load_backbone
from core.explain.layer_maps import LayerMaps
from core.explain.layer_study import LayerStudy, layer_weights
from core.registry import HEADS, MODELS, download_of
from tests.encoders import look_alikes
from tests.encoders.hub import refusing_hub
from tests.pictures import CAT, TEXTURES, noise, save, split

SIDE, DEPTH = 64, 6
VIT = {"img_size": SIDE, "embed_dim": 32, "depth": DEPTH, "num_heads": 2}
TINY = {
    "vit": ("vit_tiny_patch16_224", VIT),
    "vit, no class token": (
        "vit_tiny_patch16_224",
        VIT | {"class_token": False, "global_pool": "avg"},
    ),
    "dinov3": ("vit_small_patch16_dinov3", VIT | {"init_values": 1.0}),
    "beit": ("beit_base_patch16_224", VIT | {"init_values": 1.0}),
    "resnet": ("test_resnet", {"zero_init_last": False}),
    "swin": (
        "swin_tiny_patch4_window7_224",
        {
            "img_size": SIDE,
            "embed_dim": 8,
            "depths": [1] * 4,
            "num_heads": [1] * 4,
            "window_size": 2,
        },
    ),
    "no forward_intermediates": ("densenet121", {"growth_rate": 8, "block_config": [1] * 4}),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """By name: the network, and the name that Fewsight loads its saved weights by."""

    @cache
    def build(name):
        (architecture, arguments), folder = TINY[name], tmp_path_factory.mktemp("timm")
        network = look_alikes.save_timm(folder, architecture, arguments, SIDE)
        return network, f"local-dir:{folder}"

    return build


@pytest.fixture
def downloaded(options, tmp_path):
    """Whether the model is a download, for which a look-alike then stands in."""
    if not download_of(options.get("model")):
        yield False
        return
    with refusing_hub(tmp_path / "cache") as hub:
        look_alikes.download(hub.cache, options["model"])
        yield True


@pytest.mark.parametrize(
    "options",
    [
        *({"model": name} for name in (*MODELS, *TINY)),
        *({"head": name} for name in HEADS if name != "ridge"),
        {"model": "residual", "feature": "near"},
    ],
    ids=lambda options: " ".join(options.values()),
)
def test_every_model_keeps_the_contract(options, built, downloaded, tmp_path, monkeypatch):
    # As it is in earlier releases of timm.
    monkeypatch.delattr(timm.models.DenseNet, "forward_intermediates", raising=False)
    examples, labels, queries, truth = split(TEXTURES, shots=2)
    untrained = options.get("model") in TINY
    options = {"model": built(options["model"])[1]} if untrained else options
    classifier = FewShotClassifier(**options).fit(examples, labels)
    encoder, fitted = classifier.encoder, classifier.fitted
    assert untrained or downloaded or classifier.score(queries, truth) > 0.6
    own = classifier.classify(examples)
    assert [answer.neighbours[0].index for answer in own] == list(range(6))
    assert classifier.self_check().confusion.sum() == 6

    copy = save(shrink(read_image(examples[0]), 120), tmp_path / "a", format="JPEG", quality=70)
    known = [answer.is_example for answer in classifier.classify([copy, *queries])]
    assert known == [True] + [False] * 12

    clip = np.stack([read_image(query)[:150] for query in queries[:2]])
    why = classifier.explain(clip, frame=1)
    assert why.mask.dtype == bool and why.mask.shape == (150, 192)
    for picture in (why.cam, why.sharp_cam, why.saliency):
        assert picture.shape == (150, 192) and 0 <= picture.min() < picture.max() <= 1
    assert len(why.stream_cams) == (3 if options.get("model") == "three-stream" else 1)
    first, second = (classifier.heatmaps(CAT, *pair) for pair in (labels[1:3], labels[2:0:-1]))
    assert first.sharp_cam.any() and not (first.sharp_cam * second.sharp_cam > 1e-6).any()

    layer = encoder.shown_layers[-1]
    colours = LayerMaps(encoder, read_sample(clip), 1).colours(layer)
    assert colours.shape[2] == 3 and colours.std() > 10
    assert {part for added in encoder.ideas.values() for part in added} <= set(encoder.widths)
    assert LayerStudy(encoder, fitted, classifier.examples).channels(layer)[0].favours in labels
    assert all(layer_weights(encoder, fitted, classifier.examples.support).values())
    plain, *changed = (
        classifier.transform(replace(read_sample(CAT), region=region))
        for region in (Region(), Region(box=(0, 0, 0.5, 0.5)), Region(threshold=0.8))
    )
    assert not any(np.allclose(plain, other) for other in changed)


@pytest.mark.parametrize("gradients", [False, True])
@pytest.mark.parametrize("name", ["vit", "vit, no class token", "dinov3", "beit"])
def test_a_transformer_gives_every_block_and_its_own_class_token(name, gradients, built):
    network, source = built(name)
    backbone, outputs = load_backbone(source, torch.device("cpu")), []
    pixels = backbone.pixels(noise(0, SIDE)[None]).requires_grad_(gradients)
    hooks = [b.register_forward_hook(lambda *call: outputs.append(call[2])) for b in network.blocks]
    final = network.forward_features(pixels)
    for hook in hooks:
        hook.remove()
    with torch.set_grad_enabled(gradients):
        activations = backbone.activations(pixels, backbone.depth)
        last = backbone.read(activations[-1])
    assert len(activations) == DEPTH
    torch.testing.assert_close(activations, outputs)
    summary = final.mean(1) if name == "vit, no class token" else final[:, 0]
    torch.testing.assert_close(last.summary, summary)
    torch.testing.assert_close(last.patches.flatten(1, 2), final[:, -16:])
    if gradients:
        assert all(g.any() for g in torch.autograd.grad(last.summary[0, 0], activations))


@pytest.mark.parametrize(
    ("name", "options", "any_size", "patch"),
    [
        ("vit", "", False, 16),
        ("vit", "?dynamic_img_size=true", True, 16),
        ("dinov3", "", True, 16),
        ("beit", "", False, 16),
        ("resnet", "", True, 32),
        ("swin", "", False, 32),
    ],
)
def test_a_backbone_knows_which_sizes_it_takes(name, options, any_size, patch, built):
    backbone = load_backbone(built(name)[1] + options, torch.device("cpu"))
    assert (backbone.any_size, backbone.patch) == (any_size, patch)
    larger = noise(0, backbone.size + 5 * patch)[None]
    if any_size:
        (tokens,) = backbone.tokens(larger, (backbone.depth,))
        assert tokens.patches.shape[1] * patch == larger.shape[1]
    else:
        with pytest.raises(AssertionError):
            backbone.tokens(larger, (backbone.depth,))
