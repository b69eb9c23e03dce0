"""Passes over CODIR. Each rewrites one procedure, from what clang and the planner know of it."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import ModuleOp

from ..analysis.survey import Survey, survey
from ..codir import dialect as ir
from ..codir.structure import children
from ..emission.plan import Plan, plan
from .dead import drop_dead
from .fusion import fuse_chains
from .locals import move_to_locals

Pass = Callable[[Plan, Survey], bool]
"""It says whether it changed anything."""


def passes_for(*, is_fpga: bool, watch: str) -> tuple[Pass, ...]:
    """The checking mode sees the program as it was written, and a trace has a task for every firing.

    The FPGA's hardware counts firings, and blames faults, by task. So nothing is fused there.
    """
    if watch == "check":
        return ()
    return drop_dead, *[fuse_chains] * (not is_fpga and not watch), move_to_locals


def rewrite(
    module: ModuleOp, flags: Sequence[str], passes: Sequence[Pass], surveys: Sequence[Survey] = ()
) -> bool:
    """Runs passes in order, and says whether any changed the module. `surveys` of it save taking them."""
    changed = False
    for number, unit in enumerate(children(module, ir.UnitOp)):
        seen = surveys[number] if surveys else None
        for each in passes:
            seen = seen or survey(unit, flags)
            if sum(each(plan(procedure, seen, 0), seen) for procedure in children(unit, ir.ProcedureOp)):
                changed, seen = True, None
    return changed
