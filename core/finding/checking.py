"""How well objects are found, in figures and in words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.data.names import counted

if TYPE_CHECKING:
    from core.finding.locator import Locator


@dataclass(frozen=True)
class FindingCheck:
    """Without a checked field the figures are None."""

    objects: int | None = None
    missed: int | None = None
    false: int | None = None

    @classmethod
    def of(cls, locator: Locator | None) -> FindingCheck:
        tally = locator and locator.tally
        return cls(tally.objects, tally.missed, tally.false) if tally else cls()

    def __str__(self) -> str:
        if self.objects is None:
            return "It can't yet tell how well it finds. Check one field: mark every object in it."
        return (
            f"Of {counted(self.objects, 'object')} in the checked fields, held out in turn, it "
            f"missed {self.missed}, and it found {self.false} that were not there. The shares' "
            "intervals don't allow for that."
        )
