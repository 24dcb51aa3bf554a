"""What a column's heading says about it."""

import re
from enum import Enum, auto

from core.collections.wording import words_of

# In order of preference, as `heading_key` spells them: without a final s.
LABELS = (
    "label", "clas", "classe", "classname", "diagnosi", "category", "dx", "finding",
    "target", "findinglabel", "classlabel", "labelname", "diagnose", "diagnostic", "pathology",
    "choice", "grade", "groundtruth", "classid",
)  # fmt: skip
_FILE = re.compile(r"(file|image|img)(name|path|file|id)?|path|name")
_NUMBER = r"(id|uid|instanceuid|identifier|code|key|no|nr|num|number)"
_PATIENT = re.compile(
    r"(anon|anonymi[sz]ed|pseudo)?"
    rf"((patient|subject|case|participant|mrn|pid)({_NUMBER}|name)?|(pat|pt|person){_NUMBER})"
    rf"|{_NUMBER}(patient|subject)|(hospital|nhs|medicalrecord|chart)(no|number)"
)
_OTHER_ID = re.compile(
    rf"(lesion|study|slide|specimen|accession|biopsy|wsi)({_NUMBER})?"
    r"|(series|exam|visit|encounter|scan|sample|block|video|eye|nodule)(id|uid|instanceuid)"
)
_BACKGROUND = {
    "age", "sex", "gender", "race", "ethnicity", "site", "localization", "location", "anatom",
    "side", "laterality", "view", "position", "modality", "scanner", "device", "camera",
    "manufacturer", "hospital", "center", "centre", "source", "dataset", "url", "license",
    "licence", "attribution", "width", "height", "size", "format", "frames", "spacing", "date",
    "time", "year", "created", "updated", "annotator", "annotation", "reader", "author", "fold",
    "batch", "folder", "note", "notes", "comment", "comments", "count", "index", "unnamed",
    "provider", "quality", "magnification", "weight", "confidence",
}  # fmt: skip
_IDENTIFYING = {"id", "uid", "name", "surname", "birth", "dob", "number", "nr"}


class Role(Enum):
    FILE = auto()
    LABEL = auto()
    PATIENT = auto()
    OTHER_ID = auto()
    BACKGROUND = auto()  # can be chosen as the label, but is never assumed to be


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold().removesuffix("s")


def role_of(heading: str) -> Role | None:
    key = heading_key(heading)
    if key in LABELS:
        return Role.LABEL
    for role, pattern in (Role.FILE, _FILE), (Role.PATIENT, _PATIENT), (Role.OTHER_ID, _OTHER_ID):
        if pattern.fullmatch(key):
            return role
    is_background = may_identify(heading) or _BACKGROUND.intersection(words_of(heading))
    return Role.BACKGROUND if is_background else None


def may_identify(heading: str) -> bool:
    return heading_key(heading) not in LABELS and not _IDENTIFYING.isdisjoint(words_of(heading))


def id_kind(heading: str) -> str:
    """Lesion ID and lesion_no are both of the kind lesion."""
    found = _OTHER_ID.fullmatch(heading_key(heading))
    if found:
        return found[1] or found[4]
    return "case" if "case" in heading_key(heading) else "patient"
