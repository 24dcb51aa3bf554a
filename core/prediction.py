"""What the classifier says about one image, and what a person says."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

# How a person's label came to be: given beforehand, given blind to a suggested image, given on
# seeing the model's answer, or held back, as a test or to check the counts.
Origin = Literal["given", "blind", "reviewed", "test", "checked"]
HELD_BACK = ("test", "checked")

# Why an answer is unsure.
Reason = Literal[
    "",
    "low confidence",
    "shortcut",
    "side unclear",
    "tight box",
    "must not miss",
    "other source",
    "new source",
    "untaught class",
]
BATCH_REASONS = ("other source", "new source", "untaught class")

UNSURE_BELOW = 0.8
_DOUBT_WORDS = {"unsure": "Unsure", "unfamiliar": "Unlike your examples"}


@dataclass(frozen=True)
class Outcome:
    """An image's answer: a class, or a doubt. A class is never a doubt, whatever its name."""

    kind: Literal["class", "unsure", "unfamiliar"]
    label: str = ""

    def __str__(self) -> str:
        if self.kind != "class":
            return _DOUBT_WORDS[self.kind]
        lookalike = self.label.casefold() in map(str.casefold, _DOUBT_WORDS.values())
        return f"{self.label} (class)" if lookalike else self.label


DOUBTS = Outcome("unsure"), Outcome("unfamiliar")


@dataclass(frozen=True)
class Neighbour:
    index: int  # among the images given to `fit`
    label: Hashable
    similarity: float  # -1 to 1


@dataclass(frozen=True)
class Prediction:
    label: Hashable
    confidence: float
    probabilities: dict[Hashable, float]
    neighbours: tuple[Neighbour, ...]  # nearest first
    unsure: bool
    unfamiliar: bool
    is_example: bool  # so its answer proves nothing
    frames: int = 1  # more than one for a clip or a volume
    # For a volume that was judged slice by slice. Its slices are numbered from 1.
    slices: tuple[int, ...] = ()  # behind the answer, or the doubt; none for an all-clear
    slice_probabilities: tuple[dict[Hashable, float], ...] = ()  # of every slice, in order
    telling_slice: int | None = None  # the one that best shows the answer
    reason: Reason = ""  # for `unsure`
    rare: bool = False  # its class is so rare in its batch that many such answers are false

    @classmethod
    def certain(
        cls, label: Hashable, classes: Iterable[Hashable], is_example: bool = False
    ) -> Prediction:
        """For an object that a person marked, or that there is only one class for."""
        return cls(
            label, 1.0, {own: float(own == label) for own in classes}, (), False, False, is_example
        )

    def doubted(self, reason: Reason) -> Prediction:
        """Its label and probabilities stay. So does any reason but low confidence."""
        if not reason or self.reason not in ("", "low confidence"):
            return self
        return replace(self, unsure=True, reason=reason)

    @property
    def out_of_depth(self) -> bool:
        """Whether its confidence is worthless, since no example is of its kind."""
        return self.unfamiliar or self.reason in ("other source", "untaught class")

    @property
    def outcome(self) -> str:
        """What to show a person: the label, unless it should not be believed."""
        return str(self.settled())

    def settled(self) -> Outcome:
        if self.unfamiliar or self.unsure:
            return Outcome("unfamiliar" if self.unfamiliar else "unsure")
        return Outcome("class", str(self.label))


def slice_ranges(numbers: Iterable[int]) -> str:
    """Such as "14 to 16, 20"."""
    present = set(numbers)
    firsts = sorted(number for number in present if number - 1 not in present)
    lasts = sorted(number for number in present if number + 1 not in present)
    runs = zip(firsts, lasts, strict=True)
    return ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in runs)
