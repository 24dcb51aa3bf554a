"""What the names of folders, tables and classes say about them."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import regex

from core.data.names import reading_order

_SPLITS = {
    **dict.fromkeys(["train", "training", "trainset"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev", "valset"], "val"),
    **dict.fromkeys(["test", "testing", "testset", "holdout"], "test"),
    **dict.fromkeys(["pred", "unlabeled", "unlabelled"], "unlabelled"),
}
_CONTAINERS = {
    "image", "images", "img", "imgs", "pictures", "photos", "scans", "data", "dataset", "set",
    "input", "files", "docs", "figures", "batch", "part", "fold", "chunk", "export", "upload",
}  # fmt: skip
_NUMBERED_CASE = re.compile(
    r"(p|pt|pat|patient|case|sub|subj|subject|study|series|slide|lesion|exam|id)[\W_]*\d", re.I
)
_OCCASION = re.compile(
    r"(day|week|visit|session|run)[\W_]*\d|(site|cent(er|re)|hospital|clinic|scanner)(?![a-z]{2})",
    re.I,
)
_SHOWN_CLASSES = 6


@lru_cache(2**16)
def words_of(name: str) -> tuple[str, ...]:
    """Lower-case, without numbers: trainImages_01 has the words train and images."""
    return tuple(
        w.casefold() for w in regex.findall(r"\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{L}+", name)
    )


@lru_cache(2**16)
def split_of(name: str) -> str | None:
    """The one split that a name mentions: train, val, test or unlabelled."""
    splits = {_SPLITS[word] for word in words_of(name) if word in _SPLITS}
    return splits.pop() if len(splits) == 1 else None


def is_container(name: str) -> bool:
    """Such as images, train_images or batch 2: it says nothing of what the images show."""
    words = words_of(name)
    return bool(words) and all(word in _CONTAINERS or word in _SPLITS for word in words)


def are_containers(names: Iterable[str]) -> bool:
    """Also seg_train beside seg_test, but not "test positive" beside "test negative"."""
    names = set(names)
    several_splits = len({split_of(name) for name in names} - {None}) > 1
    return all(is_container(name) or (several_splits and split_of(name)) for name in names)


def are_cases(names: Iterable[str]) -> bool:
    """Such as patient 1 and patient 2."""
    return all(map(_NUMBERED_CASE.match, names))


def could_be_classes(names: Iterable[str]) -> bool:
    names = set(names)
    return len(names) > 1 and not (are_containers(names) or are_cases(names))


def are_occasions(names: Iterable[str]) -> bool:
    """Such as day 1 or hospital A, which are classes only if nothing else is."""
    return all(map(_OCCASION.match, names))


def are_counters(names: Iterable[str]) -> bool:
    """Numbers that go on further than grades do, or are padded like serial numbers."""
    names = set(names)
    return all(map(str.isdecimal, names)) and (len(names) > 5 or max(map(len, names)) > 1)


def could_be_ids(names: Iterable[str]) -> bool:
    """Numbers of cases, or any that are longer than a grade, unless words tell them apart."""
    names = set(names)
    numbered = [name for name in names if re.search(r"\d\d", name)]
    alike = len({words_of(name) for name in numbered}) < len(numbered)
    return alike or any(are_cases([name]) or re.search(r"\d{3}", name) for name in names)


def describe_classes(labels: Iterable[str | None], *, show: bool = True) -> str:
    """Such as "benign (12), malignant (9)". Values that may be ids are only counted."""
    counts = Counter(filter(None, labels))
    if not counts:
        return "no classes"
    if not show or could_be_ids(counts):
        return f"{len(counts):,} different values for {counts.total():,} images"
    shown = sorted(counts, key=reading_order)[:_SHOWN_CLASSES]
    rest = f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else ""
    return ", ".join(f"{label} ({counts[label]:,})" for label in shown) + rest
