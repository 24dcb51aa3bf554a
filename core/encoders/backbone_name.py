"""A backbone's name: where its files are, and the options that follow a question mark."""

import ast
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.encoders.weights import WEIGHTS, MissingFileError, file_on_disk, find_file
from core.errors import ModelError

HUB, FOLDER = "hf-hub", "local-dir"

USUAL_SIZE = 224


@dataclass(frozen=True)
class BackboneName:
    """`hf-hub:owner/name@revision?option=value&...`, `local-dir:folder`, or one of timm's own."""

    scheme: str  # empty for one of timm's own
    place: str
    revision: str | None
    options: dict[str, Any]

    @classmethod
    def parse(cls, name: str) -> BackboneName:
        scheme, _, rest = name.partition(":")
        if scheme not in (HUB, FOLDER):
            scheme, rest = "", name
        if scheme == FOLDER and os.path.isdir(rest):  # a folder's own name may hold a ?
            return cls(scheme, rest, None, {})
        place, _, query = rest.partition("?")
        place, _, revision = place.partition("@") if scheme == HUB else (place, "", "")
        return cls(
            scheme, place, revision or None, dict(map(_option, query.split("&") if query else ()))
        )

    @property
    def is_on_disk(self) -> bool:
        """Of a repository. Its weights are fetched last, so they vouch for its other files."""
        return file_on_disk(self.place, WEIGHTS, self.revision) is not None

    def file(self, filename: str) -> Path:
        """Of a repository or a folder."""
        if self.scheme == HUB:
            return find_file(self.place, filename, self.revision)
        if not (path := Path(self.place, filename)).is_file():
            raise MissingFileError(f"{path} is missing.")
        return path


def _option(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    if not (key.isidentifier() and value):
        raise ModelError(f"A model's options look like ?init_values=1e-5&size=224, not {text!r}.")
    try:
        return key, ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except ValueError, SyntaxError:
        return key, value
