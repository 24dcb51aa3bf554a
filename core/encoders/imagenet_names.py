"""ImageNet's class ids, as people say them."""

import re
from functools import cache
from typing import Any


def spoken_name(name: str) -> str:
    """ImageNet's folders are named like n01532829; this gives "house finch, linnet, ..."."""
    if not re.fullmatch(r"n\d{8}", name):
        return name
    try:
        return str(_imagenet().label_name_to_description(name))
    except KeyError:
        return name


def short_name(name: str) -> str:
    return name if (spoken := spoken_name(name)) == name else spoken.split(",")[0]


@cache
def _imagenet() -> Any:
    import timm  # whole, since two threads that enter it by different modules can deadlock

    return timm.data.ImageNetInfo()
