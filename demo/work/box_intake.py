"""Tables of boxes that arrive with fields, or after them."""

from dataclasses import replace

from core.collections.box_tables import BoxTable, fitting, read_boxes
from core.collections.kinds import Kind
from core.collections.listing import Listing
from core.data.names import counted
from core.projects.object_edits import can_box, import_boxes
from demo.work.open_project import OpenProject

_FEWEST_PER_FIELD = 3  # or a table that comes with images is taken to label whole images


def box_tables(opened: OpenProject, listing: Listing, role: str) -> tuple[list[BoxTable], Listing]:
    """And the other files."""
    contents, tables = opened.project.contents, {}
    if role != "test" and (contents.finds_objects or not contents.can_classify):
        texts = (file for file in listing.files if file.kind in (Kind.TABLE, Kind.TEXT))
        tables = {file: read_boxes(file.path, file.name("cp437")) for file in texts}
    alone = len(tables) == len(listing.files) and contents.queries
    fewest = 0 if alone or contents.finds_objects else _FEWEST_PER_FIELD
    used = {file: own for file, own in tables.items() if own and own.per_image >= fewest}
    rest = [file for file in listing.files if file not in used]
    return list(used.values()), replace(listing, files=rest)


def add_boxes(opened: OpenProject, table: BoxTable) -> None:
    contents = opened.project.contents
    marks = [mark for mark in contents.marks.values() if can_box(contents, mark)]
    fields = {contents.name_of(mark): mark for mark in marks}
    found, missing = table.on(map(contents.name_of, marks))
    boxes = {
        fields[name].id: fitting(own, name, contents.size_of(fields[name]))
        for name, own in found.items()
    }
    if boxes:
        added = import_boxes(opened.project, boxes)
        opened.tell(
            f"{table.name} gave {counted(added, 'object')}, in {counted(len(boxes), 'field')}."
        )
    if missing:
        opened.tell(f"Left out of {table.name}: {len(missing):,}", True, *missing)
    opened.edited()
