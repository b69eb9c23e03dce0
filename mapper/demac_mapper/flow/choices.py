"""What is known and decided of one loop that may move."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..analyses.timing import LoopTime
from ..exploration import Candidate
from ..generation.design import Design
from ..generation.kernel import Kernel
from ..platforms import KernelTime

CLOCK_MARGIN = 1.1
"""A clock's reading must win by more than its noise. A count of cycles has none."""


@dataclass(eq=False)
class Choice:
    """It may go to `places`. If `is_forced` it goes even where that is slower, and if `is_named` it must."""

    kernel: Kernel
    before: LoopTime
    places: tuple[str, ...]
    is_forced: bool = False
    is_named: bool = False
    untried: list[Design] = field(default_factory=list)
    spare: Design | None = None
    """What to try if all of those fail."""
    measured: dict[Design, KernelTime] = field(default_factory=dict)
    estimates: dict[Design, Candidate] = field(default_factory=dict)
    """Of the designs that are accelerators."""
    notes: list[str] = field(default_factory=list)
    """Why designs were left out, or failed."""
    considered: int = 1
    """How many designs there were to choose from."""
    conditions_failed: bool = False

    @property
    def best(self) -> Design | None:
        return min(self.measured, key=lambda design: self.measured[design].seconds, default=None)

    @property
    def chosen(self) -> Design | None:
        """None keeps it on the host."""
        best = self.best
        if best is None or self.is_forced:
            return best
        time = self.measured[best]
        return (
            best
            if time.seconds * (CLOCK_MARGIN if time.cycles is None else 1) < self.before.seconds
            else None
        )
