"""Building projects, and reading them back in plain terms."""

import sqlite3
from contextlib import closing

from core.data.entry import Entry
from core.progress import finish
from core.projects import edits
from core.projects.importing import Import, add_files
from core.projects.portable import load_project, save_project
from core.projects.results import ProjectResults
from core.projects.store import DATABASE, PICTURES


def entries(files, labels=None):
    labels = labels or [None] * len(files)
    return [Entry(file.name, file, label) for file, label in zip(files, labels, strict=True)]


def add(project, files, labels=None, role=None):
    """Gives the new marks' ids. Files without labels are queries."""
    role = role or ("example" if labels else "query")
    return [mark.id for mark in add_files(project, entries(files, labels), role).marks]


def begin(project, files, labels, class_id=None):
    """An import that has read its files, and has yet to commit."""
    adding = Import(project, [(entry, "example") for entry in entries(files, labels)], class_id)
    list(adding.read())
    return adding


def state(project):
    contents = project.contents
    return contents.settings, contents.classes, contents.images, contents.marks


def class_names(project):
    return [category.name for category in project.contents.classes.values()]


def class_id(project, name):
    return project.contents.class_named(name).id


def rename(project, old, new):
    edits.rename_class(project, class_id(project, old), new)


def labels(project):
    contents = project.contents
    return {contents.name_of(mark): contents.label_of(mark) for mark in contents.marks.values()}


def mark_named(project, name):
    contents = project.contents
    return next(mark for mark in contents.marks.values() if contents.name_of(mark) == name)


def picture_of(project, name):
    image = project.contents.images[mark_named(project, name).image_id]
    return project.folder / PICTURES / image.files[-1]


def pictures(project):
    return {path for path in project.folder.glob("*/**/*") if path.is_file()}


def caught_up(project):
    results = ProjectResults(project)
    list(results.catch_up())
    return results


def answers(project):
    return {row.name: row.prediction for row in caught_up(project).rows(project.contents)}


def through_a_file(project, folder):
    finish(save_project(project, folder.with_suffix(".fewsight")))
    return finish(load_project(folder.with_suffix(".fewsight"), folder))


def sql(folder, statement, *values, file=DATABASE):
    with closing(sqlite3.connect(folder / file)) as database, database:
        return database.execute(statement, values).fetchall()
