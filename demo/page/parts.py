"""The view models that several sections share."""

from dataclasses import dataclass

from core.prediction import UNSURE_BELOW, Prediction

_COLOURS = ("#2f7ed8", "#e8833a", "#2ca678", "#c965b0", "#d4a916", "#7c6be0", "#e05c62", "#2eb1c4",
            "#8a9a36", "#9c7160")  # fmt: skip
GREY = "#8792a2"
DOUBT_COLOURS = {"unsure": "#b4bcc9", "unfamiliar": "#5b1020"}


def class_colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def fine_percent(share: float) -> str:
    """For shares, where 0.4% is not 0%."""
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.995 <= share < 1 else f"{share:.0%}"


def confidence(share: float) -> str:
    """Never 0% or 100%; and what falls short of the confident 80% is never rounded up to it."""
    if not 0.01 <= share <= 0.99:
        return ">99%" if share > 0.99 else "<1%"
    return percent(min(share, UNSURE_BELOW - 0.01) if share < UNSURE_BELOW else share)


def stated(answer: Prediction) -> str:
    """A high figure is not shown beside the doubt that discredits it."""
    withheld = answer.unsure and answer.confidence >= UNSURE_BELOW
    return "perhaps" if withheld else confidence(answer.confidence)


@dataclass(frozen=True)
class Name:
    """A class. Where there is no room, its `head` is cut before its `tail`."""

    id: str
    head: str
    tail: str
    colour: str

    @property
    def text(self) -> str:
        return self.head + self.tail


@dataclass(frozen=True)
class Thumb:
    id: str  # the mark's
    name: str
    address: str  # empty if its picture is damaged
    badge: str = ""  # for a clip, a stack or a slice
    caption: Name | None = None
    note: str = ""
    selected: bool = False
    picked: bool = False


@dataclass(frozen=True)
class Verdict:
    """An answer, as it is worded."""

    kind: str  # class, unsure, unfamiliar, labelled, waiting or damaged
    words: str = ""  # for all but a class or a label
    name: Name | None = None  # the class; or, if unsure, the best guess
    confidence: str = ""
    note: str = ""


@dataclass(frozen=True)
class Bar:
    name: Name
    share: float


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    bars: tuple[Bar, ...]
    neighbours: tuple[Thumb, ...]
    is_example: bool
    doubt: str  # why it is unsure, unless that is just low confidence


@dataclass(frozen=True)
class Pager:
    number: int
    count: int
    size: int

    @classmethod
    def of(cls, rows: int, number: int, size: int) -> Pager:
        count = max(1, -(-rows // size))
        return cls(min(number, count - 1), count, size)

    @property
    def rows(self) -> slice:
        return slice(self.number * self.size, (self.number + 1) * self.size)


@dataclass(frozen=True)
class Chart:
    name: str  # for its file
    title: str
    figure: str  # Plotly's JSON
    summary: str  # for those who can't see it


@dataclass(frozen=True)
class Strip:
    """The images round the one that a tab is about."""

    thumbs: tuple[Thumb, ...]
    mark_id: str
    name: str
    frame: int
    frames: int
    frame_words: str


@dataclass(frozen=True)
class Plate:
    """An image in a tab, as large as there is room for, with films over it."""

    key: str
    picture: str
    size: tuple[int, int]
    box: tuple[float, float, float, float] | None


@dataclass(frozen=True)
class Stage:
    """An image at its full size, to zoom into."""

    mark_id: str
    name: str
    picture: str  # empty if it is damaged
    thumbnail: str
    size: tuple[int, int]
    box: tuple[float, float, float, float] | None
    frame: int
    frames: int
    frame_words: str


@dataclass(frozen=True)
class NotReady:
    """Why a tab has nothing to show."""

    reason: str  # no examples, no images, stopped, failed or working
    problem: str = ""
