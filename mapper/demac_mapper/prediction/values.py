"""C's operators on the numbers that are known before a run. None is any other value."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from ..meta.types import Integer, Real, Type

Value = int | float | str | tuple[str, ...] | None
"""The last two are a word of `argv`, and all of them."""

_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_},
    **{"^": operator.xor, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne, ">>": operator.rshift, "<<": lambda a, b: a << min(b, 64)},
    "/": lambda a, b: (
        a / b if isinstance(a + b, float) else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    ),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}
_LIBRARY: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("atoi", "atol", "atoll", "strtol", "strtoul", "strtoll"), lambda word, *_: int(word)),
    **dict.fromkeys(("atof", "strtod"), lambda word, *_: float(word)),
    **{
        "abs": abs,
        "labs": abs,
        "min": min,
        "max": max,
        "sqrt": math.sqrt,
        "ceil": math.ceil,
        "floor": math.floor,
    },
    **{"__builtin_expect": lambda value, _: value + 0, "log2": math.log2, "pow": math.pow},
}


def _attempt(function: Callable[..., Any] | None, *arguments: Value) -> Value:
    try:
        return function(*arguments) if function else None
    except (ArithmeticError, TypeError, ValueError):
        return None


def binary(symbol: str, left: Value, right: Value) -> Value:
    is_numeric = isinstance(left, int | float) and isinstance(right, int | float)
    return _attempt(_BINARY.get(symbol), left, right) if is_numeric else None


def unary(symbol: str, operand: Value) -> Value:
    return None if operand is None else _attempt(_UNARY.get(symbol), operand)


def library(name: str, arguments: list[Value]) -> Value:
    return _attempt(_LIBRARY.get(name), *arguments)


def converted(value: Value, c_type: Type) -> Value:
    if not isinstance(value, int | float):
        return value
    if isinstance(c_type, Real):
        return float(value)
    if not isinstance(c_type, Integer) or not math.isfinite(value):
        return None
    low = c_type.range[0]
    return int(bool(value)) if c_type.bits == 1 else (int(value) - low) % (1 << c_type.bits) + low
