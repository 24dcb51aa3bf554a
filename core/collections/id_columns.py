"""The columns of a table whose ids group its images."""

import re
from collections import defaultdict
from collections.abc import Sequence

from core.collections.headings import Role, id_kind, role_of

_COUNTER = re.compile(r"\D*\d{1,2}")


def holds_ids(heading: str, cells: Sequence[str]) -> bool:
    """A column called just "lesion" or "study" may hold a diagnosis or a kind of scan instead."""
    role = role_of(heading)
    if role is Role.OTHER_ID and heading.casefold() in ("lesion", "study", "specimen", "biopsy"):
        values = set(cells) - {""}
        return not values <= {"0", "1"} and any(re.search(r"\d", value) for value in values)
    return role in (Role.PATIENT, Role.OTHER_ID)


def grouping_ids(columns: dict[str, Sequence[str]]) -> list[tuple[str, Sequence[str]]]:
    """(kind, each row's id), the patient's first and of the kind "patient"."""
    found = sorted(columns, key=lambda h: (role_of(h) is not Role.PATIENT, id_kind(h) != "patient"))
    if not found or role_of(found[0]) is not Role.PATIENT:
        return [(id_kind(heading), columns[heading]) for heading in found]
    patients = columns[found[0]]
    others = (h for h in found[1:] if not _counts_within(columns[h], patients))
    return [("patient", patients), *((id_kind(h), columns[h]) for h in others)]


def _counts_within(ids: Sequence[str], patients: Sequence[str]) -> bool:
    """Everybody has a study 1, which would make one case of them all."""
    owners = defaultdict(set)
    for value, patient in zip(ids, patients, strict=True):
        if value and patient:
            owners[value].add(patient)
    shared = [value for value, found in owners.items() if len(found) > 1]
    return bool(shared) and all(map(_COUNTER.fullmatch, owners)) and all(patients)
