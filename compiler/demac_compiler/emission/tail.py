"""Finds the signals and invokes of a codelet after which it has only straight-line code left.

A machine may put those off until the task ends, and then run what they enable without queueing it. Anywhere
else that could hold up other cores for as long as a loop or a call lasts.
"""

from collections.abc import Callable

from xdsl.ir import Operation

from ..codir import dialect as ir
from .statements import Statement, has_straight_operands, is_straight, parse


def last_acts(body: ir.Body, can_wait: Callable[[Operation], bool]) -> set[Operation]:
    """The operations that `can_wait`, and that only straight-line code and each other follow."""
    found: set[Operation] = set()

    def is_brief(statement: Statement, rest_is_brief: bool) -> bool:
        """Whether the task ends soon from the start of this statement."""
        if statement.kind == "{":
            for part in reversed(statement.parts):
                rest_is_brief = is_brief(part, rest_is_brief)
            return rest_is_brief
        if statement.kind == "if":
            branches = [is_brief(part, rest_is_brief) for part in statement.parts]
            return all(branches) and is_straight(statement.words)
        if statement.kind == "loop":
            is_brief(statement.parts[0], False)
            return False
        match statement.words:
            case [ir.ReturnOp()]:
                return True
            case [Operation() as op] if rest_is_brief and can_wait(op):
                found.add(op)
                return has_straight_operands(op)
        return rest_is_brief and is_straight(statement.words)

    if block := parse(body):
        is_brief(block, True)
    return found
