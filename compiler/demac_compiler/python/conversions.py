"""The ways in which a number changes its type: meeting an operand, a cast, and a store into an array."""

from __future__ import annotations

import math
from dataclasses import replace

from .numeric import F64, I32, I64, INT, TRUTH, U64, Span, Type, holding
from .source import Refusal
from .values import HERE, Scalar, constant, literal, rounded, scalar


def promoted(value: Scalar, to: Type) -> Scalar:
    """An operand in the type that promotion chose. NumPy refuses a Python int that does not fit."""
    if value.type is INT and to.is_integer and not to.weak:
        return _checked(value, to)
    return _plain(value, to)


def cast(value: Scalar, to: Type) -> Scalar:
    """`to(value)`, for NumPy's types and Python's."""
    if value.type.is_float and to.is_integer:
        if to is INT:
            return whole(value)
        return _truncated(value, to, checks=value.type.weak)
    return promoted(value, to)


def stored(value: Scalar, to: Type) -> Scalar:
    """What `array[i] = value` stores. It is a cast, but NumPy checks whatever goes to a signed type."""
    if to.kind != "i" or value.type.weak:
        return cast(value, to)
    return _truncated(value, to, checks=True) if value.type.is_float else _checked(value, to)


def whole(value: Scalar) -> Scalar:
    """`int(value)` of a float."""
    if value.constant is not None:
        return constant(_finite(value.constant))
    return scalar(INT, f"codir_py_whole({value.c(F64)}, {HERE})")


def signed(value: Scalar) -> Scalar:
    """An integer as a Python int that fits 64 signed bits, or else a fault."""
    if value.span <= I64.span:
        return _plain(value, INT)
    if value.constant is not None:
        raise Refusal(f"{value.constant} does not fit the 64 bits of an `int`; compute with `demac.u64`")
    return scalar(INT, f"codir_py_signed({value.c(U64)}, {HERE})", I64.span & value.span)


def truth(value: Scalar) -> Scalar:
    return _plain(value, TRUTH)


def _plain(value: Scalar, to: Type) -> Scalar:
    """A conversion that cannot fail: it rounds, or it wraps."""
    if value.type is to:
        return value
    if value.constant is not None:
        return constant(_converted(value.constant, to), to)
    if to.is_float:
        return scalar(to, value.c(to))
    if to.kind == "b":
        return scalar(to, value.code if value.held.kind == "b" else f"({value.code} != 0)")
    if to is INT:
        return replace(value, type=INT)
    return scalar(to, value.c(to), value.span if value.span <= to.span else None)


def _converted(number: int | float, to: Type) -> int | float:
    if to.is_float:
        return rounded(number, to)
    if to.kind == "b":
        return bool(number)
    return int(number) if to is INT else (int(number) - to.span.low) % 2**to.bits + to.span.low


def _checked(value: Scalar, to: Type) -> Scalar:
    if value.span <= to.span:
        return _plain(value, to)
    if value.constant is not None:
        raise Refusal(
            f"{value.constant} is out of bounds for `{to}`, and NumPy would raise OverflowError; "
            "convert the other operand to a wider type, or write a number that fits"
        )
    is_wide = holding(value.span) is U64
    limits: Span = to.span & (U64 if is_wide else I64).span
    if is_wide:
        code = f"codir_py_at_most({value.c(U64)}, {literal(limits.high, U64)}, {HERE})"
    else:
        low, high = literal(limits.low, I64), literal(limits.high, I64)
        code = f"codir_py_within({value.c(I64)}, {low}, {high}, {HERE})"
    return scalar(to, f"({to.c}){code}")


def _truncated(value: Scalar, to: Type, *, checks: bool) -> Scalar:
    """What is out of range becomes what NumPy gives on x86-64, where C would leave it undefined."""
    if value.constant is not None and checks:
        return _checked(constant(_finite(value.constant)), to)
    through = I32 if to.span <= I32.span else U64 if to is U64 else I64
    source = value.type.strong
    code = value.c(source)
    if checks:
        code = f"codir_py_truncates_{source}({code}, {float(to.span.low)}, {float(to.span.high + 1)}, {HERE})"
    return _plain(scalar(through, f"codir_py_{source}_to_{through}({code})"), to)


def _finite(number: float) -> int:
    if not math.isfinite(number):
        raise Refusal(f"{number} cannot become an integer")
    return int(number)
