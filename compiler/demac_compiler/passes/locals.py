"""Moves a variable out of the frame if only one firing uses it, or drops it if none does.

The C compiler can then keep it in registers, and more frames fit on chip.
"""

import re

from xdsl.ir import Operation

from ..analysis.survey import Survey
from ..codir import dialect as ir
from ..codir.structure import children, definer, erase, location, make, mentions
from ..emission import base_case
from ..emission.plan import FRAME_ALIGNMENT, Codelet, Plan, is_settled
from . import signals

_MOST_BYTES = 128
"""For each codelet. A core's stack can be as small as 2 KB."""


def move_to_locals(plan: Plan, survey: Survey) -> bool:
    # A base case has to stay its codelet's first statement.
    once = [c for c in signals.at_most_once(plan) if c is not plan.inlined or not base_case.find(plan)]
    room, changed = dict.fromkeys((codelet.name for codelet in once), _MOST_BYTES), False
    for op in reversed(children(plan.op, ir.VariableOp)):  # a later one may be all that needs an earlier one
        variable, initialiser = plan.variables[op.result], plan.initialisers.get(op.result)
        if variable.leaks or variable.volatile or variable.shaped or not _can_wait(plan, op):
            continue
        uses = [use.operation for use in op.result.uses if use.operation is not initialiser]
        home = next((c for c in once if all(c.op.body.is_ancestor(use) for use in uses)), None)
        if uses:
            if home is None or variable.size > room[home.name] or variable.alignment > FRAME_ALIGNMENT:
                continue
            _declare(home, op, initialiser, wraps=room[home.name] == _MOST_BYTES)
            room[home.name] -= max(1, variable.size)
        for each in (initialiser, op):
            if each:
                erase(each)
        changed = True
    return changed


def _can_wait(plan: Plan, op: ir.VariableOp) -> bool:
    """Whether its declaration means the same in a codelet, and its first value is the same later."""
    initialiser, node = plan.initialisers.get(op.result), plan.variables[op.result].node.initialiser
    parts = [op, *map(definer, mentions([initialiser.value] if initialiser else []))]
    text = " ".join(part.text.data for part in parts if part is op or isinstance(part, ir.ExpressionOp))
    frame = {each.identifier.data for each in plan.op.body.block.ops if isinstance(each, ir.Declaration)}
    if frame.intersection(re.findall(r"[\w$]+", text.replace("$$", "$"))) or "cleanup" in text:
        return False
    sources = (part for part in parts[1:] if not isinstance(part, ir.ExpressionOp))
    is_fixed = all(isinstance(each, ir.Declaration) and plan.variables[each.result].fixed for each in sources)
    # A division can fault, and must do so when and where it did.
    may_fault = node is not None and node.evaluate() is None and bool(re.search("[/%]", text))
    return node is None or (is_fixed and is_settled(node) and not may_fault)


def _declare(home: Codelet, op: ir.VariableOp, initialiser: ir.InitialiseOp | None, *, wraps: bool) -> None:
    """Declares it first in a block around the codelet's, and has its uses name it."""
    block, name, at = home.op.body.block, op.identifier.data.replace("$", "$$"), location(op)
    text, inputs = ir.PLACEHOLDER.sub(lambda m: name if m[1] == "_" else m[0], op.text.data), [*op.inputs]
    if initialiser:
        # Spelt in place, since an operand gets brackets, which a list in braces cannot have.
        source, shift = definer(initialiser.value), len(inputs)
        value = source.text.data if isinstance(source, ir.ExpressionOp) else "$0"
        text += " = " + ir.PLACEHOLDER.sub(lambda m: m[0] if m[1] == "$" else f"${int(m[1]) + shift}", value)
        inputs += source.inputs if isinstance(source, ir.ExpressionOp) else [initialiser.value]
    if wraps:
        block.insert_op_before(make(ir.TextOp, location(home.op), text="{"), _first(home))
        block.add_op(make(ir.TextOp, location(block.last_op or home.op), text="}"))
    local = make(ir.ExpressionOp, at, text=name)
    block.insert_ops_after([make(ir.TextOp, at, inputs, text=f"{text};"), local], _first(home))
    op.result.replace_uses_with_if(local.result, lambda use: use.operation is not initialiser)


def _first(codelet: Codelet) -> Operation:
    return next(iter(codelet.op.body.block.ops))
