"""Recognising the statements that reductions are made of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...meta.types import BOOL, Integer, Real, Type, is_number
from ...plain import library, tree
from ...plain.effects import owner
from ...plain.tree import Assign, Binary, Call, Cast, Conditional, Expression, Function, Tree, Use, same
from .model import Update

Marks = dict[Tree, Update]
"""The places in a statement that denote the running value, or a companion."""

_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def in_expression(made: Expression) -> Marks:
    """For an expression whose value is not used."""
    if not isinstance(made, tree.Step | Assign) or not is_number(made.target.type):
        return {}
    target = made.target
    if isinstance(made, tree.Step):
        return _marks("+", target, target.type)
    if made.operator != "=":
        return _marks(made.operator[:-1].replace("-", "+"), target, made.value.type)
    if not only_reads(target):
        return {}
    value = _uncast(made.value, target.type)
    if isinstance(value, Call) and isinstance(value.callee, str):
        name = value.callee.removesuffix("f")
        own = [each for each in map(_widened, value.arguments) if same(each, target)]
        is_extreme = name in ("fmin", "fmax") and own and isinstance(target.type, Real)
        return dict.fromkeys((target, own[0]), Update(name, target.type)) if is_extreme else {}
    if isinstance(value, Binary):
        operator = value.operator.replace("-", "+")
        running = _operand(value, operator, target)
        is_lazy = len(operator) == 2
        if running is None or (is_lazy and not only_reads(value)):
            return {}
        return _marks(operator, target, value.type, running)
    return _selection(target, _inlined(value))


def in_branch(branch: tree.If) -> Marks:
    """For `if (x < least) { least = x; where = i; }`."""
    moves = [each.expression for each in branch.body.statements if isinstance(each, tree.Evaluate)]
    plain = [m for m in moves if isinstance(m, Assign) and m.operator == "=" and only_reads(m.value)]
    if branch.otherwise or len(plain) != len(branch.body.statements) or not only_reads(branch.condition):
        return {}
    for move in plain:
        others = [each.target for each in plain if each is not move]
        companions = frozenset(each.variable for each in others if isinstance(each, Use))
        if len(companions) != len(others) or (others and not isinstance(move.target, Use)):
            continue
        for test in _conjuncts(branch.condition):
            if marks := _extreme(move.target, move.value, test, False, companions):
                follower = replace(marks[move.target], leader=owner(move.target))
                return marks | dict.fromkeys(others, follower)
    return {}


def only_reads(made: Expression) -> bool:
    """Whether evaluating it changes nothing but the locals of the functions that it calls."""
    own = set(tree.walk(made))
    for each in tree.reach(made):
        if isinstance(each, Call) and isinstance(each.callee, str) and each.callee in library.EFFECTS:
            return False
        if isinstance(each, Assign | tree.Step):
            variable = owner(each.target)
            if each in own or variable is None or variable.capture is not None:
                return False
    return True


def _marks(operator: str, target: Expression, operand: Type, *others: Expression) -> Marks:
    c_type = target.type
    if isinstance(c_type, Real):
        allowed = "+ *"
    elif not isinstance(operand, Integer):
        allowed = ""
    else:
        allowed = "& | && ||" if c_type == BOOL else "+ * & | ^ && ||"
    update = Update(operator, c_type, exact=isinstance(c_type, Integer))
    return dict.fromkeys((target, *others), update) if operator in allowed.split() else {}


def _operand(value: Expression, operator: str, target: Expression) -> Expression | None:
    """The target, as one of the operands in a chain of an operator."""
    is_lazy = len(operator) == 2
    value = _widened(_uncast(value, target.type))
    if is_lazy and isinstance(value, Cast) and value.type == BOOL:
        value = value.operand
    if same(value, target):
        return value
    if not isinstance(value, Binary) or value.operator.replace("-", "+") != operator:
        return None
    sides = (value.left,) if value.operator == "-" else (value.left, value.right)
    return next(filter(None, (_operand(side, operator, target) for side in sides)), None)


def _uncast(value: Expression, c_type: Type) -> Expression:
    """Without the conversions that lose nothing which a value of the type keeps."""
    while isinstance(value, Cast) and type(value.type) is type(value.operand.type) is type(c_type):
        bits, inner, needed = (getattr(each, "bits", 0) for each in (value.type, value.operand.type, c_type))
        if bits < needed or (inner < needed and inner > 1):
            break
        value = value.operand
    return value


def _holds(wide: Type, narrow: Type) -> bool:
    if isinstance(wide, Integer) and isinstance(narrow, Integer):
        return wide.range[0] <= narrow.range[0] and narrow.range[1] <= wide.range[1]
    return isinstance(wide, Real) and isinstance(narrow, Real) and narrow.bits <= wide.bits


def _widened(value: Expression) -> Expression:
    while isinstance(value, Cast) and _holds(value.type, value.operand.type):
        value = value.operand
    return value


def _conjuncts(test: Expression) -> Iterator[Expression]:
    test = _widened(test)
    if isinstance(test, Binary) and test.operator == "&&":
        yield from _conjuncts(test.left)
        yield from _conjuncts(test.right)
    else:
        yield test


def _inlined(value: Expression) -> Expression:
    """A call of a function that chooses between its two parameters, as that choice between the arguments."""
    if not (isinstance(value, Call) and isinstance(value.callee, Function) and len(value.arguments) == 2):
        return value
    match value.callee.body.statements:
        case (tree.Return(value=Conditional(condition=test, left=left, right=right)),):
            pass
        case (
            tree.If(
                condition=test, body=tree.Block(statements=(tree.Return(value=Expression() as left),))
            ) as first,
            tree.Return(value=Expression() as right),
        ) if first.otherwise is None:
            pass
        case _:
            return value
    given = dict(zip(value.callee.parameters, value.arguments, strict=True))
    test = _widened(test)
    if not isinstance(test, Binary):
        return value
    parts = (test.left, test.right, left, right)
    chosen = [given[each.variable] for each in parts if isinstance(each, Use) and each.variable in given]
    if len(chosen) < 4:
        return value
    return Conditional(value.type, replace(test, left=chosen[0], right=chosen[1]), chosen[2], chosen[3])


def _selection(target: Expression, value: Expression) -> Marks:
    if not isinstance(value, Conditional) or not only_reads(value):
        return {}
    for kept, taken, is_negated in ((value.right, value.left, False), (value.left, value.right, True)):
        kept = _widened(kept)
        if same(kept, target) and (marks := _extreme(target, taken, value.condition, is_negated)):
            return marks | {kept: marks[target]}
    return {}


def _extreme(
    target: Expression,
    value: Expression,
    test: Expression,
    is_negated: bool,
    companions: frozenset[tree.Variable] = frozenset(),
) -> Marks:
    test, value = _widened(test), _widened(value)
    if not isinstance(test, Binary) or test.operator not in _FLIPPED or not only_reads(target):
        return {}
    operator = _NEGATED[test.operator] if is_negated else test.operator
    candidate, running = _widened(test.left), _widened(test.right)
    if same(candidate, target):
        candidate, running, operator = running, candidate, _FLIPPED[operator]
    if not (same(running, target) and same(candidate, value) and _holds(target.type, value.type)):
        return {}
    is_strict = len(operator) == 1
    if companions and not is_strict:
        return {}
    # Otherwise it matters which of two zeros is kept, and what a NaN does.
    exact = isinstance(target.type, Integer) or (is_strict and not is_negated)
    return dict.fromkeys((target, running), Update(operator[0], target.type, exact, companions))
