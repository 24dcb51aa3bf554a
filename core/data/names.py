"""Class and file names as people type them."""

import unicodedata

import regex
from pathvalidate import sanitize_filename


def tidy(name: str) -> str:
    """Single spaces, composed accents, and nothing that can't be stored as text."""
    name = name.encode(errors="replace").decode().translate(dict.fromkeys([0, 0x200B, 0xFEFF]))
    return " ".join(unicodedata.normalize("NFC", name).split())


def name_key(name: str) -> str:
    """Equal for names that differ only by spaces or letter case."""
    return unicodedata.normalize("NFKC", tidy(name)).replace(" ", "").casefold()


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
