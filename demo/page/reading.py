"""How files were read: as a question before they are added, and as a record afterwards."""

from dataclasses import dataclass

from core.collections.collection import Question
from core.errors import UnreadableError
from demo.page.scene import Scene
from demo.work.reading import Reading

_MOST_CLASSES, _MOST_SKIPPED = 200, 200


@dataclass(frozen=True)
class Row:
    name: str
    images: int
    tests: int
    cases: int | None
    pictures: tuple[str, ...]


@dataclass(frozen=True)
class ReadingCard:
    job_id: str  # of the import that is waiting for an answer
    title: str
    images: int
    classes: int
    rows: tuple[Row, ...]
    pictures: tuple[str, ...]
    names: tuple[str, ...]
    notes: tuple[str, ...]
    left_out: int
    skipped: tuple[UnreadableError, ...]
    questions: tuple[Question, ...]
    problem: str
    working: bool  # on the latest choice

    @property
    def can_add(self) -> bool:
        return bool(self.images) and not (self.working or any(q.open for q in self.questions))


def question(scene: Scene) -> ReadingCard | None:
    job = next((job for job in scene.opened.jobs if job.asked), None)
    return card(scene, job.asked, job.id, not job.question) if job else None


def card(scene: Scene, reading: Reading, job_id: str = "", working: bool = False) -> ReadingCard:
    rows = tuple(
        Row(c.name, c.images, c.tests, c.cases, tuple(scene.hang(p, "jpeg") for p in c.pictures))
        for c in reading.classes[:_MOST_CLASSES]
    )
    return ReadingCard(
        job_id,
        reading.title,
        reading.images,
        len(reading.classes),
        rows,
        tuple(scene.hang(picture, "jpeg") for picture in reading.pictures),
        reading.names,
        reading.notes,
        len(reading.skipped),
        reading.skipped[:_MOST_SKIPPED],
        reading.questions,
        reading.problem,
        working,
    )
