"""Class and file names as people type them."""

import unicodedata

import regex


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


def counted(count: int, noun: str = "image") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
