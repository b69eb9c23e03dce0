"""isl's functions and sets of the captures, as expressions of plain C."""

from __future__ import annotations

from functools import reduce
from typing import Any

import islpy as isl

from ...meta.types import BOOL, INT, INT64, SIZE, Integer
from ...plain import tree
from ...plain.tree import Binary, Conditional, Constant, Expression
from .model import Unanalysable
from .space import Space
from .terms import Kind, Operation, Poly, Set, Symbol

_OPERATORS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/", "pdiv_q": "/", "pdiv_r": "%", "zdiv_r": "%"},
    **{"eq": "==", "le": "<=", "lt": "<", "ge": ">=", "gt": ">"},
    **{"and": "&&", "and_then": "&&", "or": "||", "or_else": "||"},
}


def constant(value: int) -> Expression:
    if abs(value) > INT64.range[1]:
        raise Unanalysable("it depends on how a number wraps around")
    return Constant(INT if abs(value) < 1 << 24 else INT64, value)


def wide(value: Expression) -> Expression:
    return value if value.type == INT64 else tree.Cast(INT64, value)


def binary(operator: str, a: Expression, b: Expression) -> Expression:
    """`int` will do for sums of subscripts, but a product need not be one."""
    x, y = (each.value if isinstance(each, Constant) else None for each in (a, b))
    if operator in ("+", "-", "*") and x is not None and y is not None:
        return constant(int(x + y if operator == "+" else x - y if operator == "-" else x * y))
    if (operator in ("+", "-") and y == 0) or (operator == "*" and (y == 1 or x == 0)):
        return a
    if (operator == "+" and x == 0) or (operator == "*" and (x == 1 or y == 0)):
        return b
    if operator == "-" and x == 0:
        return tree.Unary(b.type, "-", b)
    if operator in ("&&", "||"):
        return Binary(BOOL, operator, a, b)
    if operator == "*" and INT64 not in (a.type, b.type):
        a, b = (wide(a), b) if x is None else (a, wide(b))
    a, b = _balanced(a, b)
    return Binary(a.type if operator in "+-*/%" else BOOL, operator, a, b)


def choice(test: Expression, a: Expression, b: Expression) -> Expression:
    a, b = _balanced(a, b)
    return a if tree.same(a, b) else Conditional(a.type, test, a, b)


def extreme(operator: str, a: Expression, b: Expression) -> Expression:
    return choice(binary(operator, a, b), a, b)


def floor(value: Expression, divisor: Expression) -> Expression:
    lowered = binary("+", binary("-", value, divisor), constant(1))
    return binary("/", choice(binary("<", value, constant(0)), lowered, value), divisor)


def _balanced(a: Expression, b: Expression) -> tuple[Expression, Expression]:
    c_type = INT64 if INT64 in (a.type, b.type) else INT
    a, b = (each if each.type == c_type else tree.Cast(c_type, each, implicit=True) for each in (a, b))
    return a, b


class Speller:
    """What it spells can always be evaluated, and is right wherever `given` holds."""

    def __init__(self, space: Space, given: Set) -> None:
        self._space, self._given = space, given

    def condition(self, where: Set) -> Expression:
        space, given = self._space, self._given
        space.step()
        for symbol in space.inside(where):
            if symbol.limits and not symbol.limits[0]:
                given &= space.nonnegative(Poly.of(symbol))
        where = where.gist(given).coalesce().compute_divs().params()
        return self._expression(self._build(where).expr_from_set(where))

    def function(self, value: Any) -> Expression:
        self._space.step()
        value = value.gist(self._given).coalesce().project_domain_on_params()
        return self._expression(self._build(value).expr_from_pw_aff(value))

    def poly(self, value: Poly) -> Expression:
        total = constant(0)
        for monomial, factor in sorted(
            value.terms, key=lambda term: (not term[0], term[1] < 0, -len(term[0]))
        ):
            term = reduce(lambda a, b: binary("*", a, b), map(self._symbol, monomial), constant(abs(factor)))
            total = binary("+" if factor > 0 else "-", total, term)
        return total

    def _build(self, made: Any) -> Any:
        return isl.AstBuild.from_context(
            self._given.params().simple_hull().to_set().remove_divs()
            & isl.Set.universe(made.get_space().params())
        )

    def _symbol(self, symbol: Symbol) -> Expression:
        if symbol.kind is Kind.DERIVED:
            return self.function(symbol.definition)
        if symbol.kind is not Kind.PARAMETER or symbol.meaning is None:
            raise Unanalysable("it depends on data")
        if isinstance(symbol.meaning, Poly):
            return self.poly(symbol.meaning)
        if isinstance(symbol.meaning, Operation):
            return self._operation(symbol.meaning)
        value = tree.use(symbol.meaning)
        assert isinstance(value.type, Integer)
        if value.type.bits < 32:
            return tree.Cast(INT, value, implicit=True)
        return value if value.type == INT else wide(value)

    def _operation(self, made: Operation) -> Expression:
        """The program itself may never get to it, so it must not trap."""
        a, b = wide(self.poly(made.left)), self.poly(made.right)
        if made.operator in ("/", "%"):
            return choice(binary("!=", b, constant(0)), binary(made.operator, a, b), constant(0))
        if made.operator in ("<<", ">>"):
            b = Binary(b.type, "&", b, tree.Cast(b.type, constant(63), implicit=True))
        if made.operator == "<<":
            return wide(tree.Cast(made.type, Binary(SIZE, "<<", tree.Cast(SIZE, a), b)))
        return Binary(INT64, made.operator, *_balanced(a, b))

    def _expression(self, made: Any) -> Expression:
        if made.get_type() == isl.ast_expr_type.int:
            return constant(int(made.get_val().to_str()))
        if made.get_type() == isl.ast_expr_type.id:
            return self._symbol(self._space.symbols[made.get_id().get_name()])
        name = made.get_op_type().name.rstrip("_")
        parts = [self._expression(made.get_op_arg(number)) for number in range(made.get_op_n_arg())]
        if name in ("min", "max"):
            return reduce(lambda a, b: extreme("<" if name == "min" else ">", a, b), parts)
        if name == "minus":
            return tree.Unary(parts[0].type, "-", parts[0])
        if name in ("cond", "select"):
            return choice(*parts)
        return floor(*parts) if name == "fdiv_q" else binary(_OPERATORS[name], *parts)
