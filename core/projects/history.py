"""Undo and redo. A step holds the records on its other side, and swaps them with those in use."""

import json
from dataclasses import dataclass

from core.projects.database import Database

UNDO_STEPS = 200
SCHEMA = """CREATE TABLE history (
    step INTEGER PRIMARY KEY AUTOINCREMENT, description TEXT, records TEXT, undone INTEGER)"""

Texts = dict[str, str | None]  # records as JSON, by key; None where there is none


@dataclass(frozen=True)
class Edit:
    number: int  # never used again
    description: str


class History:
    """Call these inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._run = database.run

    def add(self, description: str, before: Texts) -> None:
        self._run("DELETE FROM history WHERE undone")
        self._run("INSERT INTO history VALUES (NULL, ?, ?, 0)", description, json.dumps(before))
        newest = "SELECT step FROM history ORDER BY step DESC LIMIT ?"
        self._run(f"DELETE FROM history WHERE step NOT IN ({newest})", UNDO_STEPS)

    def next(self, redo: bool) -> Edit | None:
        query = "SELECT step, description FROM history WHERE undone = ? ORDER BY step"
        rows = self._run(f"{query} {'ASC' if redo else 'DESC'} LIMIT 1", redo)
        return Edit(*rows[0]) if rows else None

    def other_side(self, edit: Edit) -> Texts | None:
        """None if the step is damaged."""
        try:
            texts = json.loads(
                self._run("SELECT records FROM history WHERE step = ?", edit.number)[0][0]
            )
            return texts if all(isinstance(text, str | None) for text in texts.values()) else None
        except ValueError, TypeError, AttributeError:
            return None

    def turn(self, edit: Edit, replaced: Texts) -> None:
        statement = "UPDATE history SET records = ?, undone = NOT undone WHERE step = ?"
        self._run(statement, json.dumps(replaced), edit.number)

    def forget_beyond(self, redo: bool) -> None:
        self._run("DELETE FROM history WHERE undone = ?", redo)

    def texts(self) -> list[str]:
        return [str(text) for (text,) in self._run("SELECT records FROM history")]
