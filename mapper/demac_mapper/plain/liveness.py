"""Whether some plain C needs the value that a variable has before it."""

from __future__ import annotations

from collections.abc import Sequence

from . import tree
from .effects import named
from .tree import Variable


def reads_first(statements: Sequence[tree.Tree], variable: Variable) -> bool | None:
    """True if they may read it, False if they surely set it before that, and None if neither."""
    may_jump = False
    for each in statements:
        found = _first(each, variable)
        if found or (found is False and not may_jump):
            return found
        jumps = tree.Break | tree.Continue | tree.Return | tree.Case
        may_jump |= not isinstance(each, tree.Loop) and any(isinstance(n, jumps) for n in tree.walk(each))
    return None


def _first(made: tree.Tree, variable: Variable) -> bool | None:
    if variable not in named(made):
        return None
    match made:
        case tree.Assign(operator="=", target=tree.Use(variable=target), value=value) if target is variable:
            return variable in named(value)
        case tree.Block() | tree.Evaluate() | tree.Binary(operator=","):
            return reads_first([*tree.children(made)], variable)
        case tree.Loop(init=init, condition=condition, body=body, step=step):
            if (found := reads_first(init, variable)) is not None:
                return found
            turn = [body, condition] if made.tests_last else [condition, body, step]
            return reads_first([*filter(None, turn)], variable) or None
        case tree.If():
            return any(_first(each, variable) for each in tree.children(made)) or None
    return True
