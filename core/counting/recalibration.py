"""What a batch's labels could really be, given a checked sample. See docs/methods.md, "Counts"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

# The priors. A slope has a mean and a spread; an offset has a spread about nothing.
_OWN_SLOPE, _LOST_SLOPE = (1.0, 0.35), (0.5, 0.35)
_BATCH_SLOPE, _GROUP_SLOPE = (1.8, 0.6), (1.0, 0.5)
_TAIL_SLOPE, _UNLIKELY, _SPREAD_IF_LOST = (0.0, 0.35), 0.1, 0.1
_CLASS_OFFSET, _GROUP_OFFSET = 0.8, 0.8
_STEPS, _STEP = 120, 0.7
_FEWEST_DRAWS, _MOST_DRAWS, _WORK = 120, 1000, 10**7
_CHUNK = 2 * 10**6


@dataclass(frozen=True)
class Evidence:
    """One row for each image."""

    probabilities: np.ndarray  # (images, classes)
    lost: np.ndarray  # bool: its probabilities were not made for such an image
    groupings: Sequence[np.ndarray]  # each numbers the groups, such as cases, from 0


def plausible_labels(evidence: Evidence, sample: dict[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each image's mean probabilities, and (images, draws) of columns drawn from the posterior.

    `sample` has a person's column for some rows, which were chosen without knowing it.
    """
    count, classes = evidence.probabilities.shape
    draws = int(
        np.clip(_WORK // (classes * (count + 30 * len(sample))), _FEWEST_DRAWS, _MOST_DRAWS)
    )
    random = torch.Generator().manual_seed(0)
    model = _Model.of(evidence)
    slopes, offsets = model.posterior(sample, draws, random)
    means, labels = [], []
    for rows in torch.arange(count).split(max(1, _CHUNK // (classes * draws))):
        shares = model.logits(rows, slopes, offsets).softmax(1)
        luck = torch.rand(len(rows), 1, draws, generator=random)
        means.append(shares.mean(2))
        labels.append((shares.cumsum(1)[:, :-1] < luck).sum(1, dtype=torch.int16))
    return torch.cat(means).numpy(), torch.cat(labels).numpy()


@dataclass(frozen=True)
class _Model:
    """logits = fixed + slopes · terms + offsets · traits, scaled so that every prior is N(0, 1)."""

    fixed: Tensor  # (images, classes)
    terms: Tensor  # (images, classes, slopes)
    traits: Tensor  # (images, traits)
    groups: Tensor  # (images, groupings): which offset each takes after the traits', or -1

    @classmethod
    def of(cls, evidence: Evidence) -> _Model:
        shares, lost = evidence.probabilities.astype(np.float64), evidence.lost[:, None]
        shares += _SPREAD_IF_LOST * lost * (1 / shares.shape[1] - shares)
        own, overall = np.log(shares.clip(1e-4)), shares.mean(0)
        found = [(own * ~lost, _OWN_SLOPE), (own * lost, _LOST_SLOPE)]
        found.append(((own - np.log(_UNLIKELY)).clip(max=0) * ~lost, _TAIL_SLOPE))
        found.append((np.broadcast_to(np.log(overall.clip(1e-4)), own.shape), _BATCH_SLOPE))
        traits = _CLASS_OFFSET * np.column_stack([np.ones(len(own)), lost])
        groups, taken, lean = [], traits.shape[1], np.zeros_like(own)
        for numbers in evidence.groupings:
            sizes, sums = np.bincount(numbers), np.zeros((numbers.max() + 1, len(overall)))
            np.add.at(sums, numbers, shares)
            # The rest of its group, with two average images so that a small group says little.
            others = (sums[numbers] - shares + 2 * overall) / (sizes[numbers, None] + 1)
            shift = np.log(others.clip(1e-4) / overall.clip(1e-4))
            lean = np.where(np.abs(shift) > np.abs(lean), shift, lean)
            real = (sizes > 1) & (sizes < len(own))
            groups.append(np.where(real, taken + real.cumsum() - 1, -1)[numbers])
            taken += real.sum()
        found.append((lean, _GROUP_SLOPE))
        terms = np.stack([spread * term for term, (_, spread) in found], 2)
        arrays = (
            sum(mean * term for term, (mean, _) in found),
            terms - terms.mean(1)[:, None],
            traits,
        )
        fixed, scaled, dense = (torch.tensor(array, dtype=torch.float32) for array in arrays)
        return cls(fixed, scaled, dense, torch.from_numpy(np.column_stack(groups)))

    def logits(self, rows: Tensor, slopes: Tensor, offsets: Tensor) -> Tensor:
        """(rows, classes, draws), from (slopes, draws) and (offsets, classes, draws)."""
        logits = self.fixed[rows, :, None] + self.terms[rows] @ slopes
        logits += torch.tensordot(self.traits[rows], offsets[: self.traits.shape[1]], 1)
        for groups in self.groups[rows].T:
            logits[groups >= 0] += _GROUP_OFFSET * offsets[groups[groups >= 0]]
        return logits

    def posterior(
        self, sample: dict[int, int], draws: int, random: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Langevin chains, one for each draw, by Leimkuhler and Matthews' rule."""
        classes, width = self.fixed.shape[1], self.traits.shape[1]
        slopes = torch.randn(self.terms.shape[2], draws, generator=random)
        count = max(width, int(self.groups.max()) + 1)
        offsets = torch.randn(count, classes, draws, generator=random)
        if not sample:
            return slopes, offsets
        rows, truth = torch.tensor(sorted(sample.items())).T
        met = self.groups[rows].unique()
        met = met[met >= 0]
        members = (self.groups[rows, :, None] == met).any(1)
        traits = torch.cat([self.traits[rows], _GROUP_OFFSET * members], 1)
        # Only what the sample can tell apart moves. The rest keeps its draw from the prior.
        left, strengths, right = torch.linalg.svd(traits, full_matrices=False)
        touched, traits = torch.cat([torch.arange(width), met]), left * strengths
        start = torch.tensordot(right, offsets[touched], 1)
        terms, fixed = self.terms[rows].flatten(0, 1), self.fixed[rows, :, None]
        wanted = torch.eye(classes)[truth][..., None]
        # Böhning's bound on the curvature keeps each step stable.
        stiffness = terms.square().sum(0)[:, None] / classes * 2, strengths[:, None, None] ** 2 / 3
        steps, state = [_STEP / (1 + own) for own in stiffness], [slopes, start.clone()]
        kicks = [torch.randn(own.shape, generator=random) for own in state]
        for _ in range(_STEPS):
            logits = fixed + (terms @ state[0]).view(-1, classes, draws)
            misses = wanted - (logits + torch.tensordot(traits, state[1], 1)).softmax(1)
            pulls = terms.T @ misses.flatten(0, 1), torch.tensordot(traits.T, misses, 1)
            for part, (step, pull) in enumerate(zip(steps, pulls, strict=True)):
                kick = torch.randn(pull.shape, generator=random)
                state[part] += step * (pull - state[part]) + (step / 2).sqrt() * (
                    kick + kicks[part]
                )
                kicks[part] = kick
        offsets[touched] += torch.tensordot(right.T, state[1] - start, 1)
        return state[0], offsets
