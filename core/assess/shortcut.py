"""Finding a mark at the edge of one class's examples: a letter, a ruler, a sticker, a border.

It is a patch of the rim that recurs in the class's other examples, but neither in other classes nor
in the middle of the picture, where the subject is.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from core.assess.self_check import Shortcut
from core.data.cutting import Box
from core.data.sample import Sample
from core.encoders.patches import CHANNELS, GRID
from core.encoders.pipeline import Described
from core.errors import UnreadableError
from core.labelled import LabelledSet

_FEWEST, _MOST = 3, 8  # examples of a class
_MOST_CLASSES, _MOST_RIVALS = 24, 5
_RIM, _MIDDLE = 2, 3  # in patches from the edge
_MOVED = 0.08  # marks mostly stay in place, and findings don't

_CELLS = torch.cartesian_prod(torch.arange(GRID), torch.arange(GRID))
_DEPTH = torch.minimum(_CELLS, GRID - 1 - _CELLS).amin(1)
_ON_RIM, _IN_MIDDLE = _DEPTH < _RIM, _DEPTH >= _MIDDLE
_RIM_CELLS = _CELLS[_ON_RIM]
_FAR = ((_RIM_CELLS[:, None] - _RIM_CELLS).abs().amax(2) > 2).float()

DescribePatches = Callable[[list[Sample]], Sequence[Described | UnreadableError]]


def find_shortcut(examples: LabelledSet, describe: DescribePatches) -> Shortcut | None:
    chosen = _chosen(examples)
    if len(chosen) < 2 or max(map(len, chosen.values())) < _FEWEST:
        return None
    rows = [row for own in chosen.values() for row in own]
    found = zip(rows, describe([examples.samples[row] for row in rows]), strict=True)
    grids = {r: d.descriptors.view(-1, CHANNELS) for r, d in found if isinstance(d, Described)}
    chosen = {c: kept for c, own in chosen.items() if (kept := [r for r in own if r in grids])}
    patches = {c: torch.stack([grids[row] for row in own]) for c, own in chosen.items()}
    marked = {}
    for column, own in patches.items():
        rivals = [other for c, other in patches.items() if c != column][:_MOST_RIVALS]
        if len(own) >= _FEWEST and rivals:
            gaps, needed = _gaps(own, rivals), 0.12 + 0.45 / len(own)
            if (peak := float(gaps.amax(1).median())) > needed:
                marked[peak - needed, column] = gaps > max(0.8 * needed, 0.55 * peak)
    if not marked:
        return None
    plainest = max(marked)
    spots = tuple(
        (row, _cell_box(cell))
        for row, cells in zip(chosen[plainest[1]], marked[plainest], strict=True)
        for cell in _RIM_CELLS[cells].tolist()
    )
    cells = torch.cat([_RIM_CELLS[own.nonzero()[:, 1]] for own in marked.values()])
    return Shortcut(examples.classes[plainest[1]], spots, _box_without(cells.numpy()))


def _chosen(examples: LabelledSet) -> dict[int, list[int]]:
    """Of the largest classes, examples of as many cases as can be, whatever their order."""
    labels, cases = examples.support.labels.tolist(), examples.support.cases.tolist()
    copies = {second for _, second in examples.identities.duplicates}
    turns: dict[tuple[int, int], int] = {}
    by_picture, ranked = np.argsort(examples.identities.content_ids).tolist(), []
    for row in by_picture:
        if row not in copies:
            key = labels[row], cases[row]
            turns[key] = turns.get(key, -1) + 1
            ranked.append((turns[key], cases[row], row))
    # Equal classes go by their pictures, so that their names decide nothing.
    sizes = Counter(labels[row] for row in by_picture)
    largest = [column for column, _ in sizes.most_common(_MOST_CLASSES)]
    rows = [row for *_, row in sorted(ranked)]
    return {c: [row for row in rows if labels[row] == c][:_MOST] for c in largest}


def _gaps(own: Tensor, rivals: list[Tensor]) -> Tensor:
    """(examples, rim patches): how much better each matches its class's rims than elsewhere."""
    rim = own[:, _ON_RIM]

    def matches(images: Tensor) -> Tensor:
        return torch.einsum("apc,bqc->abpq", rim, images)

    on_rims = (matches(rim) - _MOVED * _FAR).amax(3)
    recurring = (on_rims.sum(1) - on_rims.diagonal().T) / (len(own) - 1)
    in_middles = matches(own[:, _IN_MIDDLE]).amax(3).topk(2, dim=1).values.mean(1)
    in_rivals = torch.stack([matches(rival).amax(3).mean(1) for rival in rivals]).median(0).values
    return recurring - torch.maximum(in_middles, in_rivals)


def _cell_box(cell: list[int]) -> Box:
    row, column = cell
    return column / GRID, row / GRID, (column + 1) / GRID, (row + 1) / GRID


def _box_without(cells: np.ndarray) -> Box:
    """The largest that leaves out nearly all of these (row, column), with some room to spare."""
    depths = np.concatenate([cells[:, ::-1], GRID - 1 - cells[:, ::-1]], 1)
    cuts = (c for c in product(range(_RIM + 1), repeat=4) if (depths < c).any(1).mean() >= 0.95)
    best = max(cuts, key=lambda cut: (GRID - cut[0] - cut[2]) * (GRID - cut[1] - cut[3]))
    left, top, right, bottom = (round((cut + 0.4) / GRID, 3) if cut else 0.0 for cut in best)
    return left, top, 1 - right, 1 - bottom
