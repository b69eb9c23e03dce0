"""A model of a run's energy, from its activity counters. Nothing here was measured with a meter."""

from demac_runtime.results import Stats

FPGA_WATTS = 0.12
"""Leakage and the clock tree of a part the size of the XC7Z020."""

BUSY_JOULES, STALLED_JOULES, IDLE_JOULES = 0.5e-9, 0.3e-9, 0.1e-9
"""Of one core in one cycle. A stalled core keeps the memory busy."""

ACCELERATOR_JOULES = 0.8e-9
STEAL_JOULES, SPILL_JOULES = 2e-9, 20e-9

WORKER_WATTS = 8.0
"""Of one host thread. Idle workers spin, so they count too."""


def estimated(stats: Stats, *, megahertz: float, workers: int) -> float | None:
    """Joules, or None for a machine that has neither counters nor a known number of `workers`."""
    if not (stats.cycles and stats.cores):
        return stats.seconds * workers * WORKER_WATTS if workers else None
    joules = FPGA_WATTS * stats.cycles / (megahertz * 1e6)
    for core in stats.cores:
        joules += BUSY_JOULES * core.busy + STALLED_JOULES * core.stalled + IDLE_JOULES * core.idle
        joules += STEAL_JOULES * core.steals + SPILL_JOULES * core.spills
    for each in stats.accelerators or ():
        joules += ACCELERATOR_JOULES * each.busy + STALLED_JOULES * each.stalled
    return joules
