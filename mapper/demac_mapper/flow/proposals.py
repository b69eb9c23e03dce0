"""The designs that are worth measuring for each kernel."""

from __future__ import annotations

import time
from collections.abc import Sequence

from demac_runtime.accelerators import MAX_UNITS
from demac_runtime.targets import SimTarget
from demac_toolchain.progress import step

from .. import hosts
from ..analyses.timing import Profile
from ..errors import RefusedError
from ..exploration import accelerator_designs
from ..generation.design import Design
from ..platforms import Platform
from .choices import Choice

CPU_GRAINS = (4, 1, 16)
FPGA_GRAINS = (1, 4)

SIMULATED_HERTZ = 100_000
"""A cautious guess, to see whether a design can be tried in the time that is left."""

DOUBT = 1.5
"""An estimate must lose by this much before a design goes unmeasured."""


def propose(choices: Sequence[Choice], platform: Platform, profile: Profile, deadline: float) -> None:
    """Fills in `untried`, unless a strategy has. The hottest kernel has the first call on the device."""
    free, units = 1.0, MAX_UNITS
    open_choices = sorted(
        (each for each in choices if not each.untried), key=lambda each: -each.before.seconds
    )
    for place, choice in enumerate(open_choices):
        if "accelerator" in choice.places:
            later = open_choices[place:]
            portion = choice.before.seconds / (sum(each.before.seconds for each in later) or 1)
            # Half of the time is for measuring what is found.
            until = time.monotonic() + max(deadline - time.monotonic(), 0) / 2 * portion
            with step(f"Exploring accelerators for {choice.kernel.name}"):
                free -= _accelerators(
                    choice, platform, profile, (free * portion, free), units, until, deadline
                )
            units -= max((design.copies for design in choice.untried), default=0)
        if "cores" in choice.places and not (choice.is_forced and choice.untried):
            _cores(choice, platform, deadline)


def _accelerators(
    choice: Choice,
    platform: Platform,
    profile: Profile,
    shares: tuple[float, float],
    units: int,
    until: float,
    deadline: float,
) -> float:
    """Gives the share of the device that they may take."""
    assert isinstance(platform.target, SimTarget)
    times = {name: profile.of(loop) for name, loop in choice.kernel.labels.items()}
    trips = {name: each.iterations / max(each.entries, 1) for name, each in times.items()}
    found, reason = [], f"a machine has at most {MAX_UNITS} accelerators"
    for share in dict.fromkeys(shares):
        try:
            found = accelerator_designs(choice.kernel, trips, platform.target, share, until)
            break
        except RefusedError as refusal:
            reason = refusal.reason
    found = [each for each in found if each.design.copies <= units]
    if not found:
        choice.notes.append(f"it cannot be an accelerator: {reason}")
    kept = []
    for candidate in found:
        cycles = (candidate.cycles or 0) * choice.before.entries
        if (doubt := _doubt(choice, platform, cycles, deadline)) is None:
            kept.append(candidate)
        elif candidate is found[0]:
            choice.notes.append(f"as an accelerator {doubt}")
    choice.untried += [each.design for each in kept]
    return max((each.share for each in kept), default=0)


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
    grains = FPGA_GRAINS if platform.is_fpga else CPU_GRAINS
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
