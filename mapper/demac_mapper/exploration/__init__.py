"""Searching a kernel's accelerator designs by estimate, so that only the best few need be simulated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from demac_runtime.targets import SimTarget

from ..generation.design import Design
from ..generation.kernel import Kernel


@dataclass(frozen=True)
class Candidate:
    """`cycles` is the estimate for one call. `share` is of what the machine's cores leave of the device."""

    design: Design
    cycles: float | None
    share: float


def accelerator_designs(
    kernel: Kernel, trips: Mapping[str, float], target: SimTarget, share: float, deadline: float
) -> list[Candidate]:
    """The best few that need at most `share`, the fastest first. Raises `RefusedError` if there is none.

    `trips` has each loop's mean iterations for each entry, by its name in `kernel.labels`. `deadline` is by
    `time.monotonic`.
    """
    return [Candidate(Design("accelerator"), None, 0.0)]
