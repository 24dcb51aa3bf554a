"""Any run of edits leaves a project as it leaves a few plain lists."""

import copy
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from core.projects import edits, region_edits
from core.projects.store import FIRST_CLASSES, Project
from tests.pictures import noise, save
from tests.projects.making import add, class_id, class_names, pictures, rename, through_a_file

NAMES = st.sampled_from(["a", "b", "c", "Class A"])
ROLES = st.sampled_from(["example", "query", "test"])
FILES = st.lists(st.tuples(st.integers(0, 5), NAMES), min_size=1, max_size=3)
PICK = st.integers(0, 99)


@dataclass
class Row:
    file: int
    role: str
    label: str | None
    box: tuple | None = None


@dataclass
class Model:
    classes: list = field(default_factory=lambda: list(FIRST_CLASSES))
    rows: list = field(default_factory=list)

    def add(self, files, role):
        wanted = [Row(file, role, None if role == "query" else label) for file, label in files]
        labels = {row.label for row in wanted if row.label}
        if new := sorted(
            labels - set(self.classes), key=lambda name: name.replace(" ", "").lower()
        ):
            unused = set(FIRST_CLASSES) - labels - {row.label for row in self.rows}
            self.classes = [name for name in self.classes if name not in unused] + new
        for row in wanted:
            if not any(
                (r.file, r.role) == (row.file, role) and (role == "query" or r.label == row.label)
                for r in self.rows
            ):
                self.rows.append(row)

    def rename(self, old, new):
        merging = new in self.classes and new != old
        self.classes = [new if c == old else c for c in self.classes if not (merging and c == old)]
        for row in self.rows:
            row.label = new if row.label == old else row.label

    def unlabel(self, rows):
        for row in rows:
            row.label = None
        self.rows = [row for row in self.rows if row.label or row.role == "query"]

    def clear(self, role):
        for row in self.rows:
            if row.role == role == "query" and row.label:
                row.role = "example"
        self.rows = [row for row in self.rows if row.role != role]


has_rows = precondition(lambda self: self.model.rows)
has_classes = precondition(lambda self: self.model.classes)


class ProjectMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.files = [save(noise(n, 8), self.scratch / str(n)) for n in range(6)]
        self.project = Project.create(self.scratch / "first")
        self.past, self.model, self.future = [], Model(), []

    def teardown(self):
        self.project.close()
        shutil.rmtree(self.scratch)

    @contextmanager
    def edit(self):
        """An edit that changes nothing is no step, and leaves what can be redone."""
        before = copy.deepcopy(self.model)
        yield self.model
        if self.model != before:
            self.past, self.future = [*self.past, before], []

    def mark(self, pick):
        place = pick % len(self.model.rows)
        return list(self.project.contents.marks)[place], place

    def category(self, pick):
        return self.model.classes[pick % len(self.model.classes)]

    @initialize(files=FILES)
    def teach(self, files):
        self.add_files(files, "example")

    @rule(files=FILES, role=ROLES)
    def add_files(self, files, role):
        add(self.project, [self.files[n] for n, _ in files], [name for _, name in files], role)
        with self.edit() as model:
            model.add(files, role)

    @rule()
    def add_class(self):
        edits.add_class(self.project)
        with self.edit() as model:
            model.classes.append(min({f"Class {c}" for c in ascii_uppercase} - set(model.classes)))

    @has_classes
    @rule(pick=PICK, new=NAMES)
    def rename_or_merge(self, pick, new):
        rename(self.project, old := self.category(pick), new)
        with self.edit() as model:
            model.rename(old, new)

    @has_classes
    @rule(pick=PICK)
    def remove_class(self, pick):
        edits.remove_class(self.project, class_id(self.project, name := self.category(pick)))
        with self.edit() as model:
            model.classes.remove(name)
            model.unlabel([row for row in model.rows if row.label == name])

    @has_rows
    @has_classes
    @rule(pick=PICK, to=PICK)
    def label(self, pick, to):
        (mark, place), name = self.mark(pick), self.category(to)
        edits.set_label(self.project, [mark], class_id(self.project, name))
        with self.edit() as model:
            model.rows[place].label = name

    @has_rows
    @rule(pick=PICK, whole=st.booleans())
    def remove_or_stop_teaching(self, pick, whole):
        mark, place = self.mark(pick)
        (edits.remove_marks if whole else edits.stop_teaching)(self.project, [mark])
        with self.edit() as model:
            model.unlabel([model.rows.pop(place) if whole else model.rows[place]])

    @has_rows
    @rule(pick=PICK, box=st.sampled_from([(0, 0, 0.5, 1), (0.5, 0, 1, 1), None]))
    def draw_box(self, pick, box):
        mark, place = self.mark(pick)
        region_edits.set_region(self.project, mark, box=box)
        with self.edit() as model:
            model.rows[place].box = box

    @rule(role=ROLES)
    def clear(self, role):
        edits.clear(self.project, role)
        with self.edit() as model:
            model.clear(role)

    @rule(back=st.integers(1, 4), forth=st.integers(0, 4))
    def undo_and_redo(self, back, forth):
        for _ in range(back):
            self.project.undo()
            if self.past:
                self.future.append(self.model)
                self.model = self.past.pop()
        self.agrees_with_the_model()
        self.redo(forth)

    @rule(steps=st.integers(1, 2))
    def redo(self, steps):
        for _ in range(steps):
            self.project.redo()
            if self.future:
                self.past.append(self.model)
                self.model = self.future.pop()

    @rule()
    def reopen_and_sweep(self):
        self.project.close()
        self.project = Project(self.project.folder)
        self.project.sweep()
        reachable = {row.file for m in (*self.past, self.model, *self.future) for row in m.rows}
        assert len(pictures(self.project)) == len(reachable)

    @rule()
    def save_and_open_the_file(self):
        old = self.project
        self.project = through_a_file(old, Path(tempfile.mkdtemp(dir=self.scratch)))
        self.past, self.future = [], []
        old.delete()

    @invariant()
    def agrees_with_the_model(self):
        project, contents = self.project, self.project.contents
        rows = [
            Row(int(contents.name_of(mark)), mark.role, contents.label_of(mark), mark.region.box)
            for mark in contents.marks.values()
        ]
        assert Model(class_names(project), rows) == self.model
        assert len(contents.images) == len(rows) and not project.damage()
        assert bool(project.undoable) == bool(self.past)
        assert bool(project.redoable) == bool(self.future)
        for row, mark in zip(rows, contents.marks.values(), strict=True):
            assert (project.sample(contents, mark).frames[0] == noise(row.file, 8)).all()


TestProject = ProjectMachine.TestCase
TestProject.settings = settings(max_examples=40, stateful_step_count=25)
