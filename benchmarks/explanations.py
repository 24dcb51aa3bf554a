"""Whether heatmaps are faithful, and masks are right."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.common import Split, cached_classifier, medical, samples, table, with_mean
from core import read_image
from core.encoders.saliency import shared_detector
from core.explain.faithfulness import blur_test


def run(data: Path) -> None:
    measures = ("hottest", "elsewhere", "rival correlation")
    headings = [
        "Set",
        *(f"{kind}: {measure}" for kind in ("Grad-CAM", "Sharp") for measure in measures),
    ]
    for model, every in (("default", 13), ("residual", 26), ("three-stream", 26)):
        table(
            f"Confidence lost to blurring, {model}",
            headings,
            with_mean(_faithfulness(model, s, every) for s in medical(data)),
        )
    overlaps = [_overlap(file) for file in sorted((data / "ecssd" / "images").iterdir())]
    halves = [float(np.mean(some)) for some in (overlaps, overlaps[::2], overlaps[1::2])]
    table("Foreground IoU on ECSSD", ["All", "Half used for settings", "Other half"], [halves])


def _faithfulness(model: str, split: Split, every: int) -> list[Any]:
    """The rival is the runner-up."""
    classifier, rows = cached_classifier(model).fit(*next(split.episodes(5, 1))), []
    for sample in samples(split.queries[::every]):
        shares = classifier.classify([sample])[0].probabilities
        why, rival = (
            classifier.explain(sample, c) for c in sorted(shares, key=shares.__getitem__)[:-3:-1]
        )
        row = []
        for heat, other in ((why.cam, rival.cam), (why.sharp_cam, rival.sharp_cam)):
            test = blur_test(classifier.encoder, classifier.fitted, sample, heat, why.target)
            row += [test.untouched - test.hottest_blurred, test.untouched - test.elsewhere_blurred]
            row.append(np.corrcoef(heat.ravel(), other.ravel())[0, 1])
        rows.append(row)
    return [split.name, *np.nanmean(rows, 0)]


def _overlap(file: Path) -> float:
    truth = read_image(next((file.parents[1] / "masks").glob(f"{file.stem}.*")))[..., 0] > 127
    mask = shared_detector(torch.device("cpu")).detect(read_image(file)).mask
    return float((mask & truth).sum() / (mask | truth).sum())
