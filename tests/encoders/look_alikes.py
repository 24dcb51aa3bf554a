"""Tiny models with random weights, saved as the published ones are."""

import json

import safetensors.torch
import timm
import torch
from torch.nn import functional

from core.encoders.backbone_name import BackboneName
from core.registry import MODELS

WIDTH, HEADS, DEPTH = 24, 2, 4
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_COMMON = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": DEPTH}
DINOV2 = _COMMON | {"model_type": "dinov2", "patch_size": 14, "image_size": 518, "mlp_ratio": 4}
DINOV2 |= {"layer_norm_eps": 1e-6}
SWIGLU = DINOV2 | {"use_swiglu_ffn": True}
REGISTERS = DINOV2 | {"model_type": "dinov2_with_registers", "num_register_tokens": 4}
VIT = _COMMON | {"model_type": "vit", "patch_size": 16, "image_size": 224, "intermediate_size": 50}
VIT |= {"layer_norm_eps": 1e-12}
_XRAY = {"image_mean": [0.5307] * 3, "image_std": [0.2583] * 3}
_PUBLISHED = {
    "rad-dino": (DINOV2, _XRAY | {"crop_size": {"height": 518, "width": 518}}),
    "phikon": (VIT, IMAGENET | {"size": {"height": 224, "width": 224}}),
    "midnight": (SWIGLU, None),
}


def save_timm(folder, architecture, arguments, side, **config):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = timm.create_model(architecture, num_classes=0, **arguments).eval()
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    settings = {"input_size": [3, side, side], "mean": [0.5] * 3, "std": [0.25] * 3}
    own = {"architecture": architecture, "model_args": arguments, "pretrained_cfg": settings}
    (folder / "config.json").write_text(json.dumps(own | config))
    return network


def save_transformers(folder, config, preprocessor=IMAGENET, prefix=""):
    """Gives the weights, without the prefix."""
    random, patch = torch.Generator().manual_seed(0), config["patch_size"]
    is_vit = config["model_type"] == "vit"
    tokens = (config["image_size"] // patch) ** 2 + 1
    shapes = {"embeddings.cls_token": (1, 1, WIDTH)}
    shapes["embeddings.position_embeddings"] = (1, tokens, WIDTH)
    if registers := config.get("num_register_tokens"):
        shapes["embeddings.register_tokens"] = (1, registers, WIDTH)
    layers = {"embeddings.patch_embeddings.projection": (WIDTH, 3, patch, patch)}
    layers |= {"layernorm": (WIDTH,)} | ({"pooler.dense": (WIDTH, WIDTH)} if is_vit else {})
    shapes |= {} if is_vit else {"embeddings.mask_token": (1, WIDTH)}
    for block in (f"encoder.layer.{n}." for n in range(DEPTH)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            layers[f"{block}attention.{part}"] = (WIDTH, WIDTH)
        first, second, widen, narrow = (block + name for name in _names(config))
        hidden = 50 if is_vit else 64 if config.get("use_swiglu_ffn") else 96
        layers |= {first: (WIDTH,), second: (WIDTH,), narrow: (WIDTH, hidden)}
        layers[widen] = (hidden * (1 + config.get("use_swiglu_ffn", 0)), WIDTH)
        shapes |= {} if is_vit else {f"{block}layer_scale{n}.lambda1": (WIDTH,) for n in (1, 2)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    state = {name: 0.3 * torch.randn(shape, generator=random) for name, shape in shapes.items()}
    folder.mkdir(parents=True, exist_ok=True)
    saved = {prefix + name: tensor for name, tensor in state.items()}
    safetensors.torch.save_file(saved, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    if preprocessor:
        (folder / "preprocessor_config.json").write_text(json.dumps(preprocessor))
    return state


def forward(config, state, pixels):
    """The network's equations, on the weights as they were saved: every token, after the norm."""

    def pair(name):
        return state[f"{name}.weight"], state[f"{name}.bias"]

    def linear(x, name):
        return functional.linear(x, *pair(name))

    def norm(x, name):
        return functional.layer_norm(x, (WIDTH,), *pair(name), config["layer_norm_eps"])

    embed = pair("embeddings.patch_embeddings.projection")
    patches = functional.conv2d(pixels, *embed, stride=config["patch_size"])[0]
    places = state["embeddings.position_embeddings"][0]
    grid = places[1:].T.unflatten(1, (config["image_size"] // config["patch_size"], -1))
    patches = patches + functional.interpolate(grid[None], patches.shape[1:], mode="bicubic")[0]
    registers = state.get("embeddings.register_tokens", torch.zeros(1, 0, WIDTH))[0]
    x = torch.cat([state["embeddings.cls_token"][0] + places[:1], registers, patches.flatten(1).T])
    for block in (f"encoder.layer.{n}." for n in range(DEPTH)):
        first, second, widen, narrow = (block + name for name in _names(config))
        scales = [state.get(f"{block}layer_scale{n}.lambda1", 1) for n in (1, 2)]
        query, key, value = (
            linear(norm(x, first), f"{block}attention.attention.{part}").chunk(HEADS, 1)
            for part in ("query", "key", "value")
        )
        heads = map(functional.scaled_dot_product_attention, query, key, value, strict=True)
        x = x + scales[0] * linear(torch.cat([*heads], 1), f"{block}attention.output.dense")
        hidden = linear(norm(x, second), widen)
        if config.get("use_swiglu_ffn"):
            hidden = functional.silu(hidden.chunk(2, 1)[0]) * hidden.chunk(2, 1)[1]
        else:
            hidden = functional.gelu(hidden)
        x = x + scales[1] * linear(hidden, narrow)
    return norm(x, "layernorm")[None]


def download(cache, model):
    """Puts a look-alike of a listed model in Hugging Face's cache, at its pinned revision."""
    name = BackboneName.parse(MODELS[model].download.name)
    root, revision = cache / f"models--{name.place.replace('/', '--')}", name.revision or "0" * 40
    folder = root / "snapshots" / revision
    if model in _PUBLISHED:
        save_transformers(folder, *_PUBLISHED[model])
    else:
        small = {"img_size": 224, "embed_dim": WIDTH, "depth": DEPTH, "num_heads": HEADS}
        save_timm(folder, "vit_small_patch14_dinov2", small | {"init_values": 1.0}, 224)
    if not name.revision:
        (root / "refs").mkdir()
        (root / "refs" / "main").write_text(revision)


def _names(config):
    if config["model_type"] == "vit":
        return "layernorm_before", "layernorm_after", "intermediate.dense", "output.dense"
    mlp = ("weights_in", "weights_out") if config.get("use_swiglu_ffn") else ("fc1", "fc2")
    return "norm1", "norm2", *(f"mlp.{name}" for name in mlp)
