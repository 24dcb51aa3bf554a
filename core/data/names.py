"""Class and file names as people type them."""

import unicodedata
from collections.abc import Hashable, Sequence

import regex
from pathvalidate import sanitize_filename

from core.errors import InputError


def tidy(name: str) -> str:
    """Single spaces, composed accents, and nothing that can't be stored as text."""
    name = name.encode(errors="replace").decode().translate(dict.fromkeys([0, 0x200B, 0xFEFF]))
    return " ".join(unicodedata.normalize("NFC", name).split())


def name_key(name: str) -> str:
    """Equal for names that differ only by spaces or letter case."""
    return unicodedata.normalize("NFKC", tidy(name)).replace(" ", "").casefold()


def class_name(typed: str) -> str:
    if not (name := tidy(typed)):
        raise InputError("A class needs a name.")
    return name


def class_meant(said: Hashable, classes: Sequence[Hashable]) -> Hashable:
    """So "0" is the class 0, and "Ring" the class "ring". What names none is given back."""
    if said in classes:
        return said
    return {name_key(str(label)): label for label in classes}.get(name_key(str(said)), said)


def reading_order(name: str) -> list[str | tuple[int, str]]:
    """A sort key that puts "grade 2" before "grade 10"."""
    pieces = regex.split(r"0*([0-9]+)", name_key(name))
    return [(len(piece), piece) if n % 2 else piece for n, piece in enumerate(pieces)]


def file_name(text: str, ending: str = "") -> str:
    """One that every system can store, and none hides."""
    stem = sanitize_filename(tidy(text).strip(". "), "_", max_len=180) or "_"
    return sanitize_filename(stem + ending, "_")


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def counted(count: int, noun: str = "image") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
