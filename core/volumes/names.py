"""Which class, by its name, means that nothing was found."""

from collections.abc import Hashable, Iterable

import regex

# Whole names only: "clear cell", "gram negative" and "non-small cell" are findings.
_CLEAR = frozenset({"normal", "clear", "allclear", "healthy", "negative", "neg", "control", "none",
                    "uninfected", "unaffected", "unremarkable"})  # fmt: skip
_FILLER = frozenset({"slice", "slices", "scan", "scans", "image", "images", "tissue", "class",
                     "case", "cases", "brain", "lung", "lungs", "ct", "mr", "mri"})  # fmt: skip
# Only these can be denied: a non-enhancing tumour is still a finding.
_FINDINGS = ("tumor", "tumour", "lesion", "finding", "disease", "cancer", "nodule", "mass",
             "abnormality", "pathology", "covid", "pneumonia", "fracture", "bleed", "hemorrhage",
             "haemorrhage", "stroke", "infected", "demented", "metastasis", "polyp")  # fmt: skip
_DENIALS = frozenset(
    denial
    for finding in _FINDINGS
    for noun in (finding, f"{finding}s")
    for denial in (f"{noun}free", *(no + noun for no in ("no", "non", "not", "without")))
)


def all_clear_class[Name: Hashable](names: Iterable[Name]) -> Name | None:
    """None unless exactly one of the names plainly says so."""
    keys = {name: _key(str(name)) for name in names}
    # "No spot" beside "spot", or "no" beside "yes", and nothing else.
    paired = {"no" if key == "yes" else f"no{key}" for key in keys.values() if key}
    known = _CLEAR | _DENIALS | (paired if len(keys) == 2 else set())
    clear = [name for name, key in keys.items() if key in known]
    return clear[0] if len(clear) == 1 else None


def _key(name: str) -> str:
    """Without fillers, spaces or a leading number, as in 01_normal."""
    words = regex.findall(r"\p{L}+|\d+", regex.sub(r"^\d+", "", name.casefold()))
    return "".join(word for word in words if word not in _FILLER)
