"""Generated fields whose objects are known."""

import cv2
import numpy as np

from core.finding.boxes import as_boxes, centres, match

GLASS = (228, 232, 222)
RED, BLUE, DARK = (205, 120, 130), (110, 110, 200), (70, 40, 120)


def smear(seed, kinds=(("red", RED, 40, 24),), size=(336, 336)):
    """(pixels, marks), with discs of each (label, colour, diameter, count) that may touch."""
    rng, discs = np.random.default_rng(seed), []
    for label, colour, diameter, count in kinds:
        for _ in range(count):
            for _ in range(200):
                radius = diameter / 2 * rng.uniform(0.9, 1.1)
                centre = rng.uniform(radius + 4, np.array(size) - radius - 4)
                if all(np.hypot(*(centre - c)) > radius + r for c, r, *_ in discs):
                    discs.append((centre, radius, colour, label))
                    break
    marks = [((*(c - r).tolist(), *(c + r).tolist()), label) for c, r, _, label in discs]
    return drawn([disc[:3] for disc in discs], size, seed), marks


def drawn(discs, size=(336, 336), seed=0):
    pixels = np.full((*size[::-1], 3), GLASS, np.uint8)
    for centre, radius, colour in discs:
        at = tuple(round(value) for value in centre)
        cv2.circle(pixels, at, round(radius), [0.8 * c for c in colour], -1, cv2.LINE_AA)
        cv2.circle(pixels, at, round(0.88 * radius), colour, -1, cv2.LINE_AA)
    noise = np.random.default_rng(seed).normal(0, 2, pixels.shape)
    return (cv2.GaussianBlur(pixels, (0, 0), 0.8) + noise).clip(0, 255).astype(np.uint8)


def first(marks, count=5):
    """Of each label."""
    labels = dict.fromkeys(label for _, label in marks)
    return [mark for label in labels for mark in [m for m in marks if m[1] == label][:count]]


def f1(found, marks):
    """A pair must agree in its label too."""
    boxes, truth = as_boxes([one.box for one in found]), as_boxes([box for box, _ in marks])
    pairs = zip(*match(centres(boxes), truth), strict=True)
    right = sum(found[row].label == marks[column][1] for row, column in pairs)
    return 2 * right / (len(found) + len(marks))
