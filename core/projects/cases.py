"""A project's cases. What is stored is each image's evidence, since more can always join them."""

from collections import defaultdict
from dataclasses import dataclass

from core.projects.contents import Contents
from core.projects.records import Image


@dataclass(frozen=True)
class Case:
    pseudonym: str  # from its salted ids, which people never see
    images: tuple[Image, ...]


def cases_of(contents: Contents) -> list[Case]:
    """Those that some id names, in the order of their first images."""
    members: dict[frozenset[str], list[Image]] = defaultdict(list)
    for image_id, ids in contents.case_ids.items():
        if ids:
            members[ids].append(contents.images[image_id])
    return [Case(f"Case {min(ids)[:6]}", tuple(images)) for ids, images in members.items()]
