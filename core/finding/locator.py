"""Where the objects of a field are, whatever their classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from core.errors import InputError, ModelError
from core.finding.boxes import centres, sides, survivors
from core.finding.cutoffs import Tally
from core.finding.detector import Detector
from core.finding.features import TileEncoder
from core.finding.field import Field
from core.finding.kinds import MarkedField, kinds_of, zooms_of
from core.finding.magnification import zoom_of
from core.finding.training import train

_SAME_OBJECT = 0.4  # of the larger diameter, between the centres of two kinds' boxes
_MAY_NEST = 2.5  # times smaller, and an object may lie on or in another


@dataclass(frozen=True)
class Located:
    boxes: np.ndarray  # (objects, 4) in the file's pixels, the best first
    scores: np.ndarray  # about 1 for a typical object


@dataclass(frozen=True, eq=False)
class Locator:
    """Arrays and settings. It needs no marks, and no pixels of the taught fields."""

    fingerprint: str  # of the encoder whose features it takes
    detectors: tuple[Detector, ...]  # one for each size of object, the largest first
    tally: Tally | None  # None until a field is checked

    @classmethod
    def fit(cls, fields: Sequence[MarkedField], encoder: TileEncoder) -> Locator:
        if not any(marked.is_object.any() for marked in fields):
            raise InputError("No object is marked. Give a box and a label for at least one.")
        fields = [marked for marked in fields if len(marked.boxes) or marked.checked]
        trained = [train(kind, encoder) for kind in kinds_of(fields, zooms_of(fields))]
        tallies = [tally for _, tally in trained if tally]
        tally = sum(tallies, Tally()) if len(tallies) == len(trained) else None
        return cls(encoder.fingerprint, tuple(detector for detector, _ in trained), tally)

    def locate(self, field: Field, encoder: TileEncoder, zoom: float | None = None) -> Located:
        """`zoom` is the field's magnification, if that is known."""
        if encoder.fingerprint != self.fingerprint:
            raise ModelError("This locator was fitted with other weights. Fit it again.")
        zoom = zoom or zoom_of(field, max(self.detectors, key=lambda own: own.cover), encoder)
        found = [own.detect(own.tiles(field, zoom), zoom, encoder) for own in self.detectors]
        boxes, scores = map(np.concatenate, zip(*found, strict=True))
        kinds = np.repeat(np.arange(len(found)), [len(own) for _, own in found])
        order = np.argsort(-scores, kind="stable")
        order = order[_distinct(boxes[order], kinds[order])]
        return Located(boxes[order], scores[order])


def _distinct(boxes: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Where two kinds' detectors claim one object, the earlier box stays."""
    points, sizes = centres(boxes), sides(boxes).max(1)
    pairs = KDTree(points).query_pairs(_SAME_OBJECT * sizes.max(initial=0), output_type="ndarray")
    first, second = pairs.T
    smaller, larger = np.sort(sizes[pairs], 1).T
    close = np.linalg.norm(points[first] - points[second], axis=1) < _SAME_OBJECT * larger
    rivals = close & (kinds[first] != kinds[second]) & (larger < _MAY_NEST * smaller)
    return survivors(pairs[rivals], len(boxes))
