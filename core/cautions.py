"""What the user has said about withholding answers. None of it changes a label or a probability."""

from collections.abc import Hashable
from dataclasses import dataclass

from core.errors import InputError

LEAST_SENSITIVITY, USUAL_SENSITIVITY, MOST_SENSITIVITY = 0.5, 0.95, 0.999


@dataclass(frozen=True)
class Cautions:
    accept_shortcut: bool = False
    must_not_miss: Hashable | None = None
    sensitivity: float = USUAL_SENSITIVITY  # that is wanted for that class

    def __post_init__(self) -> None:
        least, wanted, most = LEAST_SENSITIVITY, self.sensitivity, MOST_SENSITIVITY
        if not (isinstance(wanted, int | float) and least <= wanted <= most):
            raise InputError(f"The sensitivity to aim for runs from {least} to {most}.")
