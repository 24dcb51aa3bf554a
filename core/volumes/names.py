"""Which class, by its name, means that nothing was found."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

import regex

Name = TypeVar("Name", bound=Hashable)

# Whole names only: "clear cell", "gram negative" and "non-small cell" are findings.
_CLEAR = frozenset({"normal", "clear", "allclear", "healthy", "negative", "neg", "control", "none",
                    "uninfected", "unaffected", "unremarkable", "nofinding", "nofindings",
                    "notumor", "notumour", "nolesion"})  # fmt: skip
_FILLER = frozenset({"slice", "slices", "scan", "scans", "image", "images", "tissue", "class",
                     "case", "cases", "brain", "lung", "lungs", "ct", "mr", "mri"})  # fmt: skip
_NEGATIONS = ("no", "non", "not", "without")
_FINDINGS = frozenset({"tumor", "tumour", "lesion", "finding", "disease", "cancer", "nodule",
                       "mass", "abnormality", "pathology"})  # fmt: skip


def all_clear_class(names: Iterable[Name]) -> Name | None:
    """None unless exactly one of the names plainly says so."""
    words = {name: _words(str(name)) for name in names}
    findings = _FINDINGS | {"".join(own) for own in words.values()}
    denials = {
        denial
        for finding in findings - {""}
        for noun in (finding, f"{finding}s")
        for denial in (f"{noun}free", *(negation + noun for negation in _NEGATIONS))
    }
    clear = [name for name, own in words.items() if "".join(own) in _CLEAR | denials]
    if set(map("".join, words.values())) == {"no", "yes"}:
        clear = [name for name, own in words.items() if own == ["no"]]
    return clear[0] if len(clear) == 1 else None


def _words(name: str) -> list[str]:
    """Without a leading number, as in 01_normal."""
    words = regex.findall(r"\p{L}+|\d+", regex.sub(r"^\d+", "", name.casefold()))
    return [word for word in words if word not in _FILLER]
