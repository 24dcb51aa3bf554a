"""The saved classifier: one safetensors file, laid out as docs/projects.md says."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from core.assess.neighbours import Neighbourhood
from core.assess.novelty import Familiarity
from core.assess.self_check import Shortcut, summarise
from core.cautions import Cautions
from core.data.decoded import ReadOptions
from core.data.file_kinds import CLASSIFIER
from core.data.sample import Region
from core.data.tensor_file import DAMAGE, read_tensors, write_tensors
from core.errors import InputError, StorageError
from core.fitted import Fitted
from core.identity.cases import Identities
from core.identity.copies import SIGNATURE_VERSION
from core.registry import MODELS
from core.stages.heads.base import LinearScores
from core.stages.learner import Scorer
from core.stages.orientation import Orientation
from core.stages.parts import Parts
from core.stages.scaling import Scaling

if TYPE_CHECKING:  # it brings much of SciPy, which whole images can do without
    from core.finding.locator import Locator

FORMAT_VERSION = 2  # a file without a locator is written as version 1, which it is


@dataclass(frozen=True)
class SavedClassifier:
    model: str
    head: str
    region: Region
    fitted: Fitted
    options: ReadOptions
    locator: Locator | None = None  # for one that finds objects in fields


def write_classifier(path: Path, saved: SavedClassifier) -> None:
    """Case ids stay behind, even hashed: a guess at one could be tested."""
    fitted, check = saved.fitted, saved.fitted.check
    if not all(isinstance(label, str | int | float) for label in fitted.classes):
        raise InputError("Only labels that are text or numbers can be saved.")
    scorers = {"scorer": fitted.scorer, "scorer_with_base": fitted.scorer_with_base}
    scorers["scorer_without_cue"] = fitted.scorer_without_cue
    is_file = saved.model not in MODELS and Path(saved.model).is_file()
    header: dict[str, Any] = {
        "format_version": FORMAT_VERSION if saved.locator else 1,
        "model": str(Path(saved.model).absolute()) if is_file else saved.model,
        "head": saved.head,
        "region": asdict(saved.region),
        **asdict(saved.options),
        "judges_slices": fitted.judges_slices,
        "fingerprint": fitted.fingerprint,
        "classes": fitted.classes,
        "parts": asdict(fitted.parts),
        "temperature": fitted.temperature,
        "appearance": fitted.appearance,
        "reach": fitted.familiarity.reach,
        "content_ids": fitted.identities.content_ids,
        "windows": [asdict(window) for window in fitted.identities.windows],
        "duplicates": check.duplicates,
        "origins": check.origins,
        "signature_version": SIGNATURE_VERSION,  # so that a later rule can tell these from its own
        "shortcut": check.shortcut and asdict(check.shortcut),
        "unclear_sides": check.unclear_sides,
        "cautions": asdict(fitted.cautions),
    }
    tensors: dict[str, Any] = {
        "appearance": fitted.familiarity.examples,
        "places": fitted.neighbourhood.examples,
        "places.centre": fitted.neighbourhood.scaling.centre,
        "places.scale": fitted.neighbourhood.scaling.scale,
        "signatures": fitted.identities.signatures,
        "held_out": check.probabilities,
        "labels": check.labels,
        "cases": check.cases,
    }
    for name, scorer in scorers.items():
        if scorer is not None:
            head, scaling = scorer.head, scorer.scaling
            header[name] = {"temperature": head.temperature, "base_names": head.base_names}
            own = vars(scaling) | {"weights": head.weights, "bias": head.bias}
            tensors |= {f"{name}.{key}": tensor for key, tensor in own.items()}
    if saved.locator:
        from core.finding.packing import packed

        header["locator"], coefficients = packed(saved.locator)
        tensors |= coefficients
    tensors["header_sha256"] = _checksum(header)
    copies = {key: torch.as_tensor(value).contiguous().clone() for key, value in tensors.items()}
    write_tensors(path, CLASSIFIER, header, copies)


@torch.inference_mode(False)
def read_classifier(path: Path, name: str | None = None) -> SavedClassifier:
    name = name or path.name
    if not path.is_file():
        raise StorageError(f"There is no file called {path}.")
    try:
        header, tensors = read_tensors(path, CLASSIFIER)
        if header["format_version"] > FORMAT_VERSION:
            raise StorageError(f"{name} was saved by a newer Fewsight. Please upgrade.")
        if not tensors["header_sha256"].equal(_checksum(header)):
            raise ValueError("its header's checksum is wrong")
        fitted, options = _fitted(header, tensors), ReadOptions(header["pages"], header["window"])
        saved = SavedClassifier(
            str(header["model"]), header["head"], Region(**header["region"]), fitted, options
        )
        if "locator" in header:
            from core.finding.packing import unpacked

            saved = replace(saved, locator=unpacked(header["locator"], tensors))
    except DAMAGE as error:
        raise StorageError(f"{name} is damaged, or is not a saved Fewsight classifier.") from error
    beside = path.with_name(Path(saved.model).name or "_")
    moved = saved.model not in MODELS and not Path(saved.model).exists() and beside.is_file()
    return replace(saved, model=str(beside)) if moved else saved


def _checksum(header: dict[str, Any]) -> Tensor:
    """The file's own covers only tensors, and an altered class name would answer wrongly."""
    digest = hashlib.sha256(json.dumps(header).encode()).digest()
    return torch.tensor(list(digest), dtype=torch.uint8)


def _fitted(header: dict[str, Any], tensors: dict[str, Tensor]) -> Fitted:
    def stages(name: str) -> tuple[Orientation, Scaling]:
        centre = tensors[f"{name}.centre"]
        return Orientation(len(centre)), Scaling(centre, tensors[f"{name}.scale"])

    def scorer(name: str) -> Scorer:
        weights, bias, own = tensors[f"{name}.weights"], tensors[f"{name}.bias"], header[name]
        head = LinearScores(weights, bias, own["temperature"], tuple(own["base_names"]))
        return Scorer(*stages(name), head)

    classes, windows = tuple(header["classes"]), tuple(Region(**w) for w in header["windows"])
    signatures = tensors["signatures"].numpy().astype(np.uint8)
    no_ids: tuple[frozenset[str], ...] = (frozenset(),) * len(windows)
    check = summarise(
        tensors["held_out"].numpy(),
        tensors["labels"].numpy(),
        tensors["cases"].numpy(),
        classes,
        [(first, second) for first, second in header["duplicates"]],
        header["origins"],
    )
    if cue := header["shortcut"]:
        spots = tuple((row, tuple(box)) for row, box in cue["spots"])
        check = replace(check, shortcut=Shortcut(cue["label"], spots, tuple(cue["box"])))
    return Fitted(
        header["fingerprint"],
        classes,
        Parts(**header["parts"]),
        scorer("scorer"),
        scorer("scorer_with_base") if "scorer_with_base" in header else None,
        scorer("scorer_without_cue") if cue else None,
        float(header["temperature"]),
        tuple(header["appearance"]),
        Familiarity(tensors["appearance"], float(header["reach"])),
        Neighbourhood(*stages("places"), tensors["places"]),
        Identities(tuple(header["content_ids"]), signatures, windows, no_ids),
        replace(check, unclear_sides=tuple(header["unclear_sides"])),
        bool(header["judges_slices"]),
        Cautions(),
    ).under(Cautions(**header["cautions"]))
