"""Reading collections for a command: it carries on past bad files, and says what it assumed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from core.classifier import Classifier
from core.collections.collection import Collection, open_collection
from core.data.entry import Entry
from core.encoders.pipeline import Described
from core.errors import UnreadableError
from demo.commands.terminal import Advance, report_note, report_skipped

_UNEXPLAINED_PAGES = (
    "Some files don't say what their pages are, so they were read as slices of a stack. "
    "If they are channels or frames, say so with --pages channels or --pages frames."
)


class Inputs:
    """One for each run of a command. `choices` are the keywords of `open_collection`."""

    def __init__(self, advance: Advance, **choices: Any) -> None:
        self.advance, self._choices = advance, choices
        self.patient_pattern: str | None = choices.get("patient_pattern")
        self._said: set[str] = set()

    @contextmanager
    def labelled(self, source: Path) -> Iterator[list[Entry]]:
        with open_collection(source, labelled=True, **self._choices) as collection:
            yield self._reported(collection)

    @contextmanager
    def checks(self, source: Path | None) -> Iterator[list[Entry]]:
        """The options that say where the examples' labels are don't apply to these."""
        if source is None:
            yield []
            return
        encoding = self._choices.get("encoding")
        with open_collection(source, labelled=True, encoding=encoding) as collection:
            yield self._reported(collection)

    @contextmanager
    def unlabelled(self, sources: Iterable[Path]) -> Iterator[list[Entry]]:
        own = {name: self._choices.get(name) for name in ("encoding", "patient_pattern")}
        with open_collection(*sources, labelled=False, **own) as collection:
            yield self._reported(collection)

    def describe(
        self, classifier: Classifier, entries: Sequence[Entry], views: int, whole_stacks: bool
    ) -> Iterator[Described | UnreadableError]:
        for item in classifier.describe(entries, views, whole_stacks=whole_stacks):
            if (
                isinstance(item, Described)
                and item.sample.pages_unexplained
                and not classifier.pages
            ):
                self._say_once(_UNEXPLAINED_PAGES)
            yield item

    def describe_labelled(
        self, classifier: Classifier, entries: Sequence[Entry], views: int
    ) -> tuple[list[Described], list[str]]:
        """The images that could be read, and their labels."""
        described, labels = [], []
        results = zip(entries, self.describe(classifier, entries, views, True), strict=True)
        for done, (entry, result) in enumerate(results, 1):
            if isinstance(result, Described):
                described.append(result)
                labels.append(str(entry.label))
            else:
                self._skip_once(result)
            self.advance("Encoding labelled images", done, len(entries))
        return described, labels

    def _reported(self, collection: Collection) -> list[Entry]:
        for error in collection.skipped:
            self._skip_once(error)
        for note in collection.notes:
            self._say_once(note)
        return collection.entries

    def _skip_once(self, error: UnreadableError) -> None:
        if str(error) not in self._said:
            self._said.add(str(error))
            report_skipped(error)

    def _say_once(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            report_note(note)
