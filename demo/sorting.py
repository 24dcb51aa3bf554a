"""Images in a folder for each final answer, the same from the page and from the command line."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from hashlib import sha256
from pathlib import Path, PurePosixPath

import numpy as np
import tifffile

from core.collections.kinds import IMAGE_SUFFIX
from core.data.entry import Entry
from core.data.names import file_name
from core.data.parallel import in_threads
from core.data.repeats import DistinctNames, numbered
from core.errors import InputError, StorageError, UnreadableError
from core.prediction import DOUBTS
from core.projects.contents import Contents
from core.projects.pictures import png_of
from core.projects.records import Mark
from core.projects.rows import Result
from core.projects.store import Project


@dataclass(frozen=True)
class SortedFile:
    path: PurePosixPath  # from its class's folder down
    read: Callable[[], bytes]


def original_files(entries: Sequence[Entry], rows: Sequence[Result]) -> Iterator[SortedFile]:
    """A DICOM series gets a folder of its own."""
    for entry, path in zip(entries, _paths(rows, [row.name for row in rows]), strict=True):
        if not entry.series:
            yield SortedFile(path, entry.path.read_bytes)
            continue
        for number, file in enumerate(entry.files, 1):
            yield SortedFile(path / f"{number:04}.dcm", file.read_bytes)


def project_files(project: Project, contents: Contents, rows: Sequence[Result]) -> list[SortedFile]:
    """A project keeps pixels and no headers, so these are PNGs, TIFF stacks, or large JPEGs."""
    marks = [row.mark for row in rows if row.mark]
    names = [_renamed(contents, mark) for mark in marks]
    return [
        SortedFile(path, partial(_stored, project, contents, mark))
        for mark, path in zip(marks, _paths(rows, names), strict=True)
    ]


def readable(files: Iterable[SortedFile]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The project notes the damage of those that are passed over."""

    def read(file: SortedFile) -> tuple[PurePosixPath, bytes] | None:
        with suppress(UnreadableError):
            return file.path, file.read()
        return None

    return filter(None, in_threads(read, files))


def copy_into(folder: Path, files: Sequence[SortedFile]) -> Iterator[None]:
    """One step for each. What is there already stays, and another file of its name is numbered."""
    try:
        present = _already_there(folder, files)
        for path, content in readable(file for file in files if file.path not in present):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            for target in map(folder.joinpath, numbered(*_stem_and_endings(path))):
                with suppress(FileExistsError), target.open("xb") as file:
                    file.write(content)
                    break
            yield
    except OSError as error:
        raise StorageError(
            f"The images can't be sorted into {folder}: {error.strerror}."
        ) from error


def _already_there(folder: Path, files: Sequence[SortedFile]) -> set[PurePosixPath]:
    """By content, under any name. One image must not end up in two classes."""
    by_size, present = defaultdict(list), set()
    for file in filter(Path.is_file, (*folder.glob("*/*"), *folder.glob("*/*/*"))):
        by_size[file.stat().st_size].append(file)
    digest = cache(lambda file: sha256(file.read_bytes()).digest())
    for path, content in readable(files if by_size else ()):
        own = sha256(content).digest()
        homes = {f.relative_to(folder).parts[0] for f in by_size[len(content)] if digest(f) == own}
        if homes and path.parts[0] not in homes:
            raise InputError(
                f"{folder} has {path.name} under another class already, {min(homes)}. "
                "Nothing was copied: choose an empty folder."
            )
        present |= {path} if homes else set()
    return present


def _paths(rows: Sequence[Result], names: Sequence[str]) -> list[PurePosixPath]:
    """Where two files share a name, all keep as many of their folders in it as tell them apart."""
    distinct, parts = DistinctNames(ignore_case=True), [PurePosixPath(name).parts for name in names]

    def free(path: PurePosixPath) -> PurePosixPath:
        return PurePosixPath(distinct(*_stem_and_endings(path)))

    def at_depth(depth: int) -> list[str]:
        return ["_".join(own[-depth:]) for own in parts]

    depths = range(1, 1 + max(map(len, parts), default=1))
    flat = at_depth(max(depths, key=lambda depth: len(set(at_depth(depth)))))
    outcomes = dict.fromkeys([*DOUBTS, *sorted({row.outcome for row in rows}, key=str)])
    folders = {outcome: free(PurePosixPath(file_name(str(outcome)))) for outcome in outcomes}
    return [
        free(folders[row.outcome] / file_name(name.removesuffix(ending), ending))
        for row, name in zip(rows, flat, strict=True)
        for ending in ["".join(PurePosixPath(name).suffixes[-1 - name.endswith(".gz") :])]
    ]


def _stem_and_endings(path: PurePosixPath) -> tuple[str, str]:
    stem, dot, endings = path.name.partition(".")
    return str(path.parent / stem), dot + endings


def _renamed(contents: Contents, mark: Mark) -> str:
    image = contents.images[mark.image_id]
    if mark.is_object:
        return "{} at {} {}.png".format(IMAGE_SUFFIX.sub("", image.name), *contents.pixel_box(mark))
    ending = ".tif" if image.frames > 1 else PurePosixPath(image.files[-1]).suffix
    return IMAGE_SUFFIX.sub("", image.name) + ending


def _stored(project: Project, contents: Contents, mark: Mark) -> bytes:
    image, sample = contents.images[mark.image_id], project.sample(contents, mark)
    if image.full and not mark.is_object:
        return project.pictures.checked(image.full, image.name).read_bytes()
    if mark.is_object:
        return png_of(sample.frames)
    if image.frames == 1 and len(sample.frames):  # reading it shows that it is whole
        return (project.pictures.folder / image.files[0]).read_bytes()
    pages = np.stack([own.frames[0] for own in sample.slices()]) if image.slices else sample.frames
    axes = {"axes": "ZYXS" if image.slices else "TYXS"}
    tifffile.imwrite(
        file := io.BytesIO(), pages, photometric="rgb", compression="zlib", metadata=axes
    )
    return file.getvalue()
