"""Recognising a loop that counts."""

from __future__ import annotations

from dataclasses import dataclass

from ..meta.types import Integer
from .effects import changed, named
from .tree import (
    Assign,
    Binary,
    Break,
    Cast,
    Constant,
    Continue,
    Declare,
    Evaluate,
    Expression,
    Loop,
    Return,
    Statement,
    Step,
    Switch,
    Tree,
    Unary,
    Use,
    Variable,
    bare,
    children,
    use,
    walk,
)

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


@dataclass(frozen=True)
class Counted:
    """`for (counter = start; counter COMPARISON bound; counter += step)`, whose body leaves the counter be.

    `comparison` is `<` or `<=` for a positive step, and `>` or `>=` for a negative one; `!=` with a step of
    one has become `<` or `>`. It is made in the type of `bound`, which may be wider than the counter's, or
    unsigned. The loop assigns no variable of `bound`, but that may read memory or call a function. Without an
    initialiser, `start` is a use of the counter.
    """

    counter: Variable
    start: Expression
    comparison: str
    bound: Expression
    step: int


def counted(loop: Loop) -> Counted | None:
    """It says nothing of `break` and `return`, for which there is `jumps`."""
    stepped = stepping(loop.step) if loop.step and not loop.tests_last else None
    condition = bare(loop.condition) if loop.condition else None
    if stepped is None or not isinstance(condition, Binary) or condition.operator not in _MIRRORED:
        return None
    counter, step = stepped
    if _is(condition.left, counter):
        comparison, bound = condition.operator, condition.right
    elif _is(condition.right, counter):
        comparison, bound = _MIRRORED[condition.operator], condition.left
    else:
        return None
    if comparison == "!=" and abs(step) == 1:
        comparison = "<" if step > 0 else ">"
    start = _start(loop.init, counter)
    if start is None or not isinstance(bound.type, Integer) or comparison[0] != ("<" if step > 0 else ">"):
        return None
    inside = changed(loop.body) | changed(condition)
    if counter in inside or not {counter, *inside}.isdisjoint(named(bound)):
        return None
    return Counted(counter, start, comparison, bound, step)


def stepping(step: Expression) -> tuple[Variable, int] | None:
    """The integer variable that an expression only adds a constant to, and that constant."""
    if not isinstance(step, Step | Assign) or not isinstance(step.target, Use):
        return None
    variable = step.target.variable
    if isinstance(step, Step):
        operator, amount = step.operator[0], 1
    else:
        operator, value = step.operator.removesuffix("="), bare(step.value)
        if not operator and isinstance(value, Binary) and _is(value.left, variable):
            operator, value = value.operator, value.right
        elif (
            not operator
            and isinstance(value, Binary)
            and value.operator == "+"
            and _is(value.right, variable)
        ):
            operator, value = "+", value.left
        amount = constant(value) or 0
    is_integer = isinstance(variable.type, Integer) and variable.type.bits > 1
    return (
        (variable, amount if operator == "+" else -amount)
        if is_integer and amount and operator in ("+", "-")
        else None
    )


def constant(expression: Expression) -> int | None:
    """The value of an integer expression of constants, `+`, `-` and `*`, if its type holds that."""
    value = None
    match expression:
        case Constant(value=int(number)):
            value = number
        case Cast(operand=operand) | Unary(operator="+", operand=operand):
            value = constant(operand)
        case Unary(operator="-", operand=operand) if (inner := constant(operand)) is not None:
            value = -inner
        case Binary(operator="+" | "-" | "*" as operator, left=left, right=right):
            a, b = constant(left), constant(right)
            if a is not None and b is not None:
                value = a + b if operator == "+" else a - b if operator == "-" else a * b
    if value is None or not isinstance(expression.type, Integer):
        return None
    return value if expression.type.range[0] <= value <= expression.type.range[1] else None


def jumps(loop: Loop) -> list[Statement]:
    """Its own `break` and `continue` statements, and every `return` in it."""

    def own(tree: Tree, in_switch: bool) -> list[Statement]:
        if isinstance(tree, Loop):
            return [each for each in walk(tree) if isinstance(each, Return)]
        if isinstance(tree, Return | Continue) or (isinstance(tree, Break) and not in_switch):
            return [tree]
        return [
            jump for child in children(tree) for jump in own(child, in_switch or isinstance(tree, Switch))
        ]

    return own(loop.body, False)


def _is(expression: Expression, variable: Variable) -> bool:
    expression = bare(expression)
    return isinstance(expression, Use) and expression.variable is variable


def _start(init: tuple[Statement, ...], counter: Variable) -> Expression | None:
    match init:
        case ():
            return use(counter)
        case (Declare(variable=variable, value=value),) if variable is counter:
            return value
        case (Evaluate(expression=Assign(operator="=", target=Use(variable=variable), value=value)),):
            return value if variable is counter else None
    return None
