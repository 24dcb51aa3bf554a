"""Stored descriptors are trusted while RECIPE_VERSION stands, so results must stand with it.

`python -m tests.encoders.test_golden` records the figures of a new version.
"""

import json
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import torch

from core import FewShotClassifier, Region, read_image
from core.encoders.base import RECIPE_VERSION
from core.encoders.cache import MemoryStore
from core.encoders.pipeline import describe
from core.encoders.saliency import SaliencyDetector
from core.registry import HEADS, MODELS
from tests.pictures import CAT, CELLS, split

GOLDEN = Path(__file__).parents[1] / "fixtures" / "golden.json"
SHIPPED = [name for name, model in MODELS.items() if not model.download]
TOLERANCE = 0.03  # OpenCV's resizing differs between processors by up to about 0.012
ADVICE = (
    "Results differ from those recorded for RECIPE_VERSION. If that is meant, raise RECIPE_VERSION "
    "in core/encoders/base.py, and run `python -m tests.encoders.test_golden`."
)


class InFloat32:
    """An encoder without int8 or half precision, whose rounding differs between processors."""

    def __init__(self, encoder):
        self._encoder = encoder

    def __getattr__(self, name):
        return getattr(self._encoder, name)

    @torch.no_grad()
    def describe(self, clips):
        return torch.stack([self._encoder.trace_clip(clip).descriptor for clip in clips])


def fixed_masks(self, frames, side, threshold=None):
    """The detector has a version of its own, and rounding can move its outline."""
    mask = np.zeros((len(frames), side, side), np.uint8)
    mask[:, side // 4 : -side // 4, side // 3 :] = 255
    return mask


@patch.object(SaliencyDetector, "masks", fixed_masks)
def figures_of(model):
    """Each part of each view along fixed directions, and each head's scores."""
    classifier = FewShotClassifier(model, "cpu")
    encoder, (files, labels, *_) = InFloat32(classifier.encoder), split(CELLS, shots=1)

    def described(images, views, region=None):
        return list(describe(images, encoder, MemoryStore(), views, region or Region()))

    cat = read_image(CAT)[:150]
    rows = torch.cat(
        [
            described([cat], len(encoder.views))[0].descriptors,
            described([cat], 1, Region((0.1, 0.2, 0.9, 1), 0.4))[0].descriptors,
            described([np.stack([cat, cat[::-1]])], 1)[0].descriptors,
        ]
    )
    figures, pieces = {}, rows.split(list(encoder.widths.values()), 1)
    for part, piece in zip(encoder.widths, pieces, strict=True):
        directions = np.random.RandomState(0).normal(size=(piece.shape[1], 2))
        figures[part] = piece.numpy() @ directions
    examples = classifier.labelled(described(files, 3), labels)
    for head in HEADS:
        scorer = (
            FewShotClassifier(model, "cpu", head=head).learner(examples.parts).fit(examples.support)
        )
        figures[f"{head} head"] = scorer(examples.parts(rows[:2])).numpy()
    return {
        name: values.astype(float).round(4).ravel().tolist() for name, values in figures.items()
    }


def differences(model):
    golden = json.loads(GOLDEN.read_text())
    assert golden["recipe_version"] == RECIPE_VERSION, ADVICE
    recorded, found = golden[model], figures_of(model)
    return [
        name
        for name in recorded | found
        if found.get(name, []) != pytest.approx(recorded.get(name, []), abs=TOLERANCE)
    ]


@pytest.mark.parametrize("model", SHIPPED)
def test_results_change_only_with_the_recipe_version(model):
    assert not differences(model), ADVICE


def test_a_small_change_of_recipe_would_show(monkeypatch):
    monkeypatch.setattr("cv2.INTER_AREA", cv2.INTER_LINEAR)
    assert differences("residual")


if __name__ == "__main__":
    if GOLDEN.exists() and json.loads(GOLDEN.read_text())["recipe_version"] == RECIPE_VERSION:
        raise SystemExit("This RECIPE_VERSION is recorded already. Raise it first.")
    lines = {"recipe_version": RECIPE_VERSION} | {model: figures_of(model) for model in SHIPPED}
    body = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in lines.items())
    GOLDEN.write_text(f"{{\n{body}\n}}\n")
