"""Drops the codelets that can never fire."""

from ..analysis.survey import Survey
from ..codir import dialect as ir
from ..codir.structure import definer, erase, location, make
from ..emission.plan import Plan
from . import signals


def drop_dead(plan: Plan, survey: Survey) -> bool:
    """A slot stays, with no code, if it may be signalled, or if a deadlock's report may have to name it."""
    live = signals.live(plan)
    dead = [codelet for codelet in plan.codelets if codelet not in live]
    may_be_missed = [any(isinstance(op, ir.Signalling) for op in each.op.walk()) for each in dead]
    for codelet in dead:
        block = codelet.op.body.block
        for op in reversed(list(block.ops)):
            block.erase_op(op)
        block.add_op(make(ir.TextOp, location(codelet.op), text="{ }"))
    for codelet, is_needed in zip(dead, may_be_missed, strict=True):
        # Sizes and resets that are not constants are evaluated, which can fail.
        if live and not (is_needed or signals.users(codelet) or codelet.indexed or codelet.reset is None):
            slot = definer(codelet.op.slot)
            erase(codelet.op)
            erase(slot)
    return bool(dead)
