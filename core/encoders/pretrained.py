"""From a backbone's name to a timm network with its weights, in either format."""

import inspect
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError, safe_open

from core.encoders import transformers_format
from core.encoders.backbone_name import USUAL_SIZE, BackboneName
from core.encoders.weights import WEIGHTS, MissingFileError, find_file, fingerprint_of_file
from core.errors import ModelError

_INPUT_OPTIONS = ("size", "mean", "std")  # ours; the others are timm's
# A saved classifier names its model, and must not point timm at other files.
_REFUSED_OPTIONS = ("pretrained", "checkpoint_path", "cache_dir", "device", "dtype", "in_chans")
_LAYER_SCALE = "blocks.0.ls1.gamma"
_MISFITS = (
    *(RuntimeError, TypeError, ValueError, OSError, SafetensorError),
    *(AssertionError, AttributeError, LookupError, ArithmeticError),  # timm's, at a bad option
)


@dataclass(frozen=True)
class Pretrained:
    model: Any
    fingerprint: str
    size: int | None  # if the name or a preprocessor says so


def is_backbone_name(name: str) -> bool:
    return name.startswith(("hf-hub:", "local-dir:")) or timm.is_model(name.partition("?")[0])


def has_one_grid(model: Any) -> bool:
    """A transformer with the same tokens throughout."""
    forward = getattr(model, "forward_intermediates", None)
    takes = inspect.signature(forward).parameters if forward else ()
    return "return_prefix_tokens" in takes and hasattr(model, "cls_token")


def load_pretrained(text: str, **defaults: Any) -> Pretrained:
    """`defaults` are options for timm that leave the fingerprint alone."""
    name = BackboneName.parse(text)
    if refused := [key for key in name.options if key.startswith(_REFUSED_OPTIONS)]:
        raise ModelError(f"Fewsight sets a model's {refused[0]} itself. Leave it out of the name.")
    inputs = {key: value for key, value in name.options.items() if key in _INPUT_OPTIONS}
    options = {key: _layer(key, v) for key, v in name.options.items() if key not in inputs}
    try:
        config, inputs, weights = _files(name, inputs)
        with torch.random.fork_rng(devices=[]):  # building must not use up the caller's seed
            if config is None:
                model = _timm_network(name, weights, defaults | options)
            else:
                model = transformers_format.network(
                    config, weights, inputs.get("size", USUAL_SIZE), options
                )
    except _MISFITS as error:
        cause = f"its settings lack {error}" if isinstance(error, KeyError) else str(error)
        raise ModelError(
            f"{text} can't be loaded: {' '.join(cause.split())[:200].rstrip('.')}. If its page "
            "gives options for timm, add them to its name, as in NAME?init_values=1e-5."
        ) from error
    model.pretrained_cfg |= {key: inputs[key] for key in inputs.keys() - {"size"}}
    if type(side := options.get("img_size")) is int:
        model.pretrained_cfg["input_size"] = (3, side, side)
    # Equal weights give other descriptors under other settings.
    settings = name.options if config is None else name.options | inputs | {"config": _said(config)}
    return Pretrained(model, fingerprint_of_file(weights, settings), inputs.get("size"))


def _files(
    name: BackboneName, inputs: dict[str, Any]
) -> tuple[dict[str, Any] | None, dict[str, Any], Path]:
    """A transformers model's config, the input options in full, and the weights.

    Those may be gigabytes, so whatever can refuse the model comes first.
    """
    if not name.scheme:
        return None, _checked(inputs), find_file(_repository(name.place))
    if "architecture" in (config := _json(name, "config.json")):
        return None, _checked(inputs), name.file(WEIGHTS)
    return config, _checked(_transformers_inputs(name, config, inputs)), name.file(WEIGHTS)


def _json(name: BackboneName, filename: str) -> dict[str, Any]:
    path = name.file(filename)
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, OSError) as error:
        raise ModelError(f"{path} can't be read as a model's settings.") from error


def _repository(name: str) -> str:
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise ModelError(f"timm has no pretrained weights called {name}.") from error
    if config is None or not config.hf_hub_id:
        raise ModelError(f"timm has no pretrained weights for {name} on Hugging Face.")
    return config.hf_hub_id


def _layer(key: str, value: Any) -> Any:
    """timm takes activations and norms by their short names, but an MLP only as a class."""
    if key == "act_layer" and isinstance(value, str):
        return value.lower()
    if key != "mlp_layer":
        return value
    if not callable(layer := getattr(timm.layers, str(value), None)):
        raise ModelError(f"timm has no mlp_layer called {value}. One that it has is SwiGLUPacked.")
    return layer


def _transformers_inputs(
    name: BackboneName, config: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    if (kind := config.get("model_type")) not in transformers_format.KINDS:
        raise ModelError(
            f"{name.place} is a model of {f'the kind {kind}' if kind else 'no known kind'}. "
            f"Use one in timm's format, or a transformers {', '.join(transformers_format.KINDS)}."
        )
    if {"mean", "std"} <= given.keys():
        return given
    try:
        preprocessor = _json(name, "preprocessor_config.json")
    except MissingFileError as error:
        raise ModelError(
            f"{error} Without it, add the normalisation from the model's page to its name, as in "
            "NAME?mean=0.5&std=0.5."
        ) from error
    return transformers_format.normalisation(preprocessor, config["patch_size"]) | given


def _checked(inputs: dict[str, Any]) -> dict[str, Any]:
    """With three numbers in each of `mean` and `std`."""
    size, checked = inputs.get("size", 1), dict(inputs)
    if type(size) is not int or size < 1:
        raise ModelError(f"A model's size is a number of pixels, not {size!r}.")
    for key in inputs.keys() - {"size"}:
        values = inputs[key] if isinstance(inputs[key], list | tuple) else [inputs[key]]
        numbers = all(type(v) in (int, float) and (key == "mean" or v > 0) for v in values)
        if not numbers or len(values) not in (1, 3):
            above = " above 0" * (key == "std")
            raise ModelError(f"A model's {key} is one number{above} or three, not {inputs[key]!r}.")
        checked[key] = [float(value) for value in values] * (3 // len(values))
    return checked


def _timm_network(name: BackboneName, weights: Path, options: dict[str, Any]) -> Any:
    source, options = f"local-dir:{weights.parent}", {"num_classes": 0} | options
    if not name.scheme:
        source = name.place
        options["pretrained_cfg_overlay"] = {"file": str(weights), "custom_load": False}

    def create(**more: Any) -> Any:
        return timm.create_model(source, pretrained=True, **options | more)

    model = create()
    if not hasattr(model, "forward_intermediates"):  # DenseNet and VGG, in earlier releases
        return create(features_only=True)
    if not has_one_grid(model):
        return model
    with safe_open(weights, "pt") as file:  # where it drops a head, timm forgives unused weights
        if _LAYER_SCALE in set(file.keys()) - model.state_dict().keys():
            raise ValueError("its layer scales would go unused")
    if not getattr(model, "dynamic_img_size", True) and model.patch_embed.img_size[0] > USUAL_SIZE:
        return create(dynamic_img_size=True)
    return model


def _said(config: dict[str, Any]) -> list[Any]:
    """What changes the arithmetic, but not the weights' shapes."""
    return [config.get(key) for key in ("num_attention_heads", "hidden_act", "layer_norm_eps")]
