"""Classes that their files alone tell apart, which hints that they come from different sources."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from core.assess.verdict import quoted
from core.projects.contents import Contents
from core.projects.records import Image, Mark

_FEWEST, _APART = 3, 1.25  # examples of a class, and the ratio between sizes that counts as a gap

_KINDS: dict[str, Callable[[Image], Hashable]] = {
    "device": lambda image: image.file and image.file.device,
    "file format": lambda image: image.file and image.file.format,
    "width and height": lambda image: (image.width, image.height),
}
_SIZES: dict[str, Callable[[Image], int | None]] = {
    "width and height": lambda image: image.width * image.height,
    "file size": lambda image: image.file.size if image.file else None,
}


def file_cues(contents: Contents, examples: Sequence[Mark]) -> list[str]:
    by_class = defaultdict[str, dict[str, Image]](dict)
    for mark in (mark for mark in examples if not mark.is_object):
        by_class[str(contents.label_of(mark))][mark.image_id] = contents.images[mark.image_id]
    classes = {name: list(own.values()) for name, own in by_class.items() if len(own) >= _FEWEST}
    found = defaultdict[str, dict[str, None]](dict)
    for name, own in classes.items() if len(classes) > 1 else ():
        rest = [image for other, images in classes.items() if other != name for image in images]
        for fact, read in _KINDS.items():
            mine, theirs = set(map(read, own)), set(map(read, rest))
            if None not in mine and 2 * len(mine) <= len(own) and not mine & theirs:
                found[fact][name] = None
        for fact, size in _SIZES.items():
            sizes = ([s for s in map(size, images) if s] for images in (own, rest))
            small, large = sorted(sizes, key=lambda values: max(values, default=0))
            if len(small) >= _FEWEST and _APART * max(small) < min(large):
                found[fact][name] = None
    return [f"The {fact} alone can pick out {quoted([*names])}." for fact, names in found.items()]
