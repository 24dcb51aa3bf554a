"""The `.fewsight` file: a ZIP of JSON, PNG and raw numbers. Nothing in it is ever executed."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from core.data.archives import check_expansion
from core.data.atomic import replacing
from core.data.limits import check_limit
from core.data.parallel import in_threads
from core.data.sample import CLIP_FRAMES, WORKING_SIDE, content_id_of
from core.errors import FewsightError, StorageError
from core.projects.records import FORMAT_VERSION, Item, Manifest
from core.projects.store import Project

_MANIFEST, _INDEX, _DESCRIPTORS = "fewsight.json", "descriptors.json", "descriptors.bin"
_MOST_BYTES = 200 * 10**6  # of any member that is read whole
_MOST_DIMENSIONS = 10**5


def is_project_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except Exception:
        return path.suffix == ".fewsight"  # so that a damaged one is called that


def save_project(project: Project, path: Path) -> None:
    with project.lock:
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            setup=project.setup,
            items=list(project.items.values()),
            fingerprints=project.fingerprints(),
        )
    content_ids = {item.content_id for item in manifest.items}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
        for content_id in sorted(content_ids):
            archive.write(project.pixels.path(content_id), f"images/{content_id}.png")
        lengths = {}
        with archive.open(_DESCRIPTORS, "w", force_zip64=True) as numbers:
            for key in project.descriptor_keys():
                if key[:32] in content_ids and (row := project.get_descriptor(key)) is not None:
                    numbers.write(row.tobytes())
                    lengths[key] = len(row)
        archive.writestr(_INDEX, json.dumps(lengths))


def load_project(path: Path, folder: Path, name: str | None = None) -> Project:
    """Unpacks the file into a new working folder; or leaves nothing behind."""
    project = Project(folder)
    try:
        with zipfile.ZipFile(path) as archive:
            check_expansion(archive)
            _unpack(archive, project)
    except Exception as error:
        project.delete()
        known = isinstance(error, FewsightError | FileNotFoundError)
        cause = str(error) if known else "it is damaged, or is not a Fewsight project"
        raise StorageError(f"{name or path.name} can't be opened: {cause}.") from error
    return project


def _unpack(archive: zipfile.ZipFile, project: Project) -> None:
    fields = json.loads(_read(archive, _MANIFEST))
    if fields["format_version"] > FORMAT_VERSION:
        raise StorageError("it was saved by a newer Fewsight; please upgrade")
    manifest = Manifest.model_validate(fields)

    def copy_picture(item: Item) -> None:
        png = _read(archive, f"images/{item.content_id}.png")
        width, height = Image.open(io.BytesIO(png), formats=["PNG"]).size
        check_limit(width * height, WORKING_SIDE**2 * CLIP_FRAMES, "pixels")
        project.pixels.put_encoded(item.content_id, png)
        if content_id_of(project.pixels.frames(item.content_id, item.frames)) != item.content_id:
            raise ValueError("a picture is not the one listed")

    list(in_threads(copy_picture, {item.content_id: item for item in manifest.items}.values()))
    with archive.open(_DESCRIPTORS) as numbers:
        rows = {}
        for key, length in json.loads(_read(archive, _INDEX)).items():
            if not 0 < length < _MOST_DIMENSIONS:
                raise ValueError("a descriptor has an impossible length")
            rows[key] = np.frombuffer(numbers.read(4 * length), "<f4", length)
            if not np.isfinite(rows[key]).all():
                raise ValueError("a descriptor is not numbers")
            if len(rows) == 1000:
                project.put_descriptors(rows)
                rows = {}
        project.put_descriptors(rows)
    for model, fingerprint in manifest.fingerprints.items():
        project.note_fingerprint(model, fingerprint)
    project.edit("open a file", setup=manifest.setup, put=manifest.items)


def _read(archive: zipfile.ZipFile, member: str) -> bytes:
    check_limit(archive.getinfo(member).file_size, _MOST_BYTES, "bytes")
    return archive.read(member)
