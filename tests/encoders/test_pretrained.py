"""Loading backbones: both formats, their options, and what is said when it can't be done."""

import errno
import hashlib
import json

import pytest
import torch
from timm.layers import SwiGLUPacked

from core import FewShotClassifier, load_classifier
from core.encoders.backbone_name import BackboneName
from core.encoders.backbones import load_backbone
from core.errors import ModelError
from core.registry import MODELS, load_encoder
from tests.encoders import look_alikes as alike
from tests.encoders.hub import refusing_hub
from tests.pictures import CAT, TEXTURES, noise, split

CPU = torch.device("cpu")
SMALL = {"img_size": 64, "embed_dim": 24, "depth": 2, "num_heads": 2}


@pytest.fixture
def hub(tmp_path):
    with refusing_hub(tmp_path / "cache") as hub:
        yield hub


def last_block(backbone, frames):
    """In float32, whatever the processor."""
    return backbone.read(backbone.activations(backbone.pixels(frames), backbone.depth)[-1])


def test_dinov2_in_transformers_format_is_timms_copy():
    names = "hf-hub:facebook/dinov2-small", "vit_small_patch14_dinov2.lvd142m"
    ours, timms = (
        FewShotClassifier(name, "cpu").described([CAT])[0].descriptors.numpy() for name in names
    )
    assert ours == pytest.approx(timms, abs=1e-5) and ours.std() > 1e-3


@pytest.mark.parametrize(
    ("config", "prefix", "options"),
    [
        (alike.VIT, "", ""),
        (alike.VIT, "vit.", ""),
        (alike.DINOV2, "dinov2.", "?size=518"),
        (alike.SWIGLU, "", "?antialias=false"),
        (alike.REGISTERS, "", "?size=518"),
        (alike.REGISTERS, "", "?size=112&antialias=false"),
    ],
)
def test_transformers_weights_compute_what_their_equations_say(config, prefix, options, tmp_path):
    state = alike.save_transformers(tmp_path, config, prefix=prefix)
    backbone = load_backbone(f"local-dir:{tmp_path}{options}", CPU)
    frames = noise(0, backbone.size)[None]
    mean, std = map(torch.tensor, alike.IMAGENET.values())
    pixels = ((torch.from_numpy(frames) / 255 - mean) / std).permute(0, 3, 1, 2)
    expected, found = alike.forward(config, state, pixels), last_block(backbone, frames)
    patches = expected[:, 1 + config.get("num_register_tokens", 0) :]
    torch.testing.assert_close(found.summary, expected[:, 0], atol=1e-4, rtol=0)
    torch.testing.assert_close(found.patches.flatten(1, 2), patches, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("preprocessor", "options", "size", "white"),
    [
        ({"image_mean": 0.5, "image_std": 0.25, "size": {"shortest_edge": 256}}, "", 252, 2),
        ({"do_normalize": False, "size": 256, "crop_size": {"height": 112}}, "", 112, 1),
        ({"do_normalize": False, "do_rescale": False}, "", 224, 255),
        ({"image_mean": 0.5, "image_std": 0.25}, "?mean=0&size=70", 70, 4),
        (None, "?mean=0.5,0.5,0.5&std=0.1", 224, 5),
    ],
)
def test_size_and_normalisation(preprocessor, options, size, white, tmp_path):
    alike.save_transformers(tmp_path, alike.DINOV2, preprocessor)
    backbone = load_backbone(f"local-dir:{tmp_path}{options}", CPU)
    assert backbone.size == size
    assert backbone.pixels(noise(0, 14)[None] | 255).numpy() == pytest.approx(white, rel=1e-4)


@pytest.mark.parametrize("classes", [0, 1000])  # with a head to drop, timm loads leniently
def test_options_reach_timm_and_a_forgotten_one_is_no_silent_loss(classes, tmp_path):
    extra = {"init_values": 0.5, "mlp_layer": SwiGLUPacked, "act_layer": "silu"}
    network = alike.save_timm(tmp_path, "vit_tiny_patch16_224", SMALL | extra, 64, model_args=SMALL)
    config = json.loads((tmp_path / "config.json").read_text())
    config["pretrained_cfg"] |= {"num_classes": classes, "classifier": "head"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    name = f"local-dir:{tmp_path}?mlp_layer=SwiGLUPacked&act_layer=SiLU"
    with pytest.raises(ModelError, match=r"NAME\?init_values=1e-5"):
        load_backbone(name, CPU)
    backbone, frames = load_backbone(f"{name}&init_values=1e-5", CPU), noise(0, 64)[None]
    found = last_block(backbone, frames)
    torch.testing.assert_close(found.summary, network(backbone.pixels(frames)).detach())


def test_options_change_the_fingerprint_and_are_saved(tmp_path):
    folder = tmp_path / "why?"
    alike.save_timm(folder, "vit_tiny_patch16_224", SMALL, 64)
    digest = hashlib.sha256((folder / "model.safetensors").read_bytes()).hexdigest()[:16]
    assert load_backbone(f"local-dir:{folder}", CPU).fingerprint == digest
    name = f"local-dir:{folder.rename(tmp_path / 'net')}?img_size=96&std=0.1"
    assert load_backbone(name, CPU).fingerprint != digest
    examples, labels, queries, _ = split(TEXTURES, shots=1)
    classifier = FewShotClassifier(name, "cpu").fit(examples, labels)
    classifier.save(tmp_path / "saved")
    again = load_classifier(tmp_path / "saved", "cpu")
    assert again.encoder.size == 96
    assert again.predict_proba(queries) == pytest.approx(classifier.predict_proba(queries))


def test_names():
    name = BackboneName.parse("hf-hub:a/b@v1?x=1e+5&y=true&z=silu")
    assert name == BackboneName("hf-hub", "a/b", "v1", {"x": 1e5, "y": True, "z": "silu"})
    assert BackboneName.parse("local-dir:C:\\a@b").place == "C:\\a@b"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"model_type": "swin"}, "", "of the kind swin. Use one in timm's format"),
        ({"model_type": None}, "", "no known kind"),
        ({"hidden_size": 48}, "", "can't be loaded.*size mismatch"),
        ({"num_hidden_layers": 3}, "", "can't be loaded.*Unexpected key"),
        ({}, "?size", "options look like"),
        ({}, "?size=big", "number of pixels"),
        ({}, "?size=100", "can't take 100 pixels.*multiple of 14"),
        ({}, "?std=0", "above 0"),
        ({}, "?mean=1,2", "one number or three"),
        ({}, "?colour=red", "can't be loaded.*colour"),
        ({}, "?mlp_layer=Nothing", "no mlp_layer called"),
        ({}, "?checkpoint_path=other", "sets a model's checkpoint_path itself"),
    ],
)
def test_bad_settings_are_named(change, options, message, tmp_path):
    alike.save_transformers(tmp_path, alike.DINOV2)
    (tmp_path / "config.json").write_text(json.dumps(alike.DINOV2 | change))
    with pytest.raises(ModelError, match=message):
        load_encoder(f"local-dir:{tmp_path}{options}", CPU)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("preprocessor_config.json", None, r"is missing.*NAME\?mean=0.5&std=0.5"),
        ("preprocessor_config.json", "{}", "lack 'image_mean'"),
        ("config.json", "<html>", "can't be read"),
        ("model.safetensors", "half a file", "can't be loaded"),
        ("model.safetensors", None, "is missing"),
    ],
)
def test_bad_files_are_named(file, content, message, tmp_path):
    alike.save_transformers(tmp_path, alike.DINOV2)
    (tmp_path / file).write_text(content) if content else (tmp_path / file).unlink()
    with pytest.raises(ModelError, match=message):
        load_encoder(f"local-dir:{tmp_path}", CPU)


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (401, "GatedRepo", "gated: ask for access at https://huggingface.co/a/b, then sign in"),
        (403, "GatedRepo", "gated"),
        (404, "RepoNotFound", "no public model of that name"),
        (404, "RevisionNotFound", "no revision v1"),
        (404, "EntryNotFound", "a/b has no config.json"),
        (403, "", r"refused it \(HTTP 403\)"),
    ],
)
def test_a_refusal_is_not_blamed_on_the_connection(status, code, message, hub):
    hub.status, hub.code = status, code
    with pytest.raises(ModelError, match=message) as raised:
        load_encoder("hf-hub:a/b@v1", CPU)
    assert "internet" not in str(raised.value) and hub.asked[0] == "/a/b/resolve/v1/config.json"


def test_a_timeout_that_means_never_still_reaches_the_hub(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10**10)
    with pytest.raises(ModelError, match="refused"):
        load_encoder("hf-hub:a/b", CPU)


def test_a_full_disk_is_not_blamed_on_the_connection(hub, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", full)
    with pytest.raises(ModelError, match=r"No space left on device.*HF_HOME"):
        load_encoder("phikon", CPU)


@pytest.mark.parametrize(
    ("model", "size"), [("dinobloom", 224), ("rad-dino", 518), ("phikon", 224), ("midnight", 224)]
)
def test_a_listed_model_is_asked_for_at_its_revision_and_only_once(model, size, hub):
    download = MODELS[model].download
    name = BackboneName.parse(download.name)
    assert not download.is_on_disk and not hub.asked
    with pytest.raises(ModelError, match="refused"):
        load_encoder(model, CPU)
    assert hub.asked == [f"/{name.place}/resolve/{name.revision or 'main'}/config.json"]
    alike.download(hub.cache, model)
    assert download.is_on_disk and load_encoder(model, CPU).size == size and len(hub.asked) == 1


def test_a_listed_model_from_a_folder_of_weights(tmp_path, hub, monkeypatch):
    monkeypatch.setenv("FEWSIGHT_WEIGHTS", str(tmp_path))
    assert not MODELS["phikon"].download.is_on_disk
    alike.save_transformers(tmp_path / "phikon", alike.VIT)
    assert MODELS["phikon"].download.is_on_disk
    assert len(load_encoder("phikon", CPU).layers) == alike.DEPTH and not hub.asked
