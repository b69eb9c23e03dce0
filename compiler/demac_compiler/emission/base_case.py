"""Lets a recursive procedure's trivial base case run at the invoke, with no frame and no task.

The start must open with `if (CONDITION) SYNC(..., done);`, or with such a `SIGNAL`, and do nothing else on
that path. Nothing is cut off: this is a few instructions, where the invoke that it replaces takes dozens.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from xdsl.ir import Operation, SSAValue

from ..codir import dialect as ir
from ..codir.structure import children, definer, location, mentions
from ..codir.writer import PlainSpeller, Writer, stub
from .frame import argument_list, last_parameters, last_stub
from .plan import Plan
from .statements import Statement, is_straight, is_straight_value, parse

_OPENING = re.compile(r"\{\s*if\s*(\(.*\))[\s{]*", re.DOTALL)
_ASSIGNS = re.compile(r"\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)")


@dataclass(frozen=True)
class BaseCase:
    condition: str
    act: ir.SignalOp | ir.SyncOp


def peeled_stub(plan: Plan) -> str:
    return f"codir_peeled_{plan.task}"


def find(plan: Plan) -> BaseCase | None:
    """The base case, if starting the procedure on that path would have no other effect."""
    if not plan.lazy or plan.inlined is None or plan.op.on is not None or children(plan.op, ir.NodeOp):
        return None
    body = plan.inlined.op
    block = parse(body)
    if (
        block is None
        or children(body, ir.FiringOp)  # a fault in the base case would be blamed on the fused codelet
        or not block.parts
        or block.parts[0].kind != "if"
        or not is_straight(block.parts[0].words)
    ):
        return None
    match [statement.words for statement in _flattened(block.parts[0].parts[0])]:
        case [[ir.SignalOp() | ir.SyncOp() as act], [ir.ReturnOp()]]:
            pass
        case [[ir.SignalOp() | ir.SyncOp() as act]] if len(block.parts) == 1:
            pass
        case _:
            return None

    opening = [op for op in takewhile(lambda op: op is not act, body.body.block.ops) if not op.results]
    used = [value for op in opening for value in op.operands] + list(act.operands[:-1])
    initial = [op.value for op in plan.initialisers.values()]
    if (
        not isinstance(definer(act.slot), ir.DoneOp)
        or not all(_is_plain_parameter(plan, value) for value in mentions(used))
        or not all(is_straight_value(definer(value)) for value in (*used, *initial))
        # The condition may be evaluated twice, and initialisers not at all.
        or any(_assigns(op) for op in (*opening, *map(definer, initial)))
    ):
        return None
    condition = _OPENING.fullmatch(" ".join(PlainSpeller().piece(op) for op in opening))
    return BaseCase(condition[1], act) if condition and "#" not in condition[1] else None


def write(writer: Writer, plan: Plan, case: BaseCase) -> None:
    """An invoke that tries the base case first. `codir_later` is null unless the invoke may be put off."""
    declared, arguments, act = last_parameters(plan), argument_list(plan), PlainSpeller().piece(case.act)
    writer.lines("")
    writer.put(location(plan.op), f"CODIR_SUPPORT void {peeled_stub(plan)}({declared}) {{", indent=0)
    writer.put(location(case.act), f"if (CODIR_RUNS_IN_PLACE && {case.condition})", indent=4)
    writer.put(
        location(case.act), f"codir_count_in_place(), codir_later ? CODIR_LAST_{act} : {act};", indent=8
    )
    writer.lines(
        "    else if (codir_later)",
        f"        {last_stub(plan.function)}(codir_later, {arguments});",
        "    else",
        f"        {stub(plan.function)}({arguments});",
        "}",
    )


def _flattened(statement: Statement) -> Iterator[Statement]:
    if statement.kind == "{":
        for part in statement.parts:
            yield from _flattened(part)
    elif statement.kind != ";" or statement.words:
        yield statement if statement.kind == ";" else Statement(";", [statement.kind])


def _is_plain_parameter(plan: Plan, value: SSAValue) -> bool:
    """One whose value is all that matters, so the invoke's argument can stand for it."""
    if isinstance(definer(value), ir.ExpressionOp):
        return True
    return (
        isinstance(definer(value), ir.ParameterOp) and plan.variables[value].fixed and plan.is_copied(value)
    )


def _assigns(op: Operation) -> bool:
    own = isinstance(op, ir.TextOp | ir.ExpressionOp) and bool(_ASSIGNS.search(op.text.data))
    inner = (definer(value) for value in op.operands)
    return own or any(_assigns(each) for each in inner if isinstance(each, ir.ExpressionOp))
