"""Classifying files for `classify`, and matching a person's checks to them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from core.classifier import Classifier
from core.data.entry import Entry, with_series_joined
from core.data.names import class_meant, counted
from core.encoders.pipeline import Described
from core.errors import InputError, UnreadableError
from core.identity.cases import case_names
from core.projects.rows import Result
from core.surveying.survey import Member, survey_of
from demo.commands.inputs import Inputs
from demo.commands.notes import batch_notes
from demo.commands.terminal import report_note, report_skipped
from demo.sorting import SortedFile, original_files


@dataclass(frozen=True)
class Answers:
    rows: list[Result]
    notes: list[str]  # about the batch
    files: Callable[[], Iterable[SortedFile]]


def checked_labels(classifier: Classifier, entries: list[Entry]) -> dict[str, str]:
    """By content id, so that a copy of the file will do, under any name."""
    labels: dict[str, str] = {}
    entries = with_series_joined(entries) if classifier.fitted.judges_slices else entries
    for entry, item in zip(entries, classifier.describe(entries, whole_stacks=False), strict=True):
        if isinstance(item, UnreadableError):
            report_skipped(item)
            continue
        label = str(class_meant(entry.label, classifier.fitted.classes))
        if labels.setdefault(item.sample.content_id, label) != label:
            raise InputError(f"--checked has {entry.name} in two classes. Keep the right one.")
    return labels


def answers_for(
    classifier: Classifier,
    entries: list[Entry],
    checked: Mapping[str, str],
    include_base: bool,
    inputs: Inputs,
) -> Answers:
    by_slice = classifier.fitted.judges_slices
    entries, content_ids = with_series_joined(entries) if by_slice else entries, list[str]()

    def described() -> Iterator[Described | UnreadableError]:
        for item in inputs.describe(classifier, entries, 1, whole_stacks=not by_slice):
            content_ids.append(item.sample.content_id if isinstance(item, Described) else "")
            yield item

    read, members, labels = list[Entry](), list[Member](), list[str | None]()
    for row, (entry, judged) in enumerate(zip(entries, classifier.judge(described()), strict=True)):
        if isinstance(judged, UnreadableError):
            report_skipped(UnreadableError(entry.name, judged.cause))
        else:
            read.append(entry)
            members.append(Member(judged, entry.name))
            labels.append(checked.get(content_ids[row]))
        inputs.advance("Classifying", row + 1, len(entries))
    if strays := checked.keys() - set(content_ids):
        report_note(f"Not among the images to classify: {counted(len(strays), 'checked image')}.")
    survey, names = survey_of(classifier.fitted, members), [entry.name for entry in read]
    cases = case_names([m.judged.case_ids for m in members], names, inputs.patient_pattern)
    rows = [
        Result(
            entry.name,
            answer,
            label,
            answer.frames,
            label_with_base=str(classifier.predict_with_base([entry])[0]) if include_base else None,
            case=case,
            sampled=label is not None,
        )
        for entry, answer, label, case in zip(read, survey.predictions, labels, cases, strict=True)
    ]
    return Answers(rows, batch_notes(survey, names), partial(original_files, read, rows))
