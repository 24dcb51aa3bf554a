"""Files to labels, and Grad-CAM, beside the peers."""

import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from benchmarks.common import Split, medical, samples, seconds, table, unseen_copies
from benchmarks.peer import Peer
from core import FewShotClassifier
from core.explain.gradcam import evidence


def run(data: Path) -> None:
    peer, ours, splits = Peer(), FewShotClassifier(device="cpu"), medical(data)
    splits = list({len(split.pool): split for split in splits}.values())  # one per class count
    peer.embed(splits[0].queries[:8])
    ours.described(splits[0].queries[:8])
    with tempfile.TemporaryDirectory() as scratch:
        rows = [_files_to_labels(peer, ours, split, Path(scratch)) for split in splits]
    rows.append(["median", *(median(column) for column in list(zip(*rows, strict=True))[1:])])
    table(
        "Speed at 5 shots",
        ["Set", "ms per image", "easyfsl", "classify ratio", "whole job ratio"],
        rows,
    )
    table("Seconds per Grad-CAM", ["Ours", "pytorch-grad-cam"], [_gradcam(peer, ours, splits[-1])])


def _files_to_labels(peer: Peer, ours: FewShotClassifier, split: Split, scratch: Path) -> list[Any]:
    files, labels = next(split.episodes(5, 1))
    files, queries = unseen_copies(files, scratch), unseen_copies(split.queries, scratch)
    fit, classify = seconds(ours.fit, files, labels), seconds(ours.classify, queries)
    peer_fit, peer_classify = seconds(peer.embed, files), seconds(peer.embed, queries)
    each = [1000 * total / len(queries) for total in (classify, peer_classify)]
    return [
        split.name,
        *each,
        peer_classify / classify,
        (peer_fit + peer_classify) / (fit + classify),
    ]


def _gradcam(peer: Peer, ours: FewShotClassifier, split: Split) -> list[float]:
    """Theirs as its README sets it up for a ViT: at the last block's first norm."""
    theirs = GradCAM(
        peer.backbone,
        [peer.backbone.blocks[-1].norm1],  # type: ignore[index, union-attr]
        lambda tokens: tokens[:, 5:].unflatten(1, (16, 16)).permute(0, 3, 1, 2),
    )
    files, fitted = split.queries[:15], ours.fitted
    return [
        median(
            seconds(evidence, ours.encoder, s, lambda d: fitted.logits(d[None])[0, 0])
            for s in samples(files)
        ),
        median(seconds(theirs, peer.pixels([file]), [ClassifierOutputTarget(0)]) for file in files),
    ]
