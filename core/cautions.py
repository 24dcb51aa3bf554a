"""What the user has said about withholding answers. None of it changes a label or a probability."""

from collections.abc import Hashable
from dataclasses import dataclass

from core.errors import InputError

USUAL_SENSITIVITY = 0.95


@dataclass(frozen=True)
class Cautions:
    accept_shortcut: bool = False
    must_not_miss: Hashable | None = None
    sensitivity: float = USUAL_SENSITIVITY  # that is wanted for that class

    def __post_init__(self) -> None:
        if not (isinstance(self.sensitivity, int | float) and 0.5 <= self.sensitivity <= 0.999):
            raise InputError("The sensitivity to aim for runs from 0.5 to 0.999.")
