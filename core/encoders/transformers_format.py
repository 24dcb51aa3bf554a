"""ViT and DINOv2 as the transformers library saves them, read into timm's VisionTransformer."""

import re
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from timm.layers import SwiGLUPacked, resample_abs_pos_embed
from torch import Tensor

KINDS = ("vit", "dinov2", "dinov2_with_registers")
_ACTIVATIONS = {"gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh"}
_UNUSED = ("classifier.", "pooler.", "embeddings.mask_token")
_RENAMED = {
    rf"^({'|'.join(KINDS)})\.": "",  # a model with a head keeps its backbone under its kind
    r"^embeddings\.cls_token": "cls_token",
    r"^embeddings\.register_tokens": "reg_token",
    r"^embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"^layernorm": "norm",
    r"^encoder\.layer": "blocks",
    r"attention\.attention": "attn",
    r"attention\.output\.dense": "attn.proj",
    r"layernorm_before": "norm1",
    r"layernorm_after": "norm2",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    r"intermediate\.dense|mlp\.weights_in": "mlp.fc1",
    r"output\.dense|mlp\.weights_out": "mlp.fc2",
}


def timm_arguments(config: dict[str, Any]) -> dict[str, Any]:
    """What config.json says, in timm's words. What it omits has transformers' default."""
    is_vit, width = config["model_type"] == "vit", config["hidden_size"]
    activation = config.get("hidden_act", "gelu")
    hidden = config["intermediate_size"] if is_vit else int(width * config.get("mlp_ratio", 4))
    arguments = {
        "num_classes": 0,
        "dynamic_img_size": True,
        "img_size": config.get("image_size", 224),
        "patch_size": config["patch_size"],
        "embed_dim": width,
        "depth": config["num_hidden_layers"],
        "num_heads": config["num_attention_heads"],
        "qkv_bias": config.get("qkv_bias", True),
        "init_values": None if is_vit else 1.0,
        "act_layer": _ACTIVATIONS.get(activation, activation),
    }
    if config.get("use_swiglu_ffn"):  # two thirds as wide, in eights; gate and value side by side
        hidden = 2 * ((hidden * 2 // 3 + 7) // 8 * 8)
        arguments |= {"mlp_layer": SwiGLUPacked, "act_layer": "silu"}
    if config["model_type"] == "dinov2_with_registers":
        arguments |= {"reg_tokens": config.get("num_register_tokens", 4), "no_embed_class": True}
    return arguments | {"mlp_ratio": (hidden + 0.5) / width}  # timm rounds the product down


def normalisation(preprocessor: dict[str, Any], patch: int) -> dict[str, Any]:
    """`mean` and `std` for pixels from 0 to 1, and `size` if it is given."""
    mean, std = (0.0,) * 3, (1.0,) * 3
    if preprocessor.get("do_normalize", True):
        mean, std = preprocessor["image_mean"], preprocessor["image_std"]
    rescaled = preprocessor.get("do_rescale", True)
    top = round(255 * (preprocessor.get("rescale_factor", 1 / 255) if rescaled else 1), 6)
    found = {
        name: (torch.tensor(values, dtype=torch.float64) / top).tolist()
        for name, values in (("mean", mean), ("std", std))
    }
    cropped = preprocessor.get("do_center_crop", True) and preprocessor.get("crop_size")
    size = cropped or preprocessor.get("size")
    if isinstance(size, dict):
        size = size.get("height") or size.get("shortest_edge")
    return found | ({"size": size // patch * patch} if size else {})


def network(config: dict[str, Any], weights: Path, size: int, options: dict[str, Any]) -> Any:
    """timm smooths the position embeddings as it shrinks them, and transformers' plain DINOv2
    does not. The option `antialias=False` follows transformers, at `size`.
    """
    arguments, state = timm_arguments(config) | options, _state(weights)
    if not arguments.pop("antialias", True):
        grid, prefix = [size // config["patch_size"]] * 2, int("reg_token" not in state)
        state["pos_embed"] = resample_abs_pos_embed(
            state["pos_embed"], grid, num_prefix_tokens=prefix, antialias=False
        )
        arguments["img_size"] = size
    with torch.device("meta"):  # a billion random weights would double the memory needed
        model = timm.create_model("vit_base_patch16_224", **arguments)
    model.load_state_dict(state, assign=True)
    for module in model.modules():
        if isinstance(module, torch.nn.LayerNorm):
            module.eps = config.get(
                "layer_norm_eps", 1e-12 if config["model_type"] == "vit" else 1e-6
            )
    return model


def _state(weights: Path) -> dict[str, Tensor]:
    state = {}
    for key, tensor in load_file(weights).items():
        for pattern, name in _RENAMED.items():
            key = re.sub(pattern, name, key)
        if not key.startswith(_UNUSED):
            state[key] = tensor.float()
    for key in [key for key in state if ".query." in key]:
        parts = [state.pop(key.replace("query", part)) for part in ("query", "key", "value")]
        state[key.replace("query", "qkv")] = torch.cat(parts)
    if "reg_token" in state:  # timm then gives positions to patches alone
        state["cls_token"] = state["cls_token"] + state["pos_embed"][:, :1]
        state["pos_embed"] = state["pos_embed"][:, 1:]
    return state
