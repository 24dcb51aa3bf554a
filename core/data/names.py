"""Class and file names as people type them."""

import unicodedata

import regex

from core.errors import InputError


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


def patient_in_name(name: str, pattern: str | None) -> str | None:
    """What the pattern's first group, or the whole pattern, finds in a file's name or path."""
    if not pattern:
        return None
    try:
        search = regex.compile(pattern).search
        found = search(name.rsplit("/", 1)[-1], timeout=0.2) or search(name, timeout=0.2)
    except (regex.error, TimeoutError) as error:
        raise InputError(
            f"The patient pattern is not a usable regular expression: {error}."
        ) from error
    return found.group(1 if found.re.groups else 0) if found else None
