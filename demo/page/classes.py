"""The class cards."""

from collections import defaultdict
from dataclasses import dataclass

from core.data.names import name_key
from core.errors import UnreadableError
from core.projects.records import Mark
from demo.page.parts import Name, Pager, Thumb
from demo.page.reading import ReadingCard, card
from demo.page.scene import Scene

CLASSES_PER_PAGE = 8
_FOLDED, _UNFOLDED = 11, 500


@dataclass(frozen=True)
class ClassCard:
    name: Name
    count: int
    thumbs: tuple[Thumb, ...]
    meaningless: bool  # to a head that reads names


@dataclass(frozen=True)
class Classes:
    cards: tuple[ClassCard, ...]
    total: int
    filter: str
    pager: Pager
    conflicts: tuple[tuple[Thumb, Thumb], ...]  # one image in two classes
    damage: tuple[UnreadableError, ...]
    reading: ReadingCard | None
    saved: bool  # a saved classifier answers, and can't be taught


def classes(scene: Scene) -> Classes:
    contents, view, fit = scene.contents, scene.view, scene.fit
    members: dict[str, list[Mark]] = defaultdict(list)
    for mark in contents.examples:
        members[mark.label.class_id if mark.label else ""].append(mark)
    counts = {id: len(marks) for id, marks in members.items()}
    if fit and contents.settings.classifier:
        taught = fit.classifier.fitted.check
        counts = {
            scene.name(c.label).id: int((taught.labels == n).sum())
            for n, c in enumerate(taught.per_class)
        }
    names = [n for n in scene.names.values() if name_key(view.class_filter) in name_key(n.text)]
    pager = Pager.of(len(names), view.class_page, CLASSES_PER_PAGE)
    pairs = fit.classifier.fitted.check.conflicts[:3] if fit and fit.examples else ()
    return Classes(
        tuple(
            ClassCard(
                name,
                counts.get(name.id, 0),
                tuple(
                    map(
                        scene.thumb,
                        members[name.id][-(_UNFOLDED if view.unfolded == name.id else _FOLDED) :],
                    )
                ),
                bool(fit) and name.text in scene.opened.meaningless,
            )
            for name in names[pager.rows]
        ),
        len(contents.classes),
        view.class_filter,
        pager,
        tuple(
            (scene.thumb(fit.examples[a], True), scene.thumb(fit.examples[b], True))
            for a, b in pairs
            if fit
        ),
        tuple(scene.project.damage()),
        card(scene, reading) if (reading := scene.opened.readings.get("example")) else None,
        bool(contents.settings.classifier),
    )
