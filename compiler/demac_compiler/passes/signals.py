"""How many signals each slot of a procedure can get, where its text leaves no doubt."""

from collections.abc import Collection
from math import inf

from xdsl.ir import Operation

from ..codir import dialect as ir
from ..emission.plan import Codelet, Plan
from ..emission.statements import parse


def live(plan: Plan) -> list[Codelet]:
    """The codelets that may ever fire."""
    found: list[Codelet] = []
    once = at_most_once(plan)
    while more := [
        each
        for each in plan.codelets
        if each not in found and (each.count or 0) <= most_signals(each, found, once)
    ]:
        found += more
    return found


def at_most_once(plan: Plan) -> list[Codelet]:
    """The plain codelets that cannot fire twice."""
    found = [each for each in plan.codelets if each.reset == 0 and not each.indexed]
    rearming = [each for each in plan.codelets if (each.reset or 0) > 0 and not each.indexed]
    while more := [
        each
        for each in rearming
        if each not in found
        and each.count is not None
        and most_signals(each, plan.codelets, found) < each.count + (each.reset or 0)
    ]:
        found += more
    return found


def users(codelet: Codelet) -> list[Operation]:
    """The operations that name a codelet's slot, once for each time that they do."""
    return [use.operation for use in codelet.op.slot.uses if use.operation is not codelet.op or use.index]


def most_signals(target: Codelet, senders: Collection[Codelet], once: Collection[Codelet]) -> float:
    """Infinite unless all that happens to the slot is that codelets which fire `once` signal it by name."""
    slot, named = target.op.slot, users(target)
    if any(op.parent_op() is target.op.parent_op() for op in named):  # an initialiser or a clause
        return inf
    total = 0.0
    for sender in senders:
        if not (own := [op for op in named if sender.op.is_ancestor(op)]):
            continue
        signals = {op for op in own if isinstance(op, ir.Signalling) and op.slot is slot}
        block = parse(sender.op)
        if (
            not block
            or sender not in once
            or len(signals) < len(own)
            or not signals <= set(block.all_words())
        ):
            return inf
        total += block.most(signals.__contains__)
    return total
