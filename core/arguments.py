"""Images, labels and groups as callers give them, checked and made plain."""

import os
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from core.data.entry import Entry
from core.data.names import class_meant
from core.data.sample import Sample
from core.errors import InputError


def image_list(images: Any) -> list[Any]:
    """One image is taken as a list of one."""
    still = isinstance(images, np.ndarray) and (
        images.ndim == 2 or images.shape[2:] in ((3,), (4,))
    )
    one = still or isinstance(images, str | os.PathLike | Image.Image | Sample)
    return list(images) if isinstance(images, Iterable) and not one else [images]


def name_of(image: Any) -> str:
    """With its folders. Empty for an image that is no file."""
    if isinstance(image, str | os.PathLike):
        return Path(image).as_posix()
    return image.name if isinstance(image, Entry) else ""


def value_list(values: Any) -> list[Any]:
    """Plain Python values, also from NumPy, pandas and torch."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError("Labels and groups are lists, with one item for each image.")
    values = values.tolist() if hasattr(values, "tolist") else values
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def check_lengths(images: Sequence[Any], **others: Any) -> None:
    if not images:
        raise InputError("No images were given.")
    for name, values in others.items():
        if values is not None and len(values) != len(images):
            raise InputError(f"There are {len(images)} images but {len(values)} {name}.")


def check_count(count: object, purpose: str) -> None:
    if not (isinstance(count, Integral) and int(count) >= 0):
        raise InputError(f"The number of images to {purpose} is a whole number, from 0.")


def labels_by_index(checked: Any, images: int, classes: Sequence[Hashable]) -> list[Hashable]:
    """None for each image that has no label."""
    if not hasattr(checked, "items"):
        raise InputError("`checked` is a dict from an image's index to a person's label.")
    given = dict(checked.items())
    for index in given:
        if not (isinstance(index, Integral) and 0 <= int(index) < images):
            raise InputError(
                f"`checked` names image {index!r}, but they run from 0 to {images - 1}."
            )
    labels = dict(zip(given, value_list(given.values()), strict=True))
    if labels:
        ordered_classes(list(labels.values()))
    labels = {index: class_meant(label, classes) for index, label in labels.items()}
    return [labels.get(index) for index in range(images)]


def ordered_classes(labels: Sequence[Hashable], fewest: Literal[1, 2] = 1) -> list[Hashable]:
    """Sorted, so that the order of the examples never changes the columns."""
    try:
        classes = set(labels)
    except TypeError as error:
        raise InputError("Give one label for each image, as text or a number.") from error
    if any(label is None or label != label for label in classes):
        raise InputError("Some images have no label. Label them, or leave them out.")
    if len(classes) < fewest:
        wanted = "one class" if fewest == 1 else "two classes"
        raise InputError(f"Give examples of at least {wanted}; there are {len(classes)} so far.")
    return sorted(
        classes, key=lambda c: (0, c, "") if isinstance(c, int | float) else (1, 0, str(c))
    )
