"""Ranking a kernel's designs by prediction, so that only the best few are measured."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from demac_runtime.errors import LimitError

from ..errors import RefusedError, contained
from ..exploration import Usage
from ..generation.design import Design
from ..generation.kernel import Kernel
from ..platforms import Platform
from ..prediction import kernels
from .choices import Choice

ONE_IN = 5
"""One design in so many is measured."""

NEAR = 1.2
"""One that is predicted to take this much longer than the best is not."""

DOUBT = 1.5
"""A prediction must lose to the modelled host by this much before a kernel goes unmeasured."""

SIMULATED_HERTZ = 100_000
"""A cautious guess, to see whether a design can be tried in the time that is left."""


@dataclass(frozen=True)
class Ranking:
    platform: Platform
    usages: Mapping[Kernel, Usage]
    deadline: float
    exhaustive: bool

    def shortlist(self, choice: Choice, designs: Sequence[Design]) -> None:
        """Fills in `untried`, the best first."""
        choice.considered = len(designs)
        if len(designs) < 2 and (choice.is_forced or not designs or not self.platform.is_fpga):
            choice.untried = list(designs)
            return
        try:
            with contained(choice.kernel.loop.location):
                predicted = self._predicted(choice, designs)
        except (LimitError, RefusedError):  # its paths are too many to count, say
            choice.untried = list(designs if self.exhaustive else designs[:1])
            return
        # Of two accelerators that are about as fast, the smaller builds sooner, and leaves room.
        costs = {
            d: s * (1 + 0.05 * (choice.estimates[d].claim if d in choice.estimates else 0))
            for d, (_, s) in predicted.items()
        }
        ranked = sorted(designs, key=costs.__getitem__)
        if self.exhaustive:
            choice.untried = ranked
            return
        for design in (
            d for d in ranked[: max(len(ranked) // ONE_IN, 1)] if costs[d] <= NEAR * costs[ranked[0]]
        ):
            if (doubt := self._doubt(choice, *predicted[design])) is None:
                choice.untried.append(design)
            elif design is ranked[0]:
                choice.notes.append(f"on the {design.place} {doubt}")
        others = (
            d for d in ranked if d not in choice.untried and "accelerator" in (d.place, ranked[0].place)
        )
        choice.spare = next((d for d in others if self._doubt(choice, *predicted[d]) is None), None)

    def _predicted(self, choice: Choice, designs: Sequence[Design]) -> dict[Design, tuple[float, float]]:
        kernel, platform = choice.kernel, self.platform
        estimates = (choice.estimates[d].cycles if d in choice.estimates else 0 for d in designs)
        variants = [
            kernels.variant_of(
                kernel, design, platform.cores, on_host=not platform.is_fpga, estimate=estimate
            )
            for design, estimate in zip(designs, estimates, strict=True)
        ]
        found = kernels.times(
            kernel, self.usages[kernel], variants, platform.megahertz if platform.is_fpga else 0
        )
        return dict(zip(designs, found, strict=True))

    def _doubt(self, choice: Choice, cycles: float, seconds: float) -> str | None:
        """On a CPU the host is not modelled, and a trial is cheap, so the best design is always measured."""
        if choice.is_forced or not self.platform.is_fpga:
            return None
        cycles, seconds = cycles * choice.before.entries, seconds * choice.before.entries
        if seconds > DOUBT * choice.before.seconds:
            times = seconds / (choice.before.seconds or 1e-9)
            return f"it would take about {times:.2g} times as long, by prediction"
        if cycles / SIMULATED_HERTZ > max(self.deadline - time.monotonic(), 60):
            return f"its {cycles:,.0f} or so cycles are too many for the budget; profile a smaller input"
        return None
