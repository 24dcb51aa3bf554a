"""What one browser tab is looking at. The tab keeps a copy, so a reload loses nothing."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Tab = Literal["classify", "explain", "layers", "check"]
Purpose = Literal["teach", "adapt", "test", "check"]
Share = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Share, Share]  # of an image's width and height
Stroke = Annotated[tuple[Point, ...], Field(min_length=1, max_length=2000)]


class Round(BaseModel):
    """Labelling images one after another, without seeing the model's answers."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    purpose: Purpose
    marks: tuple[str, ...] = ()  # a round that teaches gains them as it goes
    position: int = Field(default=0, ge=0)

    @property
    def current(self) -> str:
        """Empty past its last image."""
        return self.marks[self.position] if self.position < len(self.marks) else ""

    def moved(self, by: int) -> Round:
        position = min(max(0, self.position + by), len(self.marks))
        return self.model_copy(update={"position": position})


class View(BaseModel):
    """Choices that change what is shown, and never a result."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tab: Tab = "classify"
    selected: str = ""  # the mark in the viewer, Explain and Layers
    viewing: str = ""  # while the viewer is open: the list that it steps through
    round: Round | None = None  # in the viewer's place
    frame: int | None = Field(default=None, ge=0)  # or slice; by default, the most telling
    heat: bool = False
    boxing: bool = False  # the viewer shows the pens before anything is boxed
    pen: str = ""  # what a click on a field does: a class's id, or another tool
    objects: bool = False  # the results show them, rather than their fields
    picked: tuple[str, ...] = ()  # marks that are ticked, to be changed together
    class_filter: str = ""
    class_page: int = Field(default=0, ge=0)
    unfolded: str = ""  # the class that shows all its examples
    order: Literal["added", "doubtful", "label", "name"] = "added"
    outcome: str = ""  # the chip that filters the results
    reviewing: bool = False
    review_order: tuple[str, ...] = ()  # the rows shown so far, which stay where they are
    result_page: int = Field(default=0, ge=0)
    counting: bool = False  # the counts stand in the results' place
    grouping: Literal["field", "case", "folder"] = "case"
    group_page: int = Field(default=0, ge=0)
    include_base: bool = False
    about: str = ""  # the mark that the question, the spot and the paint belong to
    target: str = ""
    rival: str = ""
    sharp: bool = True
    opacity: float = Field(default=1, ge=0, le=1)
    picture: Literal["heatmap", "foreground", "background"] = "heatmap"
    tool: Literal["box", "paint"] = "box"  # what a drag does in Explain
    strokes: tuple[Stroke, ...] = Field(default=(), max_length=200)  # of paint
    spot: Point | None = None
    blur_test: bool = False
    depth: int | None = Field(default=None, ge=0)  # of the layer on show; by default, a middle one
    tint: float = Field(default=1, ge=0, le=1)
    word_class: str = ""
    cell: tuple[int, int] | None = None
    positive: str = ""
    threshold: float = Field(default=0.5, ge=0, le=1)
    prevalence: float = Field(default=10, ge=0, le=100)
    compare: bool = False

    def choosing(self, **choices: Any) -> View:
        """With these choices, and without those that they make meaningless."""
        voided: dict[str, Any] = {}
        if choices.get("selected", self.selected) != self.selected:
            voided |= {"frame": None, "about": choices["selected"]}
        if (voided | choices).get("about", self.about) != self.about:
            voided |= {"target": "", "rival": "", "spot": None, "strokes": (), "blur_test": False}
        if choices.keys() & {"order", "outcome", "reviewing", "objects"}:
            voided |= {"result_page": 0, "review_order": ()}
            voided["counting"] = False
        if "tool" in choices:
            voided["strokes"] = ()
        if "grouping" in choices:
            voided["group_page"] = 0
        if "viewing" in choices:
            voided |= {"round": None, "boxing": False}
        if "objects" in choices:
            voided |= {"reviewing": False, "outcome": ""}
        if "class_filter" in choices:
            voided["class_page"] = 0
        if choices.keys() & {"selected", "frame", "target", "rival", "sharp"}:
            voided["blur_test"] = False
        return View.model_validate(vars(self) | voided | choices)
