"""Encoding a labelled collection from the command line, carrying on past bad files."""

from collections.abc import Sequence

from core.classifier import Classifier
from core.data.entry import Entry
from core.encoders.pipeline import Described
from demo.commands.terminal import Advance, report_skipped


def describe_readable(
    classifier: Classifier,
    entries: Sequence[Entry],
    views: int,
    advance: Advance,
) -> tuple[list[Described], list[str]]:
    """The images that could be read, and their labels."""
    described, labels = [], []
    results = zip(entries, classifier.describe(entries, views), strict=True)
    for done, (entry, result) in enumerate(results, 1):
        if isinstance(result, Described):
            described.append(result)
            labels.append(str(entry.label))
        else:
            report_skipped(result)
        advance("Encoding labelled images", done, len(entries))
    return described, labels
