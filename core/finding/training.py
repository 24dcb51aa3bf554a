"""From a kind's marks to its detector.

Most objects in a taught field have no mark. The first fit takes them for background, which still
leaves them the highest peaks. Each later fit takes the peaks of the one before as objects too.
Every peak that is relied on comes from a fit that had not seen that part of the field.
"""

from functools import partial

import numpy as np
from scipy.spatial import KDTree

from core.finding.boxes import are_cut, are_near, centres, sides
from core.finding.cutoffs import (
    TO_LEARN_FROM,
    TO_REPORT,
    Tally,
    calibrated,
    depth_cutoff,
    height_cutoff,
)
from core.finding.detector import Cutoffs, Detector
from core.finding.features import BLOCKS, TileEncoder
from core.finding.heat import OUTPUTS, Peaks, drawings_of, merged, peaks_of
from core.finding.kinds import Kind, KindInField
from core.finding.ridge import FoldedRidge, fit_few, predicted
from core.finding.tiles import PATCH, PATCH_CENTRES, scale_of
from core.finding.training_set import NEGATIVE_REACH, TrainingSet, covered

_PENALTY, _SIZE_PENALTY = 0.1, 1.0
_ROUNDS = 4
_SAME_PLACE = 0.4  # in diameters
_UNSEEN = 0.7  # of a taught object's peak, where too few marks leave none to hold out
_FAINTEST = 0.2  # of the marks' contrast
_CROWDED = 0.6  # share of a field
_MOST_SIZE_ROWS = 500


def train(kind: Kind, encoder: TileEncoder) -> tuple[Detector, Tally | None]:
    """The detector; and its errors on the checked fields, if there are any."""
    data, depth = TrainingSet.of(kind, encoder), depth_cutoff(kind)
    rows = data.rows.reshape(-1, encoder.width)
    ridge = FoldedRidge(rows, data.weights.ravel(), data.folds.ravel(), _PENALTY, len(BLOCKS))
    marked = [centres(taught.objects) for taught in kind.fields]
    objects, classes = marked, _covered_classes(data)
    for _ in range(_ROUNDS + 1):
        targets = [
            drawings_of(tile, objects[owner], kind.fields[owner].diameter)
            for owner, tile in zip(data.owners, data.tiles, strict=True)
        ]
        solutions = ridge.solve(np.concatenate(targets))
        # Slivers are a safe guess only where most things in view are objects.
        gain = 0 if depth else min(1, _cover(data, objects) / _CROWDED)
        peaks = _held_out_peaks(data, solutions, ridge.folds, gain)
        at_marks, at_negatives = (_heights_at(data, peaks, n) for n in ("objects", "negatives"))
        typical = _typical(at_marks, classes) * (1 if len(solutions) > 1 else _UNSEEN)
        peaks = {n: Peaks(p.points, p.heights / typical, p.depths) for n, p in peaks.items()}
        heights = np.concatenate([own.heights for own in peaks.values()])
        cutoff_for = partial(height_cutoff, heights, len(at_marks), at_negatives / typical)
        before, objects = objects, marked.copy()
        for owner, own in peaks.items():
            objects[owner] = _likely_objects(kind.fields[owner], own, cutoff_for(*TO_LEARN_FROM))
        if all(map(np.array_equal, before, objects, strict=True)):
            break
    cutoffs, tally = Cutoffs(cutoff_for(*TO_REPORT), depth), None
    if checked := _checked(data, peaks):
        cutoffs = calibrated(cutoffs, checked)
        tally = sum((Tally.of(p[cutoffs.passed(p)].points, truth) for p, truth in checked), Tally())
    sizing, contrast = _measured(data)
    coefficients = np.c_[solutions[-1] / typical, sizing].astype(np.float32)
    cover = _cover(data, objects)
    detector = Detector(kind.diameter, coefficients, cutoffs, gain, _FAINTEST * contrast, cover)
    return detector, tally if len(solutions) > 1 else None


def _held_out_peaks(
    data: TrainingSet, solutions: list[np.ndarray], folds: np.ndarray, gain: float
) -> dict[int, Peaks]:
    folds, peaks = folds.reshape(data.folds.shape), {}
    for owner, indices in data.plain():
        maps = []
        for index in indices:
            drawings = np.empty((len(PATCH_CENTRES), OUTPUTS), np.float32)
            for fold in np.unique(folds[index]):
                own = folds[index] == fold
                drawings[own] = predicted(data.rows[index, own], solutions[fold])
            maps.append(merged(drawings))
        tiles = [data.tiles[index] for index in indices]
        peaks[owner] = peaks_of(tiles, maps, data.kind.fields[owner].diameter, 0, gain)
    return peaks


def _heights_at(data: TrainingSet, peaks: dict[int, Peaks], which: str) -> np.ndarray:
    """The highest peak at each of the "objects" or "negatives" that the training set covers."""
    heights = []
    for owner, indices in data.plain():
        taught, own = data.kind.fields[owner], peaks[owner]
        points = centres(getattr(taught, which))
        points = points[covered(points, [data.tiles[index] for index in indices])]
        for near in KDTree(own.points).query_ball_point(points, _SAME_PLACE * taught.diameter):
            heights.append(own.heights[near].max(initial=0))
    return np.array(heights)


def _covered_classes(data: TrainingSet) -> np.ndarray:
    """Of the objects that `_heights_at` measures."""
    classes = []
    for owner, indices in data.plain():
        taught, tiles = data.kind.fields[owner], [data.tiles[index] for index in indices]
        classes.append(taught.classes[covered(centres(taught.objects), tiles)])
    return np.concatenate(classes)


def _typical(heights: np.ndarray, classes: np.ndarray) -> float:
    """The median of the lowest class, lest a rare and striking one set the bar for a common one."""
    groups = [heights[classes == own] for own in np.unique(classes)]
    medians = [np.median(own) for own in (heights, *(own for own in groups if len(own) > 2))]
    return max(float(min(medians)), 1e-2)


def _likely_objects(taught: KindInField, peaks: Peaks, height: float) -> np.ndarray:
    """The centres of the marks, and of the high peaks that no mark speaks for."""
    if taught.checked:
        return centres(taught.objects)
    points, spoken_for = (
        peaks.points[peaks.heights > height],
        np.vstack([taught.objects, taught.negatives, taught.others]),
    )
    reach = (NEGATIVE_REACH + 0.1) * sides(spoken_for).mean(1)
    return np.vstack(
        [centres(taught.objects), points[~are_near(points, centres(spoken_for), reach)]]
    )


def _checked(data: TrainingSet, peaks: dict[int, Peaks]) -> list[tuple[Peaks, np.ndarray]]:
    pairs = []
    for owner, indices in data.plain():
        if (taught := data.kind.fields[owner]).checked:
            seen = covered(centres(taught.objects), [data.tiles[index] for index in indices])
            pairs.append((peaks[owner], taught.objects[seen]))
    return pairs


def _cover(data: TrainingSet, objects: list[np.ndarray]) -> float:
    """In the field where it is greatest."""
    shares = []
    for owner, indices in data.plain():
        area = sides(np.array([data.tiles[index].core for index in indices])).prod(1).sum()
        shares.append(len(objects[owner]) * data.kind.fields[owner].diameter ** 2 / area)
    return float(min(1, max(shares)))


def _measured(data: TrainingSet) -> tuple[np.ndarray, float]:
    """Coefficients for an object's width and height, and the marks' usual contrast.

    Views zoom and stretch, so even one mark shows what a larger object looks like.
    """
    rows, targets, contrasts = [], [], list[float]()
    for index, (owner, tile) in enumerate(zip(data.owners, data.tiles, strict=True)):
        taught = data.kind.fields[owner]
        if not len(taught.objects):
            continue
        distances, nearest = KDTree(centres(taught.objects)).query(tile.to_field(PATCH_CENTRES))
        reach = max(0.3 * taught.diameter, PATCH / scale_of(taught.step))
        central = (distances < reach) & (data.weights[index] > 0)
        boxes = taught.objects[nearest[central]]
        cut = are_cut(boxes, taught.field.extent)[:, None]
        lengths = np.where(cut, np.maximum(sides(boxes), taught.diameter), sides(boxes))
        rows.append(data.rows[index, central])
        targets.append(np.log(lengths @ abs(tile.transform[0]).T))
        contrasts += [] if tile.view else data.contrast[index, central].tolist()
    stride = 1 + sum(map(len, rows)) // _MOST_SIZE_ROWS
    sizing = fit_few(np.vstack(rows)[::stride], np.vstack(targets)[::stride], _SIZE_PENALTY)
    return sizing, float(np.median(contrasts))
