"""Telling Fewsight's own files from others, by their content."""

import zipfile
from pathlib import Path
from typing import Literal

CLASSIFIER = "fewsight-classifier"  # the key of a saved classifier's header
MANIFEST = "fewsight.json"  # a member of every project file


def own_kind(path: Path, name: str = "") -> Literal["project", "classifier"] | None:
    """A damaged file goes by its name, so that it is called damaged rather than no image."""
    try:
        with path.open("rb") as file:
            if file.read(64)[8:].startswith(f'{{"__metadata__":{{"{CLASSIFIER}"'.encode()):
                return "classifier"
        with zipfile.ZipFile(path) as archive:
            return "project" if MANIFEST in archive.namelist() else None
    except Exception:  # zipfile fails in many ways
        suffix = Path(name or path).suffix
        return (
            "project"
            if suffix == ".fewsight"
            else "classifier"
            if suffix == ".classifier"
            else None
        )
