"""The HTTP API. It keeps nothing between calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import gradio as gr
from gradio import FileData

from core.data.collection import Entry
from core.errors import FewsightError, InputError, UnreadableError
from demo.config import Config
from demo.pictures import embedded, for_screen, overlay
from demo.transfers import Transfers

if TYPE_CHECKING:
    from core.classifier import FewShotClassifier


def add_endpoints(config: Config, transfers: Transfers) -> None:
    def entry(file: Any) -> Entry:
        path = transfers.uploaded(str(file["path"]))
        return Entry(file.get("orig_name") or path.name, path)

    def fitted(examples: list[FileData], labels: list[str], model: str) -> "FewShotClassifier":
        from core.classifier import FewShotClassifier

        if model not in config.models:
            raise InputError(f"This server offers these models: {', '.join(config.models)}.")
        classifier = FewShotClassifier(model, config.device, words=config.words)
        return classifier.fit(map(entry, examples), labels)

    def classify(
        examples: list[FileData], labels: list[str], images: list[FileData], model: str = "default"
    ) -> list[dict[str, Any]]:
        """Label each image from the labelled examples. An unreadable image gets an `error`."""
        with _errors_shown():
            entries = [entry(file) for file in images]
            results = fitted(examples, labels, model).stream(entries)
            return [
                {"file": source.name}
                | (
                    {"error": r.cause}
                    if isinstance(r, UnreadableError)
                    else asdict(r) | {"outcome": r.outcome}
                )
                for source, r in zip(entries, results, strict=True)
            ]

    def explain(
        examples: list[FileData],
        labels: list[str],
        image: FileData,
        target: str = "",
        rival: str = "",
        model: str = "default",
    ) -> dict[str, Any]:
        """Foreground, background and heatmaps of one image, as PNG data URLs."""
        with _errors_shown():
            classifier, sample = fitted(examples, labels, model), for_screen(entry(image).read())
            why = classifier.explain(sample, target or None, rival or None)
            outcome = classifier.classify([sample])[0].outcome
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


@contextmanager
def _errors_shown() -> Iterator[None]:
    try:
        yield
    except FewsightError as error:
        raise gr.Error(str(error), print_exception=False) from error
