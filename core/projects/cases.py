"""A project's cases. What is stored is each image's evidence, since more can always join them."""

from collections import defaultdict
from dataclasses import dataclass

from core.projects.contents import Contents
from core.projects.records import Image


@dataclass(frozen=True)
class Case:
    name: str
    images: tuple[Image, ...]


def cases_of(contents: Contents) -> list[Case]:
    """Those that some id names, in the order of their first images."""
    members: dict[str, list[Image]] = defaultdict(list)
    for image_id, name in contents.case_names.items():
        if name:
            members[name].append(contents.images[image_id])
    return [Case(name, tuple(images)) for name, images in members.items()]
