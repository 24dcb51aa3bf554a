"""From names to an encoder and a head."""

import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from core.assets import CHECKPOINTS
from core.catalogue import HEADS, MODELS
from core.devices import choose_device
from core.encoders.backbones import DINOV2, is_timm_name, load_backbone
from core.encoders.base import Encoder
from core.encoders.checkpoints import BaseSet
from core.encoders.fused import DEFAULT, THOROUGH, FusedEncoder, Recipe
from core.encoders.saliency import shared_detector
from core.encoders.trained import TrainedEncoder
from core.errors import FewsightError, InputError, ModelError
from core.heads.base import Head
from core.heads.knowledge import KnowledgeHead, KnowledgeSettings
from core.heads.prototypes import PrototypeHead
from core.heads.ridge import RidgeHead
from core.heads.words import DEFAULT_VECTORS, WordVectors

_RECIPES = {"default": DEFAULT, "thorough": THOROUGH}
_loading = threading.Lock()  # so that visitors who arrive together share one copy


def load_encoder(model: str | Path, device: torch.device) -> Encoder:
    """A shipped model, a checkpoint file, or a timm backbone."""
    name = str(model)
    path = CHECKPOINTS / f"{name}.safetensors" if name in MODELS else Path(name)
    with _loading:
        if name not in _RECIPES and path.is_file():
            return _trained(path.absolute(), path.stat().st_mtime_ns, device)
        if name in _RECIPES or is_timm_name(name):
            return _fused(name, device)
    raise ModelError(
        f"There is no model called {name!r}. Use {', '.join(MODELS)}, a checkpoint file, "
        "or a timm name such as resnet50.a1_in1k."
    )


def warm_up(device_name: str) -> None:
    """Loads the default model and the detector. A failure will be reported when they are used."""
    with suppress(FewsightError):
        device = choose_device(device_name)
        load_encoder("default", device)
        shared_detector(device).detect(np.zeros((8, 8, 3), np.uint8))


@lru_cache(8)
def _trained(path: Path, modified: int, device: torch.device) -> Encoder:
    return TrainedEncoder(path, device)


@lru_cache(8)
def _fused(name: str, device: torch.device) -> Encoder:
    backbone = load_backbone(DINOV2 if name in _RECIPES else name, device)
    return FusedEncoder(backbone, _RECIPES.get(name) or (Recipe.for_any(backbone),))


def make_head(
    name: str,
    encoder: Encoder,
    feature: tuple[str, ...],
    words: str | Path | None = None,
    knowledge: KnowledgeSettings | None = None,
) -> Head:
    if name not in HEADS:
        raise InputError(f"There is no head called {name!r}. Use {', '.join(HEADS)}.")
    if name != "knowledge":
        return RidgeHead() if name == "ridge" else PrototypeHead()
    stored = encoder.base
    if stored is not None:
        stored = BaseSet(stored.names, encoder.features(stored.descriptors, feature), stored.labels)
    return KnowledgeHead(stored, WordVectors(words or DEFAULT_VECTORS), knowledge)
