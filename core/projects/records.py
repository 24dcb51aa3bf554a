"""What a project holds, besides pixels. These fields are the format in docs/projects.md."""

import secrets
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from core.cautions import LEAST_SENSITIVITY, MOST_SENSITIVITY, USUAL_SENSITIVITY
from core.data.cutting import Box
from core.data.decoded import CT_WINDOWS, Pages, ReadOptions
from core.data.limits import MAX_FRAMES, MAX_PIXELS
from core.data.sample import Region
from core.prediction import HELD_BACK, Origin, Reason

FORMAT_VERSION = 2

Role = Literal["example", "query", "test"]
Hex = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


def new_id() -> str:
    return secrets.token_hex(16)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def but(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class ProjectSettings(Frozen):
    key: ClassVar[str] = "settings"

    name: str = "Untitled"
    model: str = "default"
    head: str | None = None
    feature: str | None = None
    region: Region = Region()  # for marks that have none of their own
    patient_pattern: str | None = None
    # For every import. None means not asked yet; the window "" is each file's own.
    pages: Pages | None = None
    window: str | None = None
    side_matters: bool | None = None
    accepted_shortcut: Hex | None = None  # the class whose mark at the edge is a real difference
    must_not_miss: Hex | None = None  # a class
    sensitivity: float = Field(default=USUAL_SENSITIVITY, ge=LEAST_SENSITIVITY, le=MOST_SENSITIVITY)
    salt: Hex  # for the case ids
    # A saved classifier's file, which answers in place of examples.
    classifier: Annotated[str, Field(pattern=r"^[0-9a-f]{32}\.classifier$")] | None = None
    classifier_finds_objects: bool = False

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.pages, self.window or None)

    @model_validator(mode="after")
    def _knows_its_window(self) -> Self:
        if self.window and self.window not in CT_WINDOWS:
            raise ValueError("there is no such window")
        return self


class Listed(Frozen):
    kind: ClassVar[str]

    id: Hex
    order: int

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"


class Category(Listed):
    """A class. Labels name it by id, so that a new name changes nothing else."""

    kind = "class"

    name: str = Field(min_length=1)
    absorbed: tuple[Hex, ...] = ()  # classes that were merged into it


class FileFacts(Frozen):
    """What could tell classes apart without anyone looking at the picture."""

    size: int
    format: str
    device: Hex | None = None  # a salted hash


class Image(Listed):
    """One file's pixels, and the evidence for its case."""

    kind = "image"

    name: str
    content_id: Hex  # of its working copy
    height: int = Field(gt=0)
    width: int = Field(gt=0)
    frames: int = Field(default=1, gt=0, le=MAX_FRAMES)
    case_ids: tuple[Hex, ...] = ()  # salted hashes
    # Further pictures of it: a large still at full size, and a volume's slices by content id.
    full: Annotated[str, Field(pattern=r"^[0-9a-f]{32}\.full\.(png|jpg)$")] | None = None
    slices: tuple[Hex, ...] = ()
    volumes: int = Field(default=1, gt=0, le=MAX_FRAMES)  # that the slices make, one after another
    channels: tuple[Hex, ...] = ()
    batch: Hex | None = None  # shared by the images that were added together
    file: FileFacts | None = None

    @property
    def files(self) -> list[str]:
        """The names of its pictures, the working copy first."""
        small = [f"{id}.png" for id in (self.content_id, *self.slices, *self.channels)]
        return [*small, self.full] if self.full else small

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.height * self.width > MAX_PIXELS:
            raise ValueError("the image is too large")
        if self.slices and len(self.slices) != self.frames:
            raise ValueError("the image lacks some of its slices")
        return self


class ModelAnswer(Frozen):
    """What the model said when a person labelled a mark."""

    class_id: Hex
    label: str  # the class's name then, which outlives a merge or a removal
    confidence: float = Field(ge=0, le=1)
    unsure: bool
    unfamiliar: bool
    reason: Reason = ""


class Label(Frozen):
    class_id: Hex
    origin: Origin
    model_said: ModelAnswer | None = None
    agreed: bool = False  # with the model, when it was given
    drawn: bool = False  # Fewsight picked its image, to be held back
    revised: bool = False  # it is held back, and was changed once the model's answer could be seen


class Mark(Listed):
    """What is classified: a window on an image, with a person's label if it has one."""

    kind = "mark"

    image_id: Hex
    role: Role  # where it is listed; a query that has been labelled teaches too
    region: Region = Region()
    slice: int | None = Field(default=None, ge=0)  # of the image's `slices`
    label: Label | None = None
    made_by: Literal["file", "person", "model"] = "file"
    rejected: bool = False  # a person said that the model's box holds no object
    skipped: Literal["test", "checked"] | None = None  # it was drawn for that, and passed over
    checked: bool = False  # of a whole field: every object in it is a stored mark

    @property
    def is_object(self) -> bool:
        return self.made_by != "file" and self.slice is None

    @property
    def box(self) -> Box:
        return self.region.box or (0, 0, 1, 1)

    @property
    def teaches(self) -> bool:
        return self.label is not None and self.label.origin not in HELD_BACK

    @property
    def held_back(self) -> bool:
        """Its label never teaches, so the model's answer for it stays a fair one."""
        return self.label is not None and not self.teaches

    @property
    def is_test(self) -> bool:
        return self.label is not None and self.label.origin == "test"

    @model_validator(mode="after")
    def _has_its_label(self) -> Self:
        if self.label is None and self.role != "query":
            raise ValueError("an example or test lacks its label")
        return self


Record = ProjectSettings | Category | Image | Mark

_KINDS: dict[str, type[Record]] = {
    "settings": ProjectSettings,
    "class": Category,
    "image": Image,
    "mark": Mark,
}


def parse(key: str, text: str | bytes) -> Record | None:
    """None if it is damaged."""
    try:
        record = _KINDS[key.partition(":")[0]].model_validate_json(text)
    except KeyError, ValueError:
        return None
    return record if record.key == key else None
