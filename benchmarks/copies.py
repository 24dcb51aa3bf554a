"""How many resized or resaved copies are known, and how many other images are taken for one."""

import io
import random
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from benchmarks.common import seconds, table
from core import read_sample
from core.assets import ASSETS
from core.identity.copies import CopyIndex, find_copies, signature_of

_PER_SET, _COPIES = 560, 600
_PILLOW = [Image.Resampling[name] for name in ("NEAREST", "BILINEAR", "BICUBIC", "LANCZOS")]
_OPENCV = [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA]


def _copy_of(frames: np.ndarray, rng: random.Random) -> np.ndarray:
    """Resized, resaved or both, a third of the time each."""
    resize, resave = rng.choice([(True, False), (False, True), (True, True)])
    scale, pillow, method = 0.4 * 5 ** rng.random(), rng.random() < 0.5, rng.randrange(4)
    height, width = (round(side * scale) for side in frames.shape[1:3])
    size = (224, 224) if rng.random() < 0.2 else (width, height)
    kind, quality = rng.choice(["JPEG", "JPEG", "WEBP"]), rng.randint(50, 95)
    copies = []
    for frame in frames:
        image = Image.fromarray(frame)
        if resize and pillow:
            image = image.resize(size, _PILLOW[method])
        elif resize:
            image = Image.fromarray(cv2.resize(frame, size, interpolation=_OPENCV[method]))
        if resave:
            image.save(file := io.BytesIO(), kind, quality=quality, method=0)
            image = Image.open(file).convert("RGB")
        copies.append(np.asarray(image))
    return np.stack(copies)


def _drawing(rng: random.Random) -> np.ndarray:
    image = Image.new("RGB", (96, 96), "white")
    circle = (rng.randint(30, 66), rng.randint(30, 66), rng.randint(12, 28))
    colour = rng.choice(["black", "red", "green", "blue"])
    ImageDraw.Draw(image).regular_polygon(circle, rng.choice([3, 4, 40]), rng.randrange(90), colour)
    return np.asarray(image)[None]


def _read(folder: Path, count: int = _PER_SET) -> list[np.ndarray]:
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    random.Random(0).shuffle(files)
    return [read_sample(file).frames for file in files[:count]]


def _tiny(images: list[np.ndarray]) -> list[np.ndarray]:
    return [cv2.resize(image[0], (28, 28), interpolation=cv2.INTER_AREA)[None] for image in images]


def _sets(data: Path) -> Iterator[tuple[str, list[np.ndarray]]]:
    others = ("white-cells", "fluorescence", "lung-ultrasound", "cub", "miniimagenet/test")
    for folder in (*sorted(data.glob("medical*/*")), *(data / name for name in others)):
        images = _read(folder)
        yield str(folder.relative_to(data)), images
        if folder.parent.name == "medical":
            yield f"{folder.name} at 28 px", _tiny(images)
    for name in ("cells", "scans", "textures"):
        yield f"shipped {name}", _read(ASSETS / "examples" / name)
    rng = random.Random(0)
    yield "drawings", [_drawing(rng) for _ in range(300)]
    yield "noise", list(np.random.default_rng(0).integers(0, 256, (300, 1, 64, 64, 3), np.uint8))


def _scores(name: str, images: list[np.ndarray]) -> list[object]:
    signatures = np.array([signature_of(image) for image in images])
    index, rng = CopyIndex(signatures), random.Random(1)
    rows = [number % len(images) for number in range(_COPIES)]
    found = [(row, index.copies_of(signature_of(_copy_of(images[row], rng)))) for row in rows]
    known = np.mean([row in copies for row, copies in found])
    strayed = np.mean([bool(set(copies) - {row}) for row, copies in found])
    taken = len({row for pair in find_copies(signatures) for row in pair}) / len(images)
    return [name, len(images), known, taken, strayed]


def _timings(name: str, images: Iterator[np.ndarray]) -> list[object]:
    signatures = np.array([signature_of(image) for image in images])
    linked = len({row for pair in find_copies(signatures) for row in pair})
    return [name, seconds(find_copies, signatures[:2000]), seconds(find_copies, signatures), linked]


def _blends(images: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Far more alike than the images themselves, which crowds the hash's bands."""
    rng = random.Random(0)
    for _ in range(20_000):
        yield np.mean([image[:, ::2, ::2] for image in rng.sample(images, 3)], 0).astype(np.uint8)


def run(data: Path) -> None:
    table(
        "Copies (a set's own duplicates count as other images)",
        ["set", "images", "copies known", "others taken for one", "copies matching another image"],
        (_scores(name, images) for name, images in _sets(data)),
    )
    large = {
        "photos": iter(_read(data / "miniimagenet" / "train", 20_000)),
        "blends of three chest X-rays": _blends(_read(data / "medical" / "chest-xray")),
        "one blank": (np.zeros((1, 32, 32, 3), np.uint8) for _ in range(20_000)),
    }
    table(
        "Finding copies, in seconds",
        ["images", "2,000", "20,000", "images linked"],
        (_timings(name, images) for name, images in large.items()),
    )
