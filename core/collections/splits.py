"""Offering one of a data set's own splits as the test."""

from collections import defaultdict
from collections.abc import Mapping

from core.collections.choices import NONE, Question, Report, pick
from core.collections.folders import shared_depth
from core.collections.wording import split_of
from core.data.entry import Entry
from core.data.names import name_key


def split_in_folders(folders: list[str], label: str = "") -> str | None:
    """The innermost one. A class called "test positive" is not a split."""
    for folder in reversed(folders):
        if split_of(folder) and name_key(folder) != name_key(label):
            return split_of(folder)
    return None


def offer_test(
    entries: list[Entry], stated: Mapping[str, str], said: str | None, report: Report
) -> frozenset[str]:
    """The names of the test's entries. `stated` has the splits that tables give, by name."""
    folders = [entry.name.split("/")[:-1] for entry in entries]
    shared = shared_depth(entries)
    tables_divide = len(set(stated.values())) > 1
    members = defaultdict(list)
    for entry, parts in zip(entries, folders, strict=True):
        by_table = stated.get(entry.name)
        by_folder = split_in_folders(parts[shared:], entry.label or "")
        if split := (by_table or by_folder) if tables_divide else (by_folder or by_table):
            members[split].append(entry.name)
    answers = {
        split: f"keep its {len(members[split]):,} images as the test"
        for split in ("test", "val", "train")
        if 0 < len(members[split]) < len(entries)
    }
    answers[NONE] = "teach from every image"
    current = "test" if "test" in answers else NONE
    if said is not None:
        current = pick("split", split_of(said) or said, answers)
    if len(answers) > 1:
        prompt = "Should some of these be kept back, to test on?"
        report.questions.append(Question("test_split", prompt, answers, current, open=False))
    return frozenset(members[current])
