"""A hot loop as the body of a function: over a range of its iterations, with its temporaries as locals."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from ..meta.types import BOOL, INT, INT64, Integer, Type
from ..plain import tree
from ..plain.counting import Counted
from ..plain.effects import named
from ..plain.expressions import converted
from ..plain.tree import Capture, Loop, Variable, use


@dataclass(frozen=True)
class Range:
    """A piece runs from `first` up to `last`.

    These are values of the counter if that rises by one. Otherwise they count iterations from 0, and the
    counter is found from its first value, `start`.
    """

    counted: Counted
    first: Variable
    last: Variable
    start: Variable | None

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (self.first, self.last) if self.start is None else (self.start, self.first, self.last)


def made_up(name: str, c_type: Type, loop: tree.Statement, text: str | None = None) -> Variable:
    """A capture that the user's code lacks."""
    assert loop.origin is not None
    return Variable(name, c_type, None, Capture(text, loop.origin, None, live=False, fresh=True))


def ranged(loop: Loop, counted: Counted) -> tuple[Loop, Range]:
    counter = counted.counter
    assert isinstance(counter.type, Integer)
    is_direct = counted.step == 1 and counter.type.bits >= 32
    c_type = counter.type if is_direct else INT64 if counter.type.bits == 64 else INT
    first, last = made_up("first", c_type, loop), made_up("last", c_type, loop)
    start = None if is_direct else made_up(f"{counter.name}_start", counter.type, loop)
    index, body = counter, loop.body
    if start is not None:
        index = Variable("turn", c_type)
        offset: tree.Expression = use(index)
        if abs(counted.step) > 1:
            offset = tree.Binary(
                c_type, "*", offset, converted(tree.Constant(INT, abs(counted.step)), c_type)
            )
        wide = counter.type if counter.type.bits >= 32 else INT
        value = tree.Binary(
            wide, "+-"[counted.step < 0], converted(use(start), wide), converted(offset, wide)
        )
        body = replace(body, statements=(_set(counter, converted(value, counter.type)), *body.statements))
    test = tree.Binary(BOOL, "<", use(index), use(last))
    step = tree.Step(c_type, "++", use(index), False)
    made = replace(loop, init=(_set(index, use(first)),), condition=test, step=step, body=body)
    return made, Range(counted, first, last, start)


def _set(variable: Variable, value: tree.Expression) -> tree.Statement:
    if variable.capture is None:
        return tree.Declare(variable, value)
    return tree.Evaluate(tree.Assign(variable.type, "=", use(variable), value))


def localised(
    loop: tree.Statement, temporaries: Collection[Variable], *, are_private: bool
) -> list[tree.Statement]:
    """Declares captures whose values matter neither before nor after, as near their uses as is safe."""
    before: list[tree.Statement] = []
    for variable in temporaries:
        if _is_only_a_counter(loop, variable):
            loop = tree.rewrite(loop, lambda each, variable=variable: _declaring(each, variable))  # type: ignore[misc]
        elif are_private and isinstance(loop, Loop):
            loop = replace(loop, body=_declared_in(loop.body, variable))
        else:
            before.append(tree.Declare(variable))
    return [*before, loop]


def _first_value(statements: tuple[tree.Statement, ...], variable: Variable) -> tree.Expression | None:
    """What the first of some statements gives a variable, if it does nothing else."""
    match statements:
        case (
            tree.Evaluate(expression=tree.Assign(operator="=", target=tree.Use() as target, value=value)),
            *_,
        ):
            return value if target.variable is variable and variable not in named(value) else None
    return None


def _declaring(each: Any, variable: Variable) -> Loop | None:
    value = _first_value(each.init, variable) if isinstance(each, Loop) else None
    return None if value is None else replace(each, init=(tree.Declare(variable, value),))


def _is_only_a_counter(made: tree.Tree, variable: Variable) -> bool:
    """Whether every use is in a loop that starts by setting it, and in just one such."""
    if isinstance(made, Loop) and _declaring(made, variable):
        return not any(_declaring(each, variable) for each in tree.walk(made.body))
    if isinstance(made, tree.Expression):
        return variable not in named(made)
    return all(_is_only_a_counter(child, variable) for child in tree.children(made))


def _declared_in(body: tree.Block, variable: Variable) -> tree.Block:
    statements = list(body.statements)
    place = next((n for n, each in enumerate(statements) if variable in named(each)), 0)
    if (value := _first_value(tuple(statements[place:]), variable)) is not None:
        statements[place] = tree.Declare(variable, value, comments=statements[place].comments)
    else:
        statements.insert(place, tree.Declare(variable))
    return replace(body, statements=tuple(statements))
