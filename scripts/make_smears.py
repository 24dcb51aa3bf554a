"""Draw the shipped smears and their few boxes: `python scripts/make_smears.py assets/smears`."""

import csv
from pathlib import Path

import cv2
import numpy as np
import typer

HEIGHT, WIDTH, RADIUS = 600, 800, 25
FIELDS = {"patient A": (0.12, 0.1, 0.14), "patient B": (0.03, 0.02, 0.04)}  # shares infected
BOXED = {"red cell": 5, "infected": 3, "white cell": 1}  # in each of the first three fields


def centres(rng: np.random.Generator, radii: list[float]) -> list[np.ndarray]:
    """Cells may touch, and may be cut by the edge."""
    placed: list[np.ndarray] = []
    for radius in radii:
        while True:
            point = rng.uniform((4, 4), (WIDTH - 4, HEIGHT - 4))
            gaps = (
                np.hypot(*(point - p)) / (radius + r) for p, r in zip(placed, radii, strict=False)
            )
            if min(gaps, default=1) > 0.94:
                placed.append(point)
                break
    return placed


def draw(
    picture: np.ndarray, rng: np.random.Generator, kind: str, at: np.ndarray, radius: float
) -> None:
    rows, columns = np.indices((HEIGHT, WIDTH), np.float32)

    def blob(centre: np.ndarray, size: float, edge: float = 1.2) -> np.ndarray:
        x, y = columns - centre[0], rows - centre[1]
        wobble = 1 + 0.04 * np.cos(2 * np.arctan2(y, x) + rng.uniform(0, 7))
        return ((size * wobble - np.hypot(x, y)) / edge + 0.5).clip(0, 1)[..., None]

    def paint(mask: np.ndarray, colour: np.ndarray | tuple[int, ...]) -> None:
        picture[:] += mask * (np.asarray(colour) - picture)

    if kind == "white cell":
        paint(blob(at, radius), (214, 190, 220))
        for angle in rng.uniform(0, 7) + np.arange(3) * 1.5:
            paint(
                blob(at + 0.42 * radius * np.array([np.cos(angle), np.sin(angle)]), 16),
                (92, 54, 140),
            )
        return
    paint(0.93 * blob(at, radius), rng.normal((212, 130, 142), 7))
    paint(0.55 * blob(at, 0.4 * radius, 12), (238, 214, 214))
    if kind == "infected":
        place = at + rng.uniform(-0.35, 0.35, 2) * radius
        paint(0.85 * (blob(place, 8) - blob(place, 5.5)).clip(0), (104, 84, 168))
        paint(blob(place + rng.choice([-5, 5], 2), 3.2), (112, 32, 104))


def main(out: Path) -> None:
    rng, boxes = np.random.default_rng(0), []
    fields = [
        (f"{who}/synthetic {n}.jpg", s) for who, own in FIELDS.items() for n, s in enumerate(own, 1)
    ]
    for number, (name, infected) in enumerate(fields):
        count = int(rng.integers(70, 90))
        kinds = ["white cell"] * 2 + ["infected"] * round(infected * count)
        kinds += ["red cell"] * (count - len(kinds))
        radii = [
            RADIUS * rng.uniform(0.88, 1.12) * (1.75 if k == "white cell" else 1) for k in kinds
        ]
        picture, left = np.full((HEIGHT, WIDTH, 3), (238.0, 228, 226)), dict(BOXED)
        for kind, at, radius in zip(kinds, centres(rng, radii), radii, strict=True):
            draw(picture, rng, kind, at, radius)
            box = (
                (np.r_[at - radius - 1, at + radius + 1] + rng.uniform(-4, 4, 4))
                .round()
                .astype(int)
            )
            box = box.clip(0, (WIDTH, HEIGHT) * 2)
            if number < 3 and left[kind]:
                left[kind] -= 1
                boxes.append([name, kind, *box.tolist()])
        picture += cv2.GaussianBlur(rng.normal(0, 8, (HEIGHT, WIDTH)), (0, 0), 1)[..., None]
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = picture.clip(0, 255).astype(np.uint8)[..., ::-1]
        cv2.imwrite(str(out / name), pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
    with (out / "boxes.csv").open("w", newline="") as file:
        heading = ["file", "class", "left", "top", "right", "bottom"]
        csv.writer(file, lineterminator="\n").writerows([heading, *boxes])


if __name__ == "__main__":
    typer.run(main)
