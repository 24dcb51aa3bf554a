"""The HTTP API. It keeps nothing between calls."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import gradio as gr
from gradio import FileData

from core.cautions import USUAL_SENSITIVITY
from core.data.entry import Entry
from core.errors import FewsightError, InputError, UnreadableError
from core.prediction import Prediction
from demo.options import ServerOptions
from demo.page.pictures import embedded, overlay, sized
from demo.work.engine import import_engine
from demo.work.transfers import Transfers

if TYPE_CHECKING:
    from core.classifier import Classifier

Label = str | int | float

_PICTURE_SIDE = 384


def add_endpoints(options: ServerOptions, transfers: Transfers) -> None:
    def entry(file: Any, argument: str) -> Entry:
        if not (isinstance(file, dict) and "path" in file):
            raise InputError(f"`{argument}` takes uploaded files: wrap each path in handle_file().")
        path = transfers.uploaded(str(file["path"]))
        return Entry(file.get("orig_name") or path.name, path)

    def entries(files: Any, argument: str) -> list[Entry]:
        return [entry(file, argument) for file in _listed(files, argument)]

    def fitted(examples: Any, labels: Any, model: Any, **own: Any) -> Classifier:
        if not (isinstance(model, str) and model in options.models):
            raise InputError(
                f"`model`: this server offers these models: {', '.join(options.models)}."
            )
        if not all(isinstance(label, Label) for label in _listed(labels, "labels")):
            raise InputError("`labels` takes text or a number for each example.")
        if len(taught := entries(examples, "examples")) != len(labels):
            raise InputError(f"There are {len(taught)} `examples` but {len(labels)} `labels`.")
        import_engine(options.device)
        from core.classifier import Classifier

        return Classifier(model, options.device, words=options.words, **own).fit(taught, labels)

    def classify(
        examples: list[FileData],
        labels: list[Label],
        images: list[FileData],
        model: str = "default",
        side_matters: bool | None = None,
        accept_shortcut: bool = False,
        must_not_miss: Label | None = None,
        sensitivity: float = USUAL_SENSITIVITY,
    ) -> list[dict[str, Any]]:
        """Label each image from the labelled examples. An unreadable image gets an `error`."""
        with _errors_shown():
            asked = entries(images, "images")
            for name, value in {
                "side_matters": side_matters,
                "accept_shortcut": accept_shortcut,
            }.items():
                if not isinstance(value, bool | None):
                    raise InputError(f"`{name}` is true or false.")
            classifier = fitted(examples, labels, model, side_matters=side_matters)
            classes = classifier.fitted.classes
            classifier.must_not_miss = _class_meant(must_not_miss, classes, "must_not_miss")
            classifier.accept_shortcut, classifier.sensitivity = accept_shortcut, sensitivity
            answers = _surveyed(classifier, asked)
            return [{"file": e.name} | fields for e, fields in zip(asked, answers, strict=True)]

    def explain(
        examples: list[FileData],
        labels: list[Label],
        image: FileData,
        target: Label | None = "",
        rival: Label | None = "",
        model: str = "default",
    ) -> dict[str, Any]:
        """Foreground, background and heatmaps of one image, as PNG data URLs."""
        with _errors_shown():
            asked, classifier = entry(image, "image"), fitted(examples, labels, model)
            sample, classes = asked.read(), classifier.fitted.classes
            outcome = classifier.classify([sample])[0].outcome
            why = classifier.explain(
                sized(sample, _PICTURE_SIDE),
                _class_meant(target, classes, "target"),
                _class_meant(rival, classes, "rival"),
            )
        pictures = {
            "foreground": why.foreground,
            "background": why.background,
            "cam": overlay(why.image, why.cam),
            "sharp_cam": overlay(why.image, why.sharp_cam),
        }
        facts = {"outcome": outcome, "target": why.target, "probability": why.probability}
        return facts | {name: embedded(picture) for name, picture in pictures.items()}

    for endpoint in (classify, explain):
        gr.api(endpoint, api_name=endpoint.__name__, concurrency_limit=2, concurrency_id="api")


def _surveyed(classifier: Classifier, asked: list[Entry]) -> list[dict[str, Any]]:
    from core.surveying.survey import Member, survey_of

    found = list(classifier.judge_images(asked))
    members = [Member(one) for one in found if not isinstance(one, UnreadableError)]
    survey = survey_of(classifier.fitted, members)
    answers = (
        _fields(answer) | {"to_label": row in survey.to_label}
        for row, answer in enumerate(survey.predictions)
    )
    return [_fields(one) if isinstance(one, UnreadableError) else next(answers) for one in found]


def _listed(values: Any, argument: str) -> list[Any]:
    if not isinstance(values, list):
        raise InputError(f"`{argument}` takes a list.")
    return values


def _class_meant(value: Any, classes: tuple[Hashable, ...], argument: str) -> Hashable | None:
    """0 is a class, and so is "0", since JSON turns the keys of `probabilities` into text."""
    if value is None or value == "":
        return None
    matches = [c for c in classes if c == value] or [c for c in classes if str(c) == str(value)]
    if not matches:
        raise InputError(f"`{argument}` is one of the labels, and {value!r} is not.")
    return matches[0]


def _fields(answer: Prediction | UnreadableError) -> dict[str, Any]:
    if isinstance(answer, UnreadableError):
        return {"error": answer.cause}
    shares = {str(label): share for label, share in answer.probabilities.items()}
    return asdict(answer) | {"probabilities": shares, "outcome": answer.outcome}


@contextmanager
def _errors_shown() -> Iterator[None]:
    try:
        yield
    except FewsightError as error:
        raise gr.Error(str(error), print_exception=False) from error
