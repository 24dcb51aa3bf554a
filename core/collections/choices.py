"""What the user may say about a collection, and what its reading asks and tells them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from core.data.names import name_key
from core.errors import InputError, UnreadableError

NONE = "none"


@dataclass(frozen=True)
class Choices:
    """Each field's default means "not said"."""

    level: str | None = None  # of the class folders: "1" is the top, "last" holds the image
    table: str | None = None  # a table's name, "all", or "none" for folder names
    column: str | None = None  # that holds the labels
    test_split: str | None = None  # "train", "val", "test" or "none"
    encoding: str | None = None  # of names that aren't Unicode
    names: tuple[tuple[str, str], ...] = ()  # of classes: (as read, as mended)


@dataclass(frozen=True)
class Question:
    choice: str  # the field of Choices that settles it
    prompt: str
    answers: dict[str, str]  # each value, and what it would give
    current: str  # the answer in use, said or assumed
    open: bool  # it was not said, and can't safely be assumed


@dataclass
class Report:
    """Filled in by each step of a reading."""

    skipped: list[UnreadableError] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def skip(self, name: str, cause: str) -> None:
        self.skipped.append(UnreadableError(name, cause))


def pick(what: str, said: str, values: Iterable[str]) -> str:
    """The value that was meant, whatever its spaces and letter case."""
    values = list(values)
    fitting = [said] if said in values else [v for v in values if name_key(v) == name_key(said)]
    if len(fitting) != 1:
        others = f"Choose from: {', '.join(values)}." if values else "There is none to choose."
        raise InputError(f'There is no {what} "{said}". {others}')
    return fitting[0]
