"""Whether heatmaps find the lesion and are faithful, masks are right, and boxes keep answers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.common import Split, cached_classifier, medical, samples, table, with_mean
from benchmarks.lesions import peaks_in_lesions
from core import Region, Sample, read_image
from core.encoders.saliency import shared_detector
from core.explain.faithfulness import blur_test

_BOX_MARGIN = 0.08


def run(data: Path) -> None:
    table(
        "Peaks inside the lesion",
        ["Map", "All", "Classified rightly"],
        peaks_in_lesions(
            Split.of(data / "medical/breast-ultrasound"), data / "masks/breast-ultrasound"
        ),
    )
    measures = ("hottest", "elsewhere", "passed", "rival correlation")
    headings = [
        "Set",
        *(f"{kind}: {measure}" for kind in ("Grad-CAM", "Sharp") for measure in measures),
    ]
    for model, every in (("default", 13), ("residual", 26), ("three-stream", 26)):
        table(
            f"Log-odds lost to blurring, {model}",
            headings,
            with_mean(_faithfulness(model, s, every) for s in medical(data)),
        )
    overlaps = [_overlap(file) for file in sorted((data / "ecssd" / "images").iterdir())]
    halves = [float(np.mean(some)) for some in (overlaps, overlaps[::2], overlaps[1::2])]
    table("Foreground IoU on ECSSD", ["All", "Half used for settings", "Other half"], [halves])
    headings = ["Set", "Kept", "Unsure", "Unlike", "Wrong", "Kept by a plain crop"]
    table(
        "Confident right answers, once boxed",
        headings,
        with_mean(filter(None, map(_boxing, medical(data)))),
    )


def _faithfulness(model: str, split: Split, every: int) -> list[Any]:
    """The rival is the runner-up."""
    classifier, rows = cached_classifier(model).fit(*next(split.episodes(5, 1))), []
    for sample in samples(split.queries[::every]):
        shares = classifier.classify([sample])[0].probabilities
        why, rival = (
            classifier.heatmaps(sample, c) for c in sorted(shares, key=shares.__getitem__)[:-3:-1]
        )
        row: list[float] = []
        for heat, other in ((why.cam, rival.cam), (why.sharp_cam, rival.sharp_cam)):
            test = blur_test(classifier.encoder, classifier.fitted, why, heat)
            row += [*test.costs, test.passed, np.corrcoef(heat.ravel(), other.ravel())[0, 1]]
        rows.append(row)
    return [split.name, *np.nanmean(rows, 0)]


def _boxing(split: Split) -> list[Any]:
    """Each image is boxed round its foreground, and classified alone."""
    classifier, rows = cached_classifier().fit(*next(split.episodes(5, 1))), []
    for sample, truth in zip(samples(split.queries[::5]), split.truth[::5], strict=True):
        if classifier.classify([sample])[0].outcome == truth:
            boxed = replace(sample, region=_round_foreground(sample))
            said, cropped = (
                classifier.classify([x])[0].outcome for x in (boxed, boxed.visible_frames[0])
            )
            kinds = [said == word for word in (truth, "Unsure", "Unlike your examples")]
            rows.append([*kinds, not any(kinds), cropped == truth])
    return [split.name, *np.mean(rows, 0)] if rows else []


def _round_foreground(sample: Sample) -> Region:
    mask = shared_detector(torch.device("cpu")).detect(sample.frames[0]).mask
    points = (np.argwhere(mask) / mask.shape)[:, ::-1]
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    margin = _BOX_MARGIN * (high - low)
    return Region(tuple(np.r_[low - margin, high + margin].clip(0, 1)))


def _overlap(file: Path) -> float:
    truth = read_image(next((file.parents[1] / "masks").glob(f"{file.stem}.*")))[..., 0] > 127
    mask = shared_detector(torch.device("cpu")).detect(read_image(file)).mask
    return float((mask & truth).sum() / (mask | truth).sum())
