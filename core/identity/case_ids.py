"""The evidence for an image's case: hashes of ids from headers, tables, names and callers."""

import hashlib
import hmac
import time
from collections.abc import Iterable
from functools import lru_cache

import regex

from core.errors import InputError

# What tables, pandas and anonymisers write where there is no id. Taken as one, it would make one
# patient of everybody.
_NO_ID = frozenset({"", "nan", "<na>", "nat", "n/a", "#n/a", "na", "none", "null", "-", "?",
                    "unknown", "anon", "anonymous", "anonymized", "anonymised"})  # fmt: skip
_PATTERN_SECONDS = 0.2


def case_ids(patient: object = None, **others: object) -> frozenset[str]:
    """Stand-ins for identifiers, which themselves go no further.

    `others` are named by kind, so that lesion 7 is not patient 7.
    """
    found = set()
    for prefix, value in {"": patient, **{f"{k}:": v for k, v in others.items()}}.items():
        text = str(value).strip().casefold()
        if text not in _NO_ID:
            text = regex.sub(r"^(\d+)\.0$", r"\1", text)  # a column with gaps turns 7 into 7.0
            found.add(hashlib.sha256((prefix + text).encode(errors="replace")).hexdigest()[:32])
    return frozenset(found)


def salted(ids: Iterable[str], salt: str) -> frozenset[str]:
    """As a project stores them."""
    return frozenset(hmac.digest(salt.encode(), i.encode(), "sha256").hex()[:32] for i in ids)


@lru_cache(2**16)
def id_in_name(name: str, pattern: str | None) -> str | None:
    """What the pattern's first group, or the whole pattern, finds in a file's name.

    Failing that it is tried on the folders too. But unless it holds a slash, its ^ means the start
    of the file's name, or `^([^_]+)_` would make one patient of the folder benign_cases.
    """
    if not pattern:
        return None
    *folders, file = name.split("/")
    if "/" in pattern:
        places = [file, name]
    else:
        places = [file] if pattern.startswith("^") else [file, *folders]
    try:
        compiled = regex.compile(pattern)
        found = next(filter(None, (_search(compiled, place) for place in places)), None)
    except (regex.error, TimeoutError) as error:
        raise InputError(
            f"The patient pattern is not a usable regular expression: {error}."
        ) from error
    return found.group(1 if compiled.groups else 0) if found else None


def _search(pattern: regex.Pattern[str], text: str) -> regex.Match[str] | None:
    """regex's timeout counts every thread's work, so only this thread's own time may end it."""
    start = time.thread_time()
    while True:
        try:
            return pattern.search(text, timeout=_PATTERN_SECONDS, concurrent=False)
        except TimeoutError:
            if time.thread_time() - start > _PATTERN_SECONDS / 2:
                raise
