"""The `.fewsight` file: a ZIP of JSON, pictures and raw numbers. Nothing in it is executed."""

import json
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from core.data.atomic import replacing
from core.data.file_kinds import MANIFEST
from core.data.limits import MAX_FILE_BYTES, MAX_ZIP_BYTES, check_limit
from core.data.parallel import in_threads
from core.errors import FewsightError, StorageError, UnreadableError
from core.progress import Step, finish
from core.projects import format_1
from core.projects.contents import Contents
from core.projects.records import FORMAT_VERSION, Category, Image, Listed, Mark
from core.projects.store import Project, delete_folder

_INDEX, _DESCRIPTORS = "descriptors.json", "descriptors.bin"
_LISTS = {"classes": Category.kind, "images": Image.kind, "marks": Mark.kind}
_MOST_BYTES = 200 * 10**6  # of any member that is read whole
_MOST_DIMENSIONS = 10**5


def save_project(project: Project, path: Path) -> Generator[Step]:
    """A damaged picture is left out, and its image keeps its records: see `project.damage`."""
    contents = project.contents
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "settings": contents.settings.model_dump(),
        "fingerprints": project.descriptors.fingerprints(),
    }
    kept: list[Mapping[str, Listed]] = [contents.classes, contents.images, contents.stored_marks]
    for name, records in zip(_LISTS, kept, strict=True):
        manifest[name] = [record.model_dump() for record in records.values()]
    files, lengths = _files(contents), {}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest))
        checked = in_threads(lambda name: _is_whole(project, name, files[name]), files)
        for done, (name, whole) in enumerate(zip(files, checked, strict=True), 1):
            if whole:
                archive.write(project.pictures.folder / name, f"images/{name}")
            yield Step("Packing the project", done, len(files))
        with archive.open(_DESCRIPTORS, "w", force_zip64=True) as numbers:
            project.descriptors.flush()
            for key in project.descriptors.keys():  # noqa: SIM118
                row = (
                    project.descriptors.get_descriptor(key) if f"{key[:32]}.png" in files else None
                )
                if row is not None:
                    numbers.write(row.tobytes())
                    lengths[key] = len(row)
        archive.writestr(_INDEX, json.dumps(lengths))


def load_project(
    path: Path, folder: Path, name: str | None = None
) -> Generator[Step, None, Project]:
    """Unpacks the file into a new working folder; or leaves nothing behind.

    Only a damaged manifest stops it. Damaged images are named by the project's `damage`.
    """
    if any(folder.glob("*")):  # a failure would erase it
        raise StorageError(f"The folder {folder.name} is in use already.")
    project = None
    try:
        try:
            with zipfile.ZipFile(path) as archive:
                # Ours are not compressed, so however large they are, they come to no more.
                most = max(MAX_ZIP_BYTES, path.stat().st_size)
                check_limit(sum(m.file_size for m in archive.infolist()), most, "bytes unpacked")
                manifest = json.loads(_read(archive, MANIFEST))
                project = Project.create(folder, _records(manifest))
                yield from _unpack_pictures(archive, project)
                _unpack_descriptors(archive, manifest, project)
            return project
        except Exception as error:
            known = isinstance(error, FewsightError | FileNotFoundError)
            cause = str(error) if known else "it is damaged, or is not a Fewsight project"
            raise StorageError(
                f"{name or path.name} can't be opened: {cause.rstrip('.')}."
            ) from error
    except BaseException:
        if project:
            project.close()
        delete_folder(folder)
        raise


def open_copy(path: Path) -> Project:
    """A private copy of a `.fewsight` file, which is removed once it is no longer in use."""
    project = finish(load_project(path, Path(tempfile.mkdtemp(prefix="fewsight-"))))
    # By the pictures, since samples and descriptors are used after the project itself.
    weakref.finalize(project.pictures, _discard, project.open_files, project.folder)
    return project


def _discard(open_files: ExitStack, folder: Path) -> None:
    open_files.close()  # Windows can't delete an open file
    shutil.rmtree(folder, ignore_errors=True)


def _files(contents: Contents) -> dict[str, int]:
    """Each file that the project names, with its number of frames."""
    files = {contents.settings.classifier: 1} if contents.settings.classifier else {}
    for image in contents.images.values():
        files |= dict.fromkeys(image.files, 1) | {image.files[0]: image.frames}
    return files


def _is_whole(project: Project, name: str, frames: int) -> bool:
    try:
        if name[32:] == ".png":
            project.pictures.frames(name[:32], frames, name)
        else:
            project.pictures.checked(name, name)
    except UnreadableError:
        return False
    return True


def _records(manifest: dict[str, Any]) -> dict[str, str]:
    if manifest["format_version"] > FORMAT_VERSION:
        raise StorageError("it was saved by a newer Fewsight; please upgrade")
    if manifest["format_version"] == 1:
        return {key: text for key, text in format_1.manifest_records(manifest).items() if text}
    return {"settings": json.dumps(manifest["settings"])} | {
        f"{kind}:{fields.get('id')}": json.dumps(fields)
        for name, kind in _LISTS.items()
        for fields in manifest[name]
    }


def _unpack_pictures(archive: zipfile.ZipFile, project: Project) -> Iterator[Step]:
    files = _files(project.contents)

    def unpack(name: str) -> None:
        try:
            content = _read(archive, f"images/{name}", MAX_FILE_BYTES)
        except Exception:  # zipfile fails in many ways
            content = b""
        with replacing(project.pictures.folder / name) as draft:
            draft.write_bytes(content)
        _is_whole(project, name, files[name])

    for done, _ in enumerate(in_threads(unpack, files), 1):
        yield Step("Opening the project", done, len(files))


def _unpack_descriptors(
    archive: zipfile.ZipFile, manifest: dict[str, Any], project: Project
) -> None:
    """All or none, since the ZIP's checksum is known only at the end."""
    fingerprints = manifest["fingerprints"]
    for model, fingerprint in fingerprints.items():
        project.descriptors.note_fingerprint(model, fingerprint)
    with suppress(Exception), archive.open(_DESCRIPTORS) as numbers:
        rows = {}
        for key, length in json.loads(_read(archive, _INDEX)).items():
            check_limit(abs(length), _MOST_DIMENSIONS, "dimensions")
            row = np.frombuffer(numbers.read(4 * abs(length)), "<f4", length)
            if np.isfinite(row).all():
                old = manifest["format_version"] == 1
                rows[format_1.descriptor_key(key, fingerprints) if old else key] = row
            if len(rows) == 1000:
                project.descriptors.keep(rows)
                rows = {}
        if not numbers.read(1):
            return project.descriptors.keep(rows)
    project.descriptors.sweep(())


def _read(archive: zipfile.ZipFile, member: str, most: int = _MOST_BYTES) -> bytes:
    check_limit(archive.getinfo(member).file_size, most, "bytes")
    return archive.read(member)
