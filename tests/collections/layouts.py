"""Small collections, and what is made of them."""

import zipfile
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from core.collections.collection import Choices, interpret, list_files, open_collection
from core.collections.listing import files_of
from tests.pictures import noise, save


def make(root, names):
    for number, name in enumerate(names):
        save(noise(number), root / name)
    return root


def table(path, *lines, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join(lines).encode(encoding))
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def workbook(path, sheets, merged=""):
    site = "http://schemas.openxmlformats.org"
    main, links = f"{site}/spreadsheetml/2006/main", f"{site}/officeDocument/2006/relationships"

    def relationships(kind, targets):
        each = (f'<Relationship Id="{t}" Type="{links}/{kind}" Target="{t}"/>' for t in targets)
        return f'<Relationships xmlns="{site}/package/2006/relationships">{"".join(each)}</Relationships>'  # noqa: E501

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    listed = "".join(f'<sheet name="{name}" r:id="{name}.xml"/>' for name in sheets)
    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": relationships("officeDocument", ["xl/workbook.xml"]),
        "xl/_rels/workbook.xml.rels": relationships("worksheet", [f"{n}.xml" for n in sheets]),
        "xl/workbook.xml": f'<workbook xmlns="{main}" xmlns:r="{links}">'
        f"<sheets>{listed}</sheets></workbook>",
    }
    merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
    for name, rows in sheets.items():
        data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        parts[f"xl/{name}.xml"] = (
            f'<worksheet xmlns="{main}"><sheetData>{data}</sheetData>{merges}</worksheet>'
        )
    return zipped(path, parts)


def labels_of(source, **options):
    with open_collection(source, **options) as found:
        return sorted((e.label, e.name.split("/")[-1]) for e in found.entries), found.skipped


def read(source, **said):
    """As the page reads it: an open question raises nothing."""
    with TemporaryDirectory() as scratch:
        listing = list_files(files_of(source, labelled=True), Path(scratch))
        return interpret(listing, labelled=True, choices=Choices(**said))


def classes(collection):
    return Counter(entry.label for entry in collection.entries)


def asked(collection):
    return [question.choice for question in collection.questions if question.open]


def settled(source, **said):
    """The classes, which must have needed no answer."""
    collection = read(source, **said)
    assert not asked(collection)
    return classes(collection)


def question(collection, choice):
    (found,) = (question for question in collection.questions if question.choice == choice)
    return found


def causes(collection):
    return {error.name: error.cause for error in collection.skipped}
