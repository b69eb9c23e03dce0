"""The designs that are worth measuring for each kernel."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from demac_toolchain.progress import step

from ..analyses.resources import Budget
from ..errors import RefusedError, contained
from ..exploration import Candidate, Usage, accelerator_designs
from ..exploration.estimates import Estimator
from ..generation.collapsing import inner_loop
from ..generation.design import Design
from ..generation.kernel import Kernel
from ..platforms import Platform
from ..transforms import copies_of
from .choices import Choice
from .ranking import Ranking

GRAINS = (1, 2, 4, 8, 16)

LEAST_PORTION = 0.7
"""A cool kernel gets this much of an equal share of the device."""


def propose(
    choices: Sequence[Choice],
    platform: Platform,
    usages: Mapping[Kernel, Usage],
    deadline: float,
    *,
    exhaustive: bool,
    least_portion: float = LEAST_PORTION,
) -> None:
    """Fills in `untried`, unless a strategy has.

    The kernels share the device by their times. The coolest goes first, and what it leaves is the others'.
    """
    open_choices = sorted((each for each in choices if not each.untried), key=lambda c: c.before.seconds)
    ranking = Ranking(platform, usages, deadline, exhaustive)
    if platform.has_accelerators:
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
            portion = max(portion, least_portion / len(later))
            # Half of the time is for measuring what is found.
            until = time.monotonic() + max(deadline - time.monotonic(), 0) / 2 / len(later)
            with step(f"Exploring accelerators for {choice.kernel.name}"):
                found = _accelerators(choice, usages[choice.kernel], budget, portion, platform, until)
            choice.estimates = {each.design: each for each in found}
            others = _cores(choice, platform) if "cores" in choice.places else []
            ranking.shortlist(choice, [*choice.estimates, *others])
            if kept := [choice.estimates[design] for design in choice.untried if design in choice.estimates]:
                largest = max(kept, key=lambda each: each.claim)
                budget = budget.after(largest.footprint, largest.design.copies)
    for choice in (each for each in open_choices if each.places == ("cores",)):
        ranking.shortlist(choice, _cores(choice, platform))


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
            with contained(choice.kernel.loop.location):
                own = replace(budget, share=portion)
                return accelerator_designs(choice.kernel, usage, own, until, platform.megahertz)
        except RefusedError as refusal:
            reason = refusal.reason
    choice.notes.append(f"it cannot be an accelerator: {reason}")
    return []


def _cores(choice: Choice, platform: Platform) -> list[Design]:
    kernel = choice.kernel
    if not choice.is_forced and not kernel.is_parallel:
        return []
    if not choice.is_forced and not platform.is_fpga and platform.cores == 1:
        choice.notes.append("the machine has one worker")
        return []
    if not kernel.is_parallel or kernel.copied or platform.cores == 1:
        return [Design("cores")]
    trips = choice.before.iterations / max(choice.before.entries, 1)
    rows = [Design("cores", grain) for grain in GRAINS if grain * platform.cores < 2 * trips or grain == 1]
    return rows + [Design("cores", grain, collapsed=True) for grain in GRAINS if inner_loop(kernel)]
