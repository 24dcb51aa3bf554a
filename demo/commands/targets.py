"""Making sure that what a command writes can't harm or join what it reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from core.errors import InputError


def check_targets(
    sources: Sequence[Path], files: Mapping[str, Path | None], folders: Mapping[str, Path | None]
) -> None:
    """Targets are given by their options. The first source, which teaches, may lie in a folder."""
    read = [path.resolve() for path in sources]
    taken = set(read)
    for option, target in files.items():
        if target and target.resolve() in taken:
            raise InputError(f"{target} is one of the inputs or outputs. Choose another {option}.")
        taken |= {target.resolve()} if target else set()
    for option, folder in folders.items():
        if folder and any(folder.resolve().is_relative_to(path) for path in taken):
            raise InputError(f"{folder} is inside the inputs, so it would be read next time.")
        if folder and any(path.is_relative_to(folder.resolve()) for path in read[1:]):
            raise InputError(f"{folder} holds the inputs. Choose a folder of its own for {option}.")
