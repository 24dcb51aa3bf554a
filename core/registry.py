"""Every model and head, by name. Nothing heavy is imported until one is loaded."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache, cached

from core.assets import CHECKPOINTS
from core.encoders.backbone_name import BackboneName
from core.errors import InputError, ModelError

if TYPE_CHECKING:
    import torch

    from core.encoders.base import Encoder
    from core.stages.heads.base import Head


@dataclass(frozen=True)
class Download:
    """A backbone that is fetched only when it is chosen."""

    name: str  # as --model would take it
    megabytes: int
    licence: str
    caution: str = ""  # about its scores

    @property
    def size(self) -> str:
        return (
            f"{self.megabytes} MB" if self.megabytes < 1000 else f"{self.megabytes / 1000:.1f} GB"
        )

    @property
    def is_on_disk(self) -> bool:
        return BackboneName.parse(self.name).is_on_disk


@dataclass(frozen=True)
class Registered:
    use: str  # when to choose it, in the page's words
    maker: str  # module:name of what builds it
    method: str  # as a paper's methods would name it
    options: tuple[str, ...] = ()  # the classifier's settings that a head takes
    download: Download | None = None

    @property
    def make(self) -> Callable[..., Any]:
        return resolve_name(f"core.{self.maker}")


_DINOV2 = "frozen DINOv2-S with registers (Oquab et al., 2024; Darcet et al., 2024)"
_OUR_POOLING = (
    "with mid-level features after Zou et al., 2021, and foreground pooling after Wang et al., 2020"
)


def _domain_model(use: str, network: str, download: Download) -> Registered:
    method = f"frozen {network}, {_OUR_POOLING}"
    return Registered(use, "encoders.fused:on_any_backbone", method, download=download)


# A model with a file in checkpoints/ is built from a checkpoint, its own or one that the user
# trained by the method of the same name. One with a download is built from that backbone's name,
# and the others from a device alone.
MODELS = {
    "default": Registered(
        "Start here. Quick on a laptop, and good on most images.",
        "encoders.fused:default",
        f"{_DINOV2} at 154 pixels, {_OUR_POOLING}",
    ),
    "thorough": Registered(
        "The same network at two resolutions: slower, and a little more accurate.",
        "encoders.fused:thorough",
        f"{_DINOV2} at 154 and 224 pixels, {_OUR_POOLING}",
    ),
    "residual": Registered(
        "Zou et al.'s small network with residual prediction. For studying that paper.",
        "encoders.residual_encoder:ResidualEncoder",
        "a small network trained by residual prediction (Zou et al., 2021)",
    ),
    "three-stream": Registered(
        "Wang et al.'s three small networks. For studying that paper.",
        "encoders.streams_encoder:ThreeStreamEncoder",
        "three small networks for image, foreground and background (Wang et al., 2020)",
    ),
    "dinobloom": _domain_model(
        "For single cells of blood and bone marrow.",
        "DinoBloom-S (Koch et al., 2024)",
        Download(
            "hf-hub:1aurent/vit_small_patch14_224.dinobloom",
            87,
            "Apache 2.0",
            "DinoBloom has seen the sources of Fewsight's blood sets, "
            "so it may score too well on them.",
        ),
    ),
    "rad-dino": _domain_model(
        "For chest X-rays. Slow without a GPU.",
        "RAD-DINO (Pérez-García et al., 2025)",
        Download("hf-hub:microsoft/rad-dino@110cbc18d5133582e320b43d53bf5c44e410c936", 346, "MIT"),
    ),
    "phikon": _domain_model(
        "For tiles of H&E pathology slides.",
        "Phikon (Filiot et al., 2023)",
        Download(
            "hf-hub:owkin/phikon@057cc0295895c2df3dd7681a89680da6015cbefe",
            346,
            "Owkin non-commercial",
        ),
    ),
    "midnight": _domain_model(
        "For tiles of H&E pathology slides. Very large, and very slow without a GPU.",
        "Midnight-12k (Karasikov et al., 2025)",
        Download(
            "hf-hub:kaiko-ai/midnight@adc6b15679c981cce6f9b018bbad09d16eeeda9f"
            "?mean=0.5&std=0.5&antialias=false",
            4546,
            "MIT",
        ),
    ),
}

HEADS = {
    "ridge": Registered(
        "Weighs what tells your classes apart. The best all-rounder.",
        "stages.heads.ridge:RidgeHead",
        "class-balanced ridge regression",
    ),
    "prototypes": Registered(
        "Takes the class whose average example is closest.",
        "stages.heads.prototypes:PrototypeHead",
        "the nearest class mean",
    ),
    "knowledge": Registered(
        "Wang et al.'s head, for rare classes among common ones. It uses the class names.",
        "stages.heads.knowledge:KnowledgeHead",
        "a classifier with semantic soft labels and imbalance control (Wang et al., 2020)",
        ("words", "knowledge"),
    ),
}


def download_of(model: str) -> Download | None:
    return MODELS[model].download if model in MODELS else None


def load_encoder(model: str | Path, device: torch.device) -> Encoder:
    """A model of the registry, a checkpoint file, or a backbone by its name."""
    name = str(model)
    path = CHECKPOINTS / f"{name}.safetensors" if name in MODELS else Path(name)
    if os.path.isfile(path):  # unlike Path's, it accepts a name too long for a file
        return _load(path.absolute(), path.stat().st_mtime_ns, device)
    return _load(name, None, device)


def make_head(name: str, **settings: Any) -> Head:
    if name not in HEADS:
        raise InputError(f"There is no head called {name!r}. Use {', '.join(HEADS)}.")
    return HEADS[name].make(*(settings[option] for option in HEADS[name].options))


# Visitors who arrive together share one copy, and a slow download holds up no other model.
@cached(LRUCache(16), condition=threading.Condition())
def _load(source: str | Path, modified: int | None, device: torch.device) -> Encoder:
    import torch

    from core.devices import device_work
    from core.encoders.checkpoints import load_checkpoint
    from core.encoders.fused import on_any_backbone

    # Weights made in inference mode could never give a heatmap.
    with torch.inference_mode(False), device_work():
        if modified is not None:
            checkpoint = load_checkpoint(Path(source))
            return MODELS[checkpoint.network.settings.method].make(Path(source), checkpoint, device)
        if download := download_of(str(source)):
            try:
                return MODELS[str(source)].make(download.name, device)
            except ModelError as error:
                raise ModelError(f"{error} Meanwhile, choose another model.") from error
        if source in MODELS:
            return MODELS[str(source)].make(device)
        from core.encoders.pretrained import is_backbone_name  # and so timm

        if is_backbone_name(str(source)):
            return on_any_backbone(str(source), device)
    raise ModelError(
        f"There is no model called {source!r}. Use {', '.join(MODELS)}, a checkpoint file, "
        "a timm name such as resnet50.a1_in1k, or hf-hub:owner/name."
    )
