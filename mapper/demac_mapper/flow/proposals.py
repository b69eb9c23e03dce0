"""The designs that are worth measuring for each kernel."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from demac_toolchain.progress import step

from .. import hosts
from ..analyses.resources import Budget
from ..errors import RefusedError
from ..exploration import Candidate, Usage, accelerator_designs
from ..exploration.estimates import Estimator
from ..generation.design import Design
from ..generation.kernel import Kernel
from ..platforms import Platform
from ..transforms import copies_of
from .choices import Choice

CPU_GRAINS = (4, 1, 16)
FPGA_GRAINS = (1, 4)

SIMULATED_HERTZ = 100_000
"""A cautious guess, to see whether a design can be tried in the time that is left."""

LEAST_PORTION = 0.7
"""A cool kernel gets this much of an equal share of the device."""

DOUBT = 1.5
"""An estimate must lose by this much before a design goes unmeasured."""


def propose(
    choices: Sequence[Choice], platform: Platform, usages: Mapping[Kernel, Usage], deadline: float
) -> None:
    """Fills in `untried`, unless a strategy has.

    The kernels share the device by their times. The coolest goes first, and what it leaves is the others'.
    """
    open_choices = sorted((each for each in choices if not each.untried), key=lambda c: c.before.seconds)
    if usages:
        budget = Budget(machine=platform.machine)
        for choice in (c for c in choices if c.untried and c.untried[0].place == "accelerator"):
            estimator = Estimator(choice.kernel, usages[choice.kernel], budget, platform.megahertz)
            design = choice.untried[0]
            choice.estimates[design] = estimator.exact(design, design.copies)
            budget = budget.after(choice.estimates[design].footprint, design.copies)
        hardware = [each for each in open_choices if "accelerator" in each.places]
        for place, choice in enumerate(hardware):
            later = hardware[place:]
            portion = choice.before.seconds / (sum(each.before.seconds for each in later) or 1)
            portion = max(portion, LEAST_PORTION / len(later))
            # Half of the time is for measuring what is found.
            until = time.monotonic() + max(deadline - time.monotonic(), 0) / 2 / len(later)
            with step(f"Exploring accelerators for {choice.kernel.name}"):
                found = _accelerators(choice, usages[choice.kernel], budget, portion, platform, until)
            _keep(choice, found, platform, deadline)
            if kept := choice.estimates.values():
                largest = max(kept, key=lambda each: each.claim)
                budget = budget.after(largest.footprint, largest.design.copies)
    for choice in open_choices:
        if "cores" in choice.places and not (choice.is_forced and choice.untried):
            _cores(choice, platform, deadline)


def _accelerators(
    choice: Choice, usage: Usage, budget: Budget, portion: float, platform: Platform, until: float
) -> list[Candidate]:
    if (copies := copies_of(choice.kernel.loop)) > 1 and choice.kernel.is_parallel:  # `ndrange` has decided
        try:
            design = Design("accelerator", copies, copies)
            return [Estimator(choice.kernel, usage, budget, platform.megahertz).exact(design, copies)]
        except RefusedError as refusal:
            reason = refusal.reason
    elif not budget.utilisation().fits:
        reason = f"the machine already takes {budget.utilisation()}"
    else:
        try:
            return accelerator_designs(
                choice.kernel, usage, replace(budget, share=portion), until, platform.megahertz
            )
        except RefusedError as refusal:
            reason = refusal.reason
    choice.notes.append(f"it cannot be an accelerator: {reason}")
    return []


def _keep(choice: Choice, found: list[Candidate], platform: Platform, deadline: float) -> None:
    for candidate in found:
        if (doubt := _doubt(choice, platform, candidate.cycles * choice.before.entries, deadline)) is None:
            choice.untried.append(candidate.design)
            choice.estimates[candidate.design] = candidate
        elif candidate is found[0]:
            choice.notes.append(f"as an accelerator {doubt}")


def _cores(choice: Choice, platform: Platform, deadline: float) -> None:
    kernel = choice.kernel
    if not kernel.is_parallel and not choice.is_forced:
        return
    if platform.is_fpga:
        # A soft core needs at least as many cycles as the host does, less the host's waits for memory.
        cycles = choice.before.seconds * hosts.HERTZ / (platform.cores if kernel.is_parallel else 1)
        if (doubt := _doubt(choice, platform, cycles, deadline)) is not None:
            choice.notes.append(f"on the cores {doubt}")
            return
    elif platform.cores == 1 and not choice.is_forced:
        choice.notes.append("the machine has one worker")
        return
    trips = choice.before.iterations / max(choice.before.entries, 1)
    grains: tuple[int, ...] = FPGA_GRAINS if platform.is_fpga else CPU_GRAINS
    grains = grains if kernel.is_parallel and not kernel.copied and trips > platform.cores > 1 else (1,)
    choice.untried += [Design("cores", pieces) for pieces in grains]


def _doubt(choice: Choice, platform: Platform, cycles: float, deadline: float) -> str | None:
    if choice.is_forced:
        return None
    seconds = platform.seconds(cycles) + choice.before.entries * hosts.CALL_SECONDS
    if seconds > DOUBT * choice.before.seconds:
        return f"it would take about {seconds / choice.before.seconds:.2g} times as long, by estimate"
    if cycles / SIMULATED_HERTZ > max(deadline - time.monotonic(), 60):
        return (
            f"its {cycles:,.0f} or so cycles cannot be simulated within the budget; profile a smaller input"
        )
    return None
