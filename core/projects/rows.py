"""The rows of a table of results, and the order in which to review them."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.data.names import folder_of
from core.prediction import Outcome, Prediction
from core.projects.contents import Contents, Window
from core.projects.records import Mark

if TYPE_CHECKING:
    from core.counting.census import Census


@dataclass(frozen=True)
class Result:
    """One row of the results."""

    name: str
    prediction: Prediction | None  # for a labelled query, what the model said beforehand
    person_label: str | None = None
    frames: int = 1
    mark: Mark | None = None
    label_with_base: str | None = None
    urgency: float = 0  # above 0 for what should be reviewed before the merely doubtful
    case: str | None = None
    sampled: bool = False  # a person's label was given blind, to an image that Fewsight picked
    delivery: str | None = None
    box: tuple[int, int, int, int] | None = None  # of an object, in the field that `name` names

    @property
    def outcome(self) -> Outcome | None:
        """The final answer: a person's label outranks the model's."""
        if self.person_label is not None:
            return Outcome("class", self.person_label)
        return self.prediction.settled() if self.prediction else None


def doubtful_first(results: Iterable[Result]) -> list[Result]:
    """The urgent, the unfamiliar, the unsure, the rest by confidence, and the labelled last."""

    def rank(result: Result) -> tuple[float, ...]:
        answer = result.prediction
        doubt = (not answer.unfamiliar, not answer.unsure, answer.confidence) if answer else (2,)
        return result.person_label is not None, -result.urgency, *doubt

    return sorted(results, key=rank)


def row_of(
    contents: Contents,
    mark: Mark,
    answers: Mapping[Window, Prediction],
    urgency: Callable[[Window, Prediction | None], float],
) -> Result:
    window = contents.window_of(mark)
    answer = said_before(contents, mark) if mark.teaches else answers.get(window)
    return Result(
        contents.field_names[mark.image_id] if mark.is_object else contents.name_of(mark),
        answer,
        contents.label_of(mark),
        contents.frames_of(mark),
        mark,
        urgency=urgency(window, answer),
        case=contents.case_names[mark.image_id],
        sampled=mark.held_back,
        delivery=contents.images[mark.image_id].batch,
        box=contents.pixel_box(mark) if mark.is_object else None,
    )


def census_of(
    results: Iterable[Result],
    classes: Sequence[Hashable],
    fields: Mapping[str, Hashable] | None = None,
) -> Census:
    """`fields` has the case of each that was searched, since an empty one has no row."""
    from core.counting.census import Census, Item

    taught = {str(label): label for label in classes}  # a saved classifier's may be numbers
    items = [
        Item(
            r.prediction, label, r.sampled, r.case, folder_of(r.name), r.delivery, r.box and r.name
        )
        for r in results
        for label in [r.person_label and taught.get(r.person_label, r.person_label)]
    ]
    return Census(items, classes, fields)


def said_before(contents: Contents, mark: Mark) -> Prediction | None:
    """It follows a class's new name, but not a merge: the model never said the other class."""
    if not (said := mark.label and mark.label.model_said):
        return None
    label = category.name if (category := contents.classes.get(said.class_id)) else said.label
    taught = not contents.is_final_answer(mark)
    return Prediction(
        label, said.confidence, {}, (), said.unsure, said.unfamiliar, taught, reason=said.reason
    )
