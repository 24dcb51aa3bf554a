"""Progress bars and messages. They go to standard error, leaving standard output for results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID

Advance = Callable[[str, int, int], None]  # called with (stage, done, total)

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def report_skipped(error: Exception) -> None:
    report_note(f"Skipped {error}")


def report_note(note: str) -> None:
    console.print(note, style="yellow")


@contextmanager
def progress_bars() -> Iterator[Advance]:
    """Each stage has a bar of its own."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, disable=not console.is_terminal, redirect_stdout=False
    ) as bars:
        tasks: dict[str, TaskID] = {}

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage.replace("[", r"\["))
            bars.update(tasks[stage], completed=done, total=total)

        yield advance
