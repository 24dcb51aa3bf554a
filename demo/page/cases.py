"""The cases that were found, each with its files."""

from collections import defaultdict
from dataclasses import dataclass

from core.projects.cases import cases_of
from demo.page.scene import Scene

_MOST_CASES, _MOST_FILES = 100, 4


@dataclass(frozen=True)
class CaseRow:
    name: str
    images: int
    files: tuple[str, ...]
    classes: tuple[str, ...]
    taught_and_tested: bool


@dataclass(frozen=True)
class Cases:
    rows: tuple[CaseRow, ...]  # the largest first
    count: int
    without_id: int
    examples: int
    example_cases: int | None  # copies joined too; None until they have been learnt


def found_cases(scene: Scene) -> Cases:
    contents, fit, marks = scene.contents, scene.fit, defaultdict(list)
    for mark in contents.marks.values():
        marks[mark.image_id].append(mark)
    taught = {mark.id for mark in contents.examples}
    cases, rows = sorted(cases_of(contents), key=lambda case: -len(case.images)), []
    for case in cases[:_MOST_CASES]:
        labelled = [mark for image in case.images for mark in marks[image.id] if mark.label]
        rows.append(
            CaseRow(
                case.name,
                len(case.images),
                tuple(image.name for image in case.images[:_MOST_FILES]),
                tuple(dict.fromkeys(str(contents.label_of(mark)) for mark in labelled)),
                any(m.id in taught for m in labelled) and any(m.is_test for m in labelled),
            )
        )
    return Cases(
        tuple(rows),
        len(cases),
        len(contents.images) - sum(len(case.images) for case in cases),
        len(contents.examples),
        len(set(fit.classifier.fitted.check.cases)) if fit and fit.examples else None,
    )
