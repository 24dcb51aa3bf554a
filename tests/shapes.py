"""Drawn objects in any number, from two sites, with or without a letter in the corner."""

import zlib

import cv2
import numpy as np

from tests.pictures import save

_PALETTES = {"here": ((225, 215, 205), (150, 60, 110)), "there": ((190, 205, 225), (60, 70, 150))}


def shape(kind, number, site="here", letter=False):
    rng = np.random.default_rng(zlib.crc32(f"{kind} {number} {site}".encode()))
    paper, ink = _PALETTES[site]
    cloud = cv2.resize(rng.normal(0, 12, (8, 8)), (160, 160), interpolation=cv2.INTER_CUBIC)
    picture = (np.array(paper) + cloud[..., None]).clip(0, 255).astype(np.uint8)
    centre, radius, turn = rng.integers(70, 91, 2), int(rng.integers(26, 38)), rng.uniform(0, 6.3)
    if kind in ("disc", "ring"):
        cv2.circle(picture, centre.tolist(), radius, ink, -1 if kind == "disc" else 8, cv2.LINE_AA)
    else:
        angles = turn + np.linspace(0, 2 * np.pi, 3 if kind == "wedge" else 14, endpoint=False)
        reach = radius * np.where(np.arange(len(angles)) % 2 & (kind == "star"), 0.4, 1.2)
        corners = centre + reach[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
        cv2.fillPoly(picture, [corners.astype(np.int32)], ink, cv2.LINE_AA)
    if letter:
        cv2.putText(picture, "R", (5, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2)
    return picture


def shapes(kinds, numbers, **options):
    """Pictures, and their labels."""
    pairs = [(shape(kind, n, **options), kind) for kind in kinds for n in numbers]
    return [picture for picture, _ in pairs], [kind for _, kind in pairs]


def shape_files(folder, kinds, numbers, **options):
    """In a folder for each class."""
    for kind in kinds:
        for number in numbers:
            save(shape(kind, number, **options), folder / kind / f"{kind}-{number}.png")
    return folder
