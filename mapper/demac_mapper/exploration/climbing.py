"""The search itself: from the best start, take the best step for as long as one pays."""

from __future__ import annotations

import time
from dataclasses import replace

from demac_runtime.accelerators import DEFAULT_MEGAHERTZ, MAX_UNITS

from ..analyses.resources import Budget
from ..errors import RefusedError
from ..generation.design import Design
from ..generation.kernel import Kernel
from .estimates import Candidate, Estimator, Usage
from .shapes import Shape, Space

_GAIN = 0.97
"""A step must bring the cycles down to this share."""
_PATIENCE = 3
_FINALISTS = 5


def accelerator_designs(
    kernel: Kernel, usage: Usage, budget: Budget, deadline: float, megahertz: int = DEFAULT_MEGAHERTZ
) -> list[Candidate]:
    """The best few that fit, the fastest first. Raises `RefusedError` if there is none.

    After `deadline`, which is by `time.monotonic`, it makes do with what it has.
    """
    space = Space(kernel, usage.trips, usage.work)
    estimator = Estimator(kernel, usage, budget, megahertz)
    found: dict[Shape, Candidate | None] = {Shape(): estimator.best(Design("accelerator"))}

    def visit(shape: Shape) -> None:
        if shape not in found and time.monotonic() < deadline:
            try:
                group = dict((*shape.lanes, *shape.unrolled)).get(space.top, 1)
                design = Design("accelerator", text=space.text(shape), steps=shape.steps, lanes=group)
                found[shape] = estimator.best(
                    replace(design, repeats=bool(shape.lanes) and estimator.repeats(group))
                )
            except RefusedError:
                found[shape] = None

    def climb(ladder: list[Shape]) -> None:
        """Operators are shared in steps, so a rung that does not pay may be followed by one that does."""
        least, patience = float("inf"), _PATIENCE
        for shape in ladder:
            visit(shape)
            if (rung := found.get(shape)) is None or rung.claim > 1 or not patience:
                return
            least, patience = (
                min(least, rung.cycles),
                _PATIENCE if rung.cycles < _GAIN * least else patience - 1,
            )

    def ranked() -> list[tuple[Shape, Candidate]]:
        fitting = [(shape, each) for shape, each in found.items() if each and each.claim <= 1]
        return sorted(fitting, key=lambda pair: _cost(pair[1]))

    for shape in space.starts():
        visit(shape)
    if not ranked():
        least = min((each for each in found.values() if each), key=lambda each: each.claim)
        if replace(budget, share=1).claim(least.footprint) <= 1:  # it is only more than its share
            return [least]
        if not budget.free_units:
            raise RefusedError(kernel.loop.location, f"a machine has at most {MAX_UNITS} of them")
        reason = f"with it the machine takes {budget.after(least.footprint).utilisation()}"
        raise RefusedError(kernel.loop.location, f"it does not fit: {reason}")
    reached = float("inf")
    while _cost((best := ranked()[0])[1]) < _GAIN * reached:
        reached = _cost(best[1])
        for ladder in space.ladders(best[0]):
            climb(ladder)
    finalists = [each for _, each in ranked()[: _FINALISTS if time.monotonic() < deadline else 1]]
    return sorted((_settled(estimator, each) for each in finalists), key=_cost)


def _cost(candidate: Candidate) -> float:
    """Of two that are about as fast, the smaller wins: it builds sooner, and leaves room."""
    return candidate.cycles * (1 + 0.05 * candidate.claim)


def _settled(estimator: Estimator, candidate: Candidate) -> Candidate:
    """Copies compete for memory, so fewer may do as well."""
    copies = candidate.design.copies
    if copies == 1:
        return candidate
    best = estimator.exact(candidate.design, copies)
    while (copies := copies * 2 // 3) >= 1:
        fewer = estimator.exact(candidate.design, copies)
        if _cost(fewer) >= _cost(best):
            break
        best = fewer
    return best if best.claim <= 1 else candidate
