"""One open browser tab: its project, and what it is looking at."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from core.data.sample import Sample
from core.errors import UnreadableError
from core.projects.analysis import Analysis
from core.projects.records import Item
from core.projects.store import Project
from demo.config import Config
from demo.pictures import for_screen
from demo.transfers import Transfers
from demo.workspace import Workspace

Value = TypeVar("Value")
Tab = Literal["classify", "explain", "layers", "check"]


class View(BaseModel):
    """Choices that change what is shown, and never a result."""

    model_config = ConfigDict(validate_assignment=True, extra="forbid")

    tab: Tab = "classify"
    selected: str = ""
    class_filter: str = ""
    class_page: int = Field(default=0, ge=0)
    unfolded: str = ""  # the class that shows all its examples
    order: Literal["added", "doubtful", "label", "name"] = "added"
    reviewing: bool = False
    result_page: int = Field(default=0, ge=0)
    include_base: bool = False
    target: str = ""
    rival: str = ""
    sharp: bool = True
    opacity: float = Field(default=0.75, ge=0, le=1)
    frame: int = Field(default=0, ge=0, le=7)
    spot: tuple[float, float] | None = None
    for_all: bool = False
    blur_test: bool = False
    layer: str = ""
    word_class: str = ""
    cell: tuple[int, int] | None = None
    positive: str = ""
    threshold: float = Field(default=0.5, ge=0, le=1)
    prevalence: float = Field(default=10, ge=0, le=100)
    compare: bool = False

    def choose(self, name: str, value: Any) -> None:
        setattr(self, name, value)
        if name == "selected":
            self.frame, self.target, self.rival, self.spot = 0, "", "", None
        if name in ("order", "reviewing"):
            self.result_page = 0
        if name != "blur_test":
            self.blur_test = False


@dataclass
class Visit:
    config: Config
    transfers: Transfers
    workspace: Workspace
    analysis: Analysis = field(init=False)
    view: View = field(default_factory=View)
    notices: list[str] = field(default_factory=list)
    problem: str = ""
    skipped: list[UnreadableError] = field(default_factory=list)
    download: str = ""
    accuracy_before: float | None = None  # before the latest change of region
    paused: bool = False  # by the Stop button
    turn: int = 0  # of the latest message, so that work for an older one can give way
    sent: dict[str, str] = field(default_factory=dict)
    _memos: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    @property
    def project(self) -> Project:
        return self.analysis.project

    def switch_to(self, project: Project) -> None:
        options = {"device": self.config.device, "words": self.config.words}
        self.analysis = Analysis(project, self.config.models, **options)
        self.view, self.skipped, self.accuracy_before = View(tab=self.view.tab), [], None
        self._memos.clear()

    @property
    def subject(self) -> Item | None:
        """The image to explain: the selected one, else the first query, else the first example."""
        candidates = [*self.analysis.queries, *self.analysis.examples, None]
        return self.project.items.get(self.view.selected) or candidates[0]

    def shown(self, item: Item) -> Sample:
        """The item's sample, sized for the screen so that its maps are too."""
        return for_screen(self.analysis.sample(item))

    def memo(self, name: str, key: Any, compute: Callable[[], Value]) -> Value:
        """Keeps the latest value under each name, for as long as the key and the lesson hold."""
        key = (self.analysis.lesson, key)
        kept = self._memos.get(name)
        if kept is None or kept[0] != key:
            kept = self._memos[name] = key, compute()
        return kept[1]
