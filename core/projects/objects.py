"""Which marks are on show in a project that finds objects: a person's, and then those found."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from core.data.cutting import spoken_for
from core.projects.records import Image, Mark

Found = Mapping[str, Sequence[Mark]]  # by image id


def with_found(
    stored: Iterable[Mark], found: Found, images: Mapping[str, Image]
) -> dict[str, Mark]:
    """By field, and within it from the top, so that labelling an object never moves it."""
    marks, objects, checked = list(stored), defaultdict[str, list[Mark]](list), set[str]()
    for mark in marks:
        objects[mark.image_id] += [mark] * mark.is_object
        checked |= {mark.image_id} if mark.checked else set()
    ids = {mark.id for mark in marks}
    for image_id in (found.keys() & images.keys()) - checked:
        new = [mark for mark in found[image_id] if mark.id not in ids]
        hidden = set(same_objects(new, objects[image_id]))
        marks += [mark for row, mark in enumerate(new) if row not in hidden]
    marks.sort(key=lambda m: (images[m.image_id].order, m.box[1::-1] if m.is_object else ()))
    return {mark.id: mark for mark in marks if not mark.rejected}


def same_objects(marks: Sequence[Mark], others: Sequence[Mark]) -> list[int]:
    """The rows of the marks that one of the others stands for."""
    return spoken_for([mark.box for mark in marks], [mark.box for mark in others])
