"""What a project holds, besides pixels. These fields are the format in docs/projects.md."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from core.data.limits import MAX_FRAMES, MAX_PIXELS, MAX_PROJECT_IMAGES
from core.data.names import name_key
from core.data.sample import Region

FORMAT_VERSION = 1

Role = Literal["example", "query", "test"]
Hex = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Item(Record):
    """One image. A query that a person has labelled serves as an example too."""

    id: Hex
    order: int
    name: str
    role: Role
    label: str | None = None
    content_id: Hex
    height: int = Field(gt=0)
    width: int = Field(gt=0)
    frames: int = Field(1, gt=0, le=MAX_FRAMES)
    patient: Hex | None = None  # a salted hash
    region: Region = Region()
    model_label: str | None = None  # what the model said when the person reviewed it
    model_confidence: float | None = None
    model_unsure: bool = False
    model_unfamiliar: bool = False

    @property
    def teaches(self) -> bool:
        return self.label is not None and self.role != "test"

    @property
    def reviewed(self) -> bool:
        return self.label is not None and self.role == "query"

    @model_validator(mode="after")
    def _is_whole(self) -> "Item":
        if self.height * self.width > MAX_PIXELS or (self.label is None and self.role != "query"):
            raise ValueError("an image is too large, or lacks its label")
        return self


class Setup(Record):
    """Everything that is not about one image."""

    name: str = "Untitled"
    classes: tuple[str, ...] = ("Class A", "Class B")
    model: str = "default"
    head: str | None = None
    feature: str | None = None
    region: Region = Region()  # for images that have none of their own
    patient_pattern: str | None = None
    salt: Hex


class Manifest(Record):
    format_version: int
    setup: Setup
    items: list[Item] = Field(max_length=MAX_PROJECT_IMAGES)
    fingerprints: dict[str, str]  # each model's, when its descriptors were made

    @model_validator(mode="after")
    def _is_consistent(self) -> "Manifest":
        classes = self.setup.classes
        if (
            len(set(map(name_key, classes))) < len(classes)
            or len({item.id for item in self.items}) < len(self.items)
            or not {item.label for item in self.items} <= {*classes, None}
        ):
            raise ValueError("its classes and images don't agree")
        return self
