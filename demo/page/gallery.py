"""The pictures behind the page's addresses: a project's own, and those drawn for one owner."""

import hashlib
import threading

import numpy as np
from cachetools import LRUCache, cached

from core.data.sample import Sample, shrink
from core.errors import InputError
from core.projects.records import Mark
from core.projects.store import Project
from demo.page.pictures import encoded

Picture = tuple[bytes, str]  # its content and media type

_THUMBNAIL_SIDE = 224
_lock = threading.Lock()
_drawings: LRUCache[tuple[str, str], Picture] = LRUCache(96 * 2**20, lambda found: len(found[0]))


def address(project_id: str, mark: Mark, frame: int | None = None) -> str:
    """Of a mark's thumbnail; or of one of its frames or slices, as large as it is kept."""
    place = "?{:.4f},{:.4f},{:.4f},{:.4f}".format(*mark.box) * mark.is_object  # which can move
    return f"page/picture/{project_id}/{mark.id}/{'thumbnail' if frame is None else frame}{place}"


def picture(project: Project, mark_id: str, part: str) -> Picture:
    contents = project.contents
    mark = contents.mark(mark_id)
    image, sample = contents.images[mark.image_id], project.sample(contents, mark)
    if part == "thumbnail":
        return thumbnail(sample), "image/jpeg"
    if image.full and mark.slice is None and not mark.is_object:
        kind = "image/jpeg" if image.full.endswith(".jpg") else "image/png"
        return project.pictures.checked(image.full, image.name).read_bytes(), kind
    number = int(part) if part.isdecimal() else -1
    if mark.slice is None and 0 <= number < len(image.slices):
        sample, number = project.sample(contents, mark.but(slice=number)), 0
    if not 0 <= number < len(frames := sample.frames):
        raise InputError("There is no such frame.")
    return encoded(frames[number]), "image/png"


@cached(LRUCache(32 * 2**20, len), lambda sample: sample.content_id, threading.Lock())
def thumbnail(sample: Sample) -> bytes:
    frames = sample.frames
    return encoded(shrink(frames[len(frames) // 2], _THUMBNAIL_SIDE), "jpeg")


def hang(owner: str, pixels: np.ndarray, kind: str = "png") -> str:
    return keep(owner, encoded(pixels, kind), f"image/{kind}")


def keep(owner: str, content: bytes, media_type: str = "application/octet-stream") -> str:
    """For its owner alone, at the address that this gives."""
    name = hashlib.sha256(content).hexdigest()[:32]
    with _lock:
        _drawings[owner, name] = content, media_type
    return f"page/drawing/{name}"


def drawing(owner: str, name: str) -> Picture | None:
    with _lock:
        return _drawings.get((owner, name))
