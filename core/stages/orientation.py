"""The second stage: whether classes differ by side or turn, when turned views would mislead."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from core.stages.scaling import Scaling
from core.stages.support import SupportSet, class_means

_EVIDENCE = 1.95  # in standard scores, for one pair of classes
_NEARLY, _WHEN_TOLD = 1.6, 2.5  # how far short of that is worth asking, and enough if side matters
_CLOSER, _NO_FURTHER = 0.5, 1.05  # a turned class from its partner, beside the unturned one
_ENOUGH_TO_JUDGE = 1000  # examples


@dataclass(frozen=True)
class Orientation:
    """Drops the layout part, which comes last, where the classes have no use for it."""

    columns: int

    def __call__(self, features: Tensor) -> Tensor:
        return features[..., : self.columns]


def orient(support: SupportSet, side_matters: bool | None = None) -> tuple[Orientation, SupportSet]:
    """The fitted stage, and the support set for the next to learn from.

    Usually turned views keep their class, and the layout part is left out. If a turn carries one
    class onto another, the layout part stays and the turned views become examples of the other
    class. A project too large to have both flips keeps its layout part, and no turned view, if
    that part helps to classify its own examples. `side_matters` outranks the tests.
    """
    if side_matters is False:
        support = without_layout(support)
    elif support.has_layout:
        swaps = swapped_classes(support, _WHEN_TOLD if side_matters else 0)
        keep = side_matters or swaps or (sum(support.turned) < 2 and _layout_helps(support))
        support = _with_swaps(support, swaps) if keep else without_layout(support)
    elif side_matters:
        support = _with_swaps(support, {})
    return Orientation(support.descriptors.shape[2]), support


def unclear_pairs(support: SupportSet) -> list[tuple[int, int]]:
    """Classes that a turn may carry onto each other, on evidence too weak to act on."""
    if not support.has_layout or not (swaps := swapped_classes(support, _NEARLY)):
        return []
    pairs = [(own, other) for to in swaps.values() for own, other in enumerate(to.tolist())]
    return [] if swapped_classes(support) else [pair for pair in pairs if pair[1] >= 0]


def without_layout(support: SupportSet) -> SupportSet:
    if not support.has_layout:
        return support
    placeless = support.descriptors[..., : -support.widths[-1]]
    return replace(support, descriptors=placeless, widths=support.widths[:-1], has_layout=False)


def _with_swaps(support: SupportSet, swaps: dict[int, Tensor]) -> SupportSet:
    upright = support.descriptors[:, ~torch.tensor(support.turned)]
    descriptors, labels, cases = [upright], [support.labels], [support.cases]
    for view, partners in swaps.items():
        rows = partners[support.labels] >= 0
        change = support.descriptors[rows, view] - support.originals[rows]
        descriptors.append(upright[rows] + change[:, None])
        labels.append(partners[support.labels[rows]])
        cases.append(support.cases[rows])
    return replace(
        support,
        descriptors=torch.cat(descriptors),
        labels=torch.cat(labels),
        cases=torch.cat(cases),
        turned=(False,) * upright.shape[1],
    )


def swapped_classes(support: SupportSet, slack: float = 0) -> dict[int, Tensor]:
    """For each view that swaps classes, the class that each becomes, or -1."""
    labels, classes = support.labels, len(support.names)
    if not (turns := [view for view, turned in enumerate(support.turned) if turned][:3]):
        return {}
    some = replace(
        support, descriptors=support.descriptors.index_select(1, torch.tensor([0, *turns]))
    )
    scaled = Scaling.of(some)(some.descriptors).transpose(0, 1)
    original, turned = scaled[0], scaled[1:]
    changed = original - turned
    means = class_means(original, labels, classes)
    apart = _distances(means, means).fill_diagonal_(0)
    needed = _EVIDENCE + 0.45 * math.log(math.comb(classes, 2)) - slack
    # What a turn changes must tell two classes apart, and what no turn changes must not.
    changes = changed.flatten(0, 1)[:, : -support.widths[-1]]
    kept = original[:, : -support.widths[-1]]
    gram = changes @ changes.T + 0.1 * torch.eye(len(changes))
    kept = kept - torch.linalg.solve(gram, changes @ kept.T).T @ changes
    otherwise = _separation(kept - kept.mean(0), support, 1).relu()
    evidence = _separation(changed, support, 0) - otherwise
    # With one example there is nothing to hold out, but a plain mirror image still shows.
    miss = _distances(torch.stack([class_means(other, labels, classes) for other in turned]), means)
    shown = (evidence > needed) & (miss < _NO_FURTHER * apart)
    miss = miss.where(shown | (miss < _CLOSER * apart), torch.inf)
    closest, choice = miss.transpose(0, 1).flatten(1).min(1)
    turn = torch.where(closest.isfinite(), choice // classes, -1)
    return {
        view: torch.where(turn == index, choice % classes, -1)
        for index, view in enumerate(turns)
        if index in turn.tolist()
    }


def _layout_helps(support: SupportSet) -> bool:
    """Whether, alone or with the rest, it puts more examples nearest the others of their class."""
    plain, counts = support.first_views(1), support.counts
    ranks = support.cases.unique(return_inverse=True)[1]
    judged = ranks % (1 + len(ranks) // _ENOUGH_TO_JUDGE) == 0
    labels = support.labels[judged]
    own = (torch.arange(len(labels)), labels)

    def held_out(part: Tensor) -> Tensor:
        scores = part[judged] @ class_means(part, support.labels, len(counts)).T
        itself = part[judged].square().sum(1)
        scores[own] += (scores[own] - itself) / (counts[labels] - 1).clamp_min(1)
        return scores

    def right(scores: Tensor) -> float:
        return float(((scores.argmax(1) == labels) / counts[labels]).sum())

    rows = Scaling.of(plain)(plain.originals)
    rest, layout = map(held_out, rows.tensor_split([-support.widths[-1]], 1))
    return max(right(layout), right(rest + layout)) > right(rest)


def _distances(first: Tensor, second: Tensor) -> Tensor:
    return torch.cdist(first, second, compute_mode="use_mm_for_euclid_dist")


def _separation(rows: Tensor, support: SupportSet, intercept: float) -> Tensor:
    """A standard score for leave-one-out ridge regression on each pair of classes.

    (..., support, dimensions) to (..., classes, classes).
    """
    unit, members = normalize(rows, dim=-1), torch.eye(len(support.names))[support.labels]
    inverse = torch.linalg.inv(unit @ unit.mT + intercept + 0.3 * torch.eye(len(members)))
    predicted = members - inverse @ members / inverse.diagonal(0, -2, -1)[..., None]
    margins = (predicted * members).sum(-1, keepdim=True) - predicted
    total, energy = members.T @ margins, members.T @ margins.square()
    return (total + total.mT) / (energy + energy.mT).sqrt().clamp_min(1e-6)
