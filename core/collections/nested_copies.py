"""Finding the second copy of a data set that many downloads hold inside the first."""

import hashlib
from collections import defaultdict

from core.data.entry import Entry

_COMPARED_BYTES = 2**16


def find_nested_copies(images: list[Entry]) -> set[Entry]:
    """Files whose name is another's with more folders in it, and whose content is the same."""
    namesakes = defaultdict(list)
    for image in images:
        parts = image.name.split("/")
        namesakes[tuple(parts[-2:])].append((parts, image))
    copies = set()
    for group in namesakes.values():
        if len({len(parts) for parts, _ in group}) == 1:
            continue
        originals: dict[object, list[list[str]]] = defaultdict(list)
        for parts, image in sorted(group, key=lambda member: len(member[0])):
            alike = originals[_fingerprint(image)]
            if any(_is_within(original, parts) for original in alike):
                copies.add(image)
            else:
                alike.append(parts)
    return copies


def _fingerprint(image: Entry) -> object:
    try:
        with image.path.open("rb") as file:
            return image.path.stat().st_size, hashlib.sha256(file.read(_COMPARED_BYTES)).digest()
    except OSError:
        return image


def _is_within(short: list[str], long: list[str]) -> bool:
    remaining = iter(long)
    return len(short) < len(long) and all(part in remaining for part in short)
