"""Make the shipped example sets: `python scripts/make_examples.py assets/examples`.

It needs scikit-image, whose makers ship the photographs.
"""

import json
from collections.abc import Callable
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import typer
from skimage import data

SIDE, DRAWN = 192, 384
PER_CLASS = 12
ABOUT: dict[str, dict[str, object]] = {
    "cells": {
        "title": "Synthetic blood cells",
        "origin": "Drawn by a program: healthy, parasite and sickle. Not real cells.",
    },
    "scans": {
        "title": "Synthetic ultrasound",
        "origin": "Drawn by a program: smooth and spiky masses. Not real scans.",
    },
    "textures": {
        "title": "Textures",
        "origin": "Crops of scikit-image's photographs of brick, grass and gravel (CC0).",
    },
    "granules": {
        "title": "Faint granules",
        "origin": "Drawn by a program, to be hard: the classes differ only in a tint.",
        "for_lesson": True,
    },
    "shortcut": {
        "title": "Too good to be true",
        "origin": "Drawn by a program. The examples score perfectly. Should you trust it?",
        "for_lesson": True,
    },
}
GRANULES = {"blue": (84, 104, 200), "red": (214, 84, 84), "violet": (150, 84, 170)}


def blob(centre: np.ndarray, radii: np.ndarray, blur: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    outline = centre + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
    mask = cv2.fillPoly(np.zeros((DRAWN, DRAWN), np.float32), [outline.astype(np.int32)], 1)
    return cv2.GaussianBlur(mask, (0, 0), blur)[..., None]


def wobbly(
    rng: np.random.Generator, radius: float, amount: float, waves: range = range(2, 5)
) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    return radius * (
        np.ones(180)
        + sum(rng.normal(0, amount) * np.cos(n * angles + rng.uniform(0, 7)) for n in waves)
    )


def cell(rng: np.random.Generator, kind: str) -> np.ndarray:
    picture = np.zeros((DRAWN, DRAWN, 3)) + rng.normal((238, 228, 226), 3)
    stain, centre = rng.normal((212, 128, 140), 7), rng.normal(192, 12, 2)

    def paint(mask: np.ndarray, colour: np.ndarray | tuple[int, ...]) -> None:
        picture[:] += mask * (np.asarray(colour) - picture)

    for angle in rng.permutation(6)[:3] * np.pi / 3:
        paint(
            0.7
            * blob(192 + 255 * np.array([np.cos(angle), np.sin(angle)]), wobbly(rng, 85, 0.03), 4),
            stain,
        )
    radius, bearing = rng.uniform(98, 122), rng.uniform(0, 7)
    towards = np.array([np.cos(bearing), np.sin(bearing)])
    body = blob(centre, wobbly(rng, radius, 0.025), 2)
    if kind == "sickle":
        body *= 1 - blob(
            centre + rng.uniform(0.5, 0.75) * radius * towards, wobbly(rng, radius * 1.1, 0.02), 2
        )
    paint(body, stain)
    paint(0.55 * body * blob(centre, wobbly(rng, radius * 0.4, 0.08), 16), (238, 214, 214))
    if kind == "parasite":
        place, size = centre + rng.uniform(0.2, 0.55) * radius * towards, rng.uniform(20, 32)
        ring = wobbly(rng, size, 0.07)
        paint(
            0.85 * (blob(place, ring, 2) - blob(place + 2, ring * 0.7, 2)).clip(0), (104, 84, 168)
        )
        paint(blob(place + size * towards[::-1], wobbly(rng, 10, 0.08), 1.5), (112, 32, 104))
    return picture + cv2.GaussianBlur(rng.normal(0, 12, picture.shape[:2]), (0, 0), 1.5)[..., None]


def white_cell(rng: np.random.Generator, kind: str, tint: float, littered: float) -> np.ndarray:
    """Shapes vary, to distract the last layer; and `littered` neighbours have any class's grain."""
    picture = np.zeros((DRAWN, DRAWN, 3)) + rng.normal((236, 228, 226), 2)

    def paint(mask: np.ndarray, colour: np.ndarray | tuple[int, ...]) -> None:
        picture[:] += mask * (np.asarray(colour) - picture)

    def sprinkle(mask: np.ndarray, colour: str) -> None:
        grain = cv2.GaussianBlur(rng.normal(0, 1, (DRAWN, DRAWN)), (0, 0), rng.uniform(1.5, 6))
        paint(
            tint * mask * (3 * (grain / grain.std() - 0.4)).clip(0, 1)[..., None], GRANULES[colour]
        )

    for angle in rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, rng.integers(3, 7), endpoint=False):
        place = 192 + rng.uniform(195, 235) * np.array([np.cos(angle), np.sin(angle)])
        neighbour = blob(place, wobbly(rng, rng.uniform(45, 85), 0.1), 3)
        paint(0.8 * neighbour, rng.normal((218, 160, 168), 4))
        if rng.random() < littered:
            sprinkle(neighbour, rng.choice(list(GRANULES)))
    centre, radius = rng.normal(192, 8, 2), rng.uniform(75, 105)
    body = blob(
        centre, wobbly(rng, radius, rng.uniform(0.01, 0.06), range(2, rng.integers(4, 12))), 2
    )
    paint(body, rng.normal((212, 190, 218), 3))
    sprinkle(body, kind)
    for _ in range(rng.integers(1, 6)):
        lobe = wobbly(rng, rng.uniform(0.17, 0.3) * radius, 0.13)
        paint(
            body * blob(centre + rng.normal(0, 0.28 * radius, 2), lobe, 2),
            rng.normal((84, 44, 130), 6),
        )
    return picture + cv2.GaussianBlur(rng.normal(0, 12, picture.shape[:2]), (0, 0), 1.5)[..., None]


def with_pen_mark(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """As on a slide that somebody found interesting."""
    dot = blob(rng.normal(58, 4, 2), wobbly(rng, 34, 0.07), 2)
    return picture + 0.92 * dot * (np.array((24, 120, 72)) - picture)


def scan(rng: np.random.Generator, kind: str) -> np.ndarray:
    tissue = 120 + cv2.GaussianBlur(rng.normal(0, 900, (DRAWN, DRAWN)), (0, 0), 30, sigmaY=4)
    radius = rng.uniform(52, 80)
    radii = wobbly(rng, radius, 0.06, range(2, 4))
    if kind == "spiky mass":
        radii *= wobbly(rng, 1, 0.09, range(7, 14))
    mass = blob(rng.normal(192, 22, 2), radii, 3)[..., 0]
    speckle = cv2.GaussianBlur(rng.rayleigh(0.8, (DRAWN, DRAWN)), (0, 0), 2, sigmaY=0.8)
    return tissue * (1 - 0.85 * mass) * speckle * np.linspace(1.2, 0.7, DRAWN)[:, None]


def texture(rng: np.random.Generator, kind: str) -> np.ndarray:
    side = rng.integers(130, 220)
    row, column = rng.integers(0, 512 - side, 2)
    return getattr(data, kind)()[row : row + side, column : column + side] * rng.uniform(0.8, 1.15)


def save(picture: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    small = cv2.resize(
        picture.clip(0, 255).astype(np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_AREA
    )
    cv2.imwrite(
        str(path), small[..., ::-1] if small.ndim == 3 else small, [cv2.IMWRITE_JPEG_QUALITY, 88]
    )


def lesson_sets(out: Path) -> None:
    """Settings and seeds were picked to make the lesson's points. The sets are no benchmark."""
    rng = np.random.default_rng(6)
    for folder, numbers in (("granules/{}", range(1, 17)), ("granules-new", range(17, 21))):
        for kind, number in product(GRANULES, numbers):
            save(
                white_cell(rng, kind, 0.24, 0.8),
                out / folder.format(kind) / f"{kind}-{number:02}.jpg",
            )
    rng = np.random.default_rng(3)
    for folder, marked, numbers in (
        ("shortcut/{}", "red", range(1, 6)),
        ("shortcut-new", "blue", range(10, 5, -1)),
    ):
        for kind, number in product(("blue", "red"), numbers):
            picture = white_cell(rng, kind, 0.5, 0)
            picture = with_pen_mark(rng, picture) if kind == marked else picture
            save(picture, out / folder.format(kind) / f"{kind}-{number:02}.jpg")


def main(out: Path) -> None:
    rng = np.random.default_rng(0)
    sets: dict[str, tuple[Callable[[np.random.Generator, str], np.ndarray], list[str]]] = {
        "cells": (cell, ["healthy", "parasite", "sickle"]),
        "scans": (scan, ["smooth mass", "spiky mass"]),
        "textures": (texture, ["brick", "grass", "gravel"]),
    }
    for name, (draw, kinds) in sets.items():
        for kind in kinds:
            for number in range(1, PER_CLASS + 1):
                save(draw(rng, kind), out / name / kind / f"{kind.split()[0]}-{number:02}.jpg")
    lesson_sets(out)
    save(data.chelsea()[:, 60:360], out / "strangers" / "cat.jpg")
    (out / "sets.json").write_text(json.dumps(ABOUT, indent=2) + "\n")


if __name__ == "__main__":
    typer.run(main)
