"""The results of a project that finds objects: its fields, and how well it finds."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from core.finding.checking import FindingCheck
from demo.page.parts import Name, Pager, Thumb
from demo.page.scene import Scene

_PER_PAGE, _MOST_CLASSES = 24, 4


@dataclass(frozen=True)
class FieldTile:
    thumb: Thumb
    total: int | None  # None until it has been searched
    classes: tuple[tuple[Name, int], ...]
    checked: bool


@dataclass(frozen=True)
class FieldList:
    tiles: tuple[FieldTile, ...]
    pager: Pager
    finding: str
    to_check: str  # a field's mark, until one has been checked
    not_searched: int  # clips and stacks


def field_list(scene: Scene) -> FieldList | None:
    contents, search = scene.contents, scene.opened.results.search
    if not contents.finds_objects:
        return None
    totals, classes = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for row in scene.results.values():
        assert row.mark is not None
        totals[row.mark.image_id] += 1
        if (outcome := row.outcome) and outcome.kind == "class":
            classes[row.mark.image_id][outcome.label] += 1
    fields, pager = (
        contents.fields,
        Pager.of(len(contents.fields), scene.view.result_page, _PER_PAGE),
    )
    tiles = tuple(
        FieldTile(
            scene.thumb(field),
            totals[id] if totals[id] or search.is_searched(contents, field) else None,
            tuple((scene.name(c), n) for c, n in classes[id].most_common(_MOST_CLASSES)),
            field.checked,
        )
        for field in fields[pager.rows]
        for id in [field.image_id]
    )
    locator, ordered = search.fitted(contents), sorted(fields, key=lambda f: totals[f.image_id])
    can_check = fields and not (contents.settings.classifier or any(f.checked for f in fields))
    return FieldList(
        tiles,
        pager,
        str(FindingCheck.of(locator)) if locator or can_check else "",
        ordered[len(ordered) // 2].id if can_check else "",
        sum(map(contents.is_field, contents.marks.values())) - len(fields),
    )
