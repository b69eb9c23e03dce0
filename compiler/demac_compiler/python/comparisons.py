"""Comparisons of any two values, with `in` and `is`."""

from __future__ import annotations

import ast
from functools import partial

from . import arithmetic, elementwise, sequences
from .body import Body
from .source import Refusal
from .values import NONE, Array, Scalar, Static, Tuple, Value, constant

_SYMBOLS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


def compare(body: Body, operator: ast.cmpop, a: Value, b: Value) -> Value:
    if isinstance(operator, ast.NotIn | ast.IsNot):
        opposite = ast.In() if isinstance(operator, ast.NotIn) else ast.Is()
        return arithmetic.negation(sequences.truth(body, compare(body, opposite, a, b)))
    if isinstance(operator, ast.In):
        a, items = body.code.settled(a), sequences.flat(body, b) if isinstance(b, Array) else b
        return sequences.search(
            body, items, lambda item: sequences.truth(body, compare(body, ast.Eq(), a, item))
        )
    if isinstance(operator, ast.Is):
        if not isinstance(a, Static) and not isinstance(b, Static):
            raise Refusal("`is` is supported only for `None`, functions and types; numbers take `==`")
        return constant(a == b)
    symbol = _SYMBOLS[type(operator)]
    if symbol in ("==", "!=") and not any(isinstance(each, Array) for each in (a, b)):
        if isinstance(a, Static) and isinstance(b, Static):
            return constant(bool(a.subject == b.subject) == (symbol == "=="))
        if NONE in (a, b):
            return constant(symbol == "!=")
        if isinstance(a, Tuple) and isinstance(b, Tuple):
            equal = _equal_tuples(body, a, b)
            return equal if symbol == "==" else arithmetic.negation(equal)
    return elementwise.apply(body, partial(arithmetic.compare, symbol), a, b)


def _equal_tuples(body: Body, a: Tuple, b: Tuple) -> Scalar:
    equal = constant(len(a.items) == len(b.items) and a.is_list == b.is_list)
    for x, y in zip(a.items, b.items, strict=False):
        equal = arithmetic.binary("&", equal, sequences.truth(body, compare(body, ast.Eq(), x, y)))
    return equal
