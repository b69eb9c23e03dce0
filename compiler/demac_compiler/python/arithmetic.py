"""Operators on numbers of known type, as CPython and NumPy 2 define them, in C that is never undefined."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .conversions import promoted, signed, truth
from .numeric import (
    BOOL,
    COUNTERS,
    F64,
    FLOAT,
    I8,
    I32,
    I64,
    INT,
    TRUTH,
    U32,
    U64,
    Span,
    Type,
    holding,
    promote,
    result_span,
)
from .source import Refusal
from .values import HERE, ZERO, Scalar, constant, literal, rounded, scalar

_PYTHON: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "**": operator.pow},
    **{
        "<<": operator.lshift,
        ">>": operator.rshift,
        "&": operator.and_,
        "|": operator.or_,
        "^": operator.xor,
    },
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne},
}
_NAMES = {"+": "add", "-": "subtract", "*": "multiply", "//": "floor_divide", "%": "modulo", "**": "power"}
_NAMES |= {"<<": "shift_left", ">>": "shift_right"}
_BITWISE = ("&", "|", "^")
_LARGEST_CONSTANT_BITS = 4096
_SMALL_STEP = 256


def binary(symbol: str, a: Scalar, b: Scalar) -> Scalar:
    common = promote(a.type, b.type)
    if common.is_float and symbol in (*_BITWISE, "<<", ">>"):
        why = "" if a.type.is_float or b.type.is_float else ", which NumPy promotes to `f64`"
        raise Refusal(f"`{symbol}` is not defined for `{a.type}` and `{b.type}`{why}")
    if common.weak and a.constant is not None and b.constant is not None:
        return _folded(symbol, a.constant, b.constant)
    if common.kind == "b":
        if symbol in _BITWISE or (common is BOOL and symbol in ("+", "*")):
            logical = {"+": "|", "*": "&"}.get(symbol, symbol)
            return scalar(common, f"({a.c(BOOL)} {logical} {b.c(BOOL)})")
        if common is BOOL and symbol == "-":
            raise Refusal("NumPy does not subtract booleans; use `^`, or convert one with `int(...)`")
        common = INT if common.weak else I8
    if common is INT:
        return _unbounded(symbol, promoted(a, INT), promoted(b, INT))
    if symbol == "/" and not common.is_float:
        common = F64
    a, b = promoted(a, common), promoted(b, common)
    return _real(symbol, a, b, common) if common.is_float else _wrapping(symbol, a, b, common)


def _folded(symbol: str, a: Any, b: Any) -> Scalar:
    grows = symbol == "<<" or (symbol == "**" and isinstance(a, int) and abs(a) > 1)
    if grows and isinstance(b, int) and b > _LARGEST_CONSTANT_BITS:
        raise Refusal("this constant is too large")
    try:
        result = _PYTHON[symbol](a, b)
    except (ArithmeticError, ValueError) as error:
        raise Refusal(f"this raises {type(error).__name__}: {error}") from None
    if isinstance(result, complex):
        raise Refusal("this is a complex number, and those are not supported")
    if isinstance(result, int) and result.bit_length() > _LARGEST_CONSTANT_BITS:
        raise Refusal("this constant is too large")
    return constant(result)


def _real(symbol: str, a: Scalar, b: Scalar, of: Type) -> Scalar:
    x, y = a.c(of), b.c(of)
    if of is FLOAT and symbol in ("/", "//", "%") and not b.constant:
        y = f"codir_py_real_divisor({y}, {HERE})"
    if symbol in ("+", "-", "*", "/"):
        return scalar(of, f"({x} {symbol} {y})")
    if of is FLOAT and symbol == "**":
        return scalar(of, f"codir_py_power_float({x}, {y}, {HERE})")
    return scalar(of, f"codir_py_{_NAMES[symbol]}_{of.strong}({x}, {y})")


def _wrapping(symbol: str, a: Scalar, b: Scalar, of: Type) -> Scalar:
    """Fixed-width integers. The spans pick the plain C operator wherever it gives the same."""
    span, x, y = result_span(symbol, a.span, b.span), a.c(of), b.c(of)
    word, unsigned = (of, U64) if of.bits == 64 else (I32 if of.kind == "i" else U32, U32)
    if symbol == "<<" and not b.span <= Span(0, of.bits - 1):
        span |= Span(0, 0)
    exact = span <= of.span
    is_power_of_two = b.constant is not None and b.constant > 0 and b.constant.bit_count() == 1

    if symbol in _BITWISE or (symbol in ("+", "-", "*") and exact):
        code = f"({x} {symbol} {y})"
    elif symbol in ("+", "-", "*"):
        code = _as(of, unsigned, f"({_as(unsigned, of, x)} {symbol} {_as(unsigned, of, y)})")
    elif symbol in ("//", "%") and a.span.low >= 0 and b.span.low > 0:
        code = f"({x} {symbol[0]} {y})"
    elif symbol == "//" and is_power_of_two:
        code = f"({x} >> {b.constant.bit_length() - 1})"
    elif symbol == "%" and is_power_of_two:
        code = f"({x} & {literal(b.constant - 1, of)})"
    elif symbol == ">>" and b.span <= Span(0, of.bits - 1):
        code = f"({x} >> {y})"
    elif symbol == "<<" and b.span <= Span(0, of.bits - 1):
        code = _as(of, unsigned, f"({_as(unsigned, of, x)} << {y})")
    elif symbol in ("<<", "**"):
        if symbol == "**" and b.span.low < 0:
            if b.constant is not None:
                raise Refusal("NumPy does not raise integers to negative powers; make the base a float")
            y = f"codir_py_exponent({y}, {HERE})"
        code = _as(of, unsigned, f"codir_py_{_NAMES[symbol]}_{unsigned}({x}, {y})")
    else:
        code = _as(of, word, f"codir_py_{_NAMES[symbol]}_{word}({x}, {y})")
    return scalar(of, code, span if exact else None)


def _as(wanted: Type, held: Type, code: str) -> str:
    return code if wanted is held else f"({wanted.c}){code}"


def _unbounded(symbol: str, a: Scalar, b: Scalar) -> Scalar:
    """Python's own integers. The result is exact, or else the program faults."""
    if symbol == "/":
        return _true_quotient(a, b)
    if symbol == "**" and b.span.high < 0:
        return _real(symbol, promoted(a, FLOAT), promoted(b, FLOAT), FLOAT)
    if masked := _masked(symbol, a, b):
        return masked
    modular = symbol in ("+", "-", "*", *_BITWISE) or (symbol == "<<" and b.span <= Span(0, 63))
    low_bits = f"({_low_bits(a)} {symbol} {_low_bits(b)})" if modular else ""

    if symbol in ("//", "%") and 0 in b.span:
        b = _guarded(b, "divisor", Span(1, b.span.high) if b.span.low == 0 < b.span.high else b.span)
    elif symbol in ("<<", ">>", "**") and b.span.low < 0:
        b = _guarded(b, "exponent" if symbol == "**" else "shift_count", b.span & Span(0, I64.span.high))
    if symbol in ("//", "%", *_BITWISE) and max(a.span.low, b.span.low) > I64.span.high:
        a, b = _natural(a), _natural(b)
    span = result_span(symbol, a.span, b.span)
    if held := holding(a.span | b.span | span):
        result = _wrapping(symbol, promoted(a, held), promoted(b, held), held)
        return replace(result, type=INT, low_bits=low_bits if a.low_bits or b.low_bits else "")
    a, b = signed(a), signed(b)
    if result_span(symbol, a.span, b.span) <= I64.span:
        return replace(
            _wrapping(symbol, promoted(a, I64), promoted(b, I64), I64), type=INT, low_bits=low_bits
        )
    code = f"codir_py_{_NAMES[symbol]}_int({a.c(I64)}, {b.c(I64)}, {HERE})"
    return Scalar(INT, code, I64, I64.span & span, low_bits=low_bits)


def stepped(symbol: str, counter: Scalar, step: Scalar) -> Scalar:
    """`counter += step` or `-=`. A count by small steps is left unchecked, so that its loop can vectorise."""
    is_count = counter.type is INT and step.type in (INT, TRUTH) and symbol in ("+", "-")
    result = binary(symbol, counter, step)
    if is_count and counter.span <= COUNTERS and step.span.magnitude <= _SMALL_STEP:
        return replace(result, span=result.span & COUNTERS)
    return result


def _guarded(value: Scalar, role: str, span: Span) -> Scalar:
    return scalar(INT, f"codir_py_{role}({signed(value).c(I64)}, {HERE})", I64.span & span)


def _natural(value: Scalar) -> Scalar:
    """What meets an int from 2**63 up."""
    if value.span.low >= 0 or value.constant is not None:
        return value
    code, span = f"codir_py_unsigned({value.c(I64)}, {HERE})", Span(0, max(value.span.high, 0))
    return replace(value, code=code, held=U64, span=span, low_bits=_low_bits(value))


def _low_bits(value: Scalar) -> str:
    return value.low_bits or value.c(U64)


def _masked(symbol: str, a: Scalar, b: Scalar) -> Scalar | None:
    """`(x * k + c) & mask` and `% 2**n`, which are exact even if what is masked needs more than 64 bits."""
    if symbol == "&" and a.constant is not None:
        a, b = b, a
    if b.constant is None or b.constant <= 0 or not (a.low_bits or b.constant > I64.span.high):
        return None
    mask = b.constant if symbol == "&" else b.constant - 1
    if (symbol == "&" or (symbol == "%" and b.constant.bit_count() == 1)) and mask in U64.span:
        return scalar(INT, f"({_low_bits(a)} & {literal(mask, U64)})", Span(0, mask), U64)
    return None


def _true_quotient(a: Scalar, b: Scalar) -> Scalar:
    if 0 in b.span:
        b = _guarded(b, "divisor", b.span)
    only_scales = b.constant is not None and b.constant.bit_count() == 1
    if only_scales or (a.fits(F64) and b.fits(F64)):
        return scalar(FLOAT, f"({a.c(F64)} / {b.c(F64)})")
    return scalar(FLOAT, f"codir_py_divide_int({signed(a).c(I64)}, {signed(b).c(I64)})")


def unary(symbol: str, a: Scalar) -> Scalar:
    """`-`, `+`, `~` and `abs`."""
    if a.type is BOOL:
        if symbol in ("-", "+"):
            raise Refusal(f"NumPy has no unary `{symbol}` for booleans; convert it with `int(...)`")
        return a if symbol == "abs" else replace(negation(a), type=BOOL)
    a = promoted(a, INT) if a.type is TRUTH else a
    if symbol == "+" or (symbol == "abs" and not a.type.is_float and a.span.low >= 0):
        return a
    if a.type.is_float:
        if symbol == "~":
            raise Refusal(f"`~` is not defined for `{a.type}`")
        if a.constant is not None:
            return constant(-a.constant if symbol == "-" else abs(a.constant), a.type)
        x = a.c(a.type)
        return scalar(a.type, f"(-{x})" if symbol == "-" else f"fabs{'f' * (a.type.bits == 32)}({x})")
    if symbol == "-":
        return binary("-", ZERO, a)
    if symbol == "~":
        return binary("-", constant(a.type.span.high if a.type.kind == "u" else -1), a)
    return _absolute(a)


def _absolute(a: Scalar) -> Scalar:
    span = Span(0, a.span.magnitude)
    if a.type is not INT:
        word = I64 if a.type.bits == 64 else I32
        code = f"({a.type.c})codir_py_absolute_{word}({a.c(word)})"
        return scalar(a.type, code, span if span <= a.type.span else None)
    if a.constant is not None:
        return constant(abs(a.constant))
    return scalar(INT, f"codir_py_absolute_int({a.c(I64)}, {HERE})", I64.span & span)


def negation(a: Scalar) -> Scalar:
    """`not a`."""
    test = truth(a)
    return scalar(TRUTH, f"!{test.code}") if test.constant is None else constant(not test.constant)


def compare(symbol: str, a: Scalar, b: Scalar) -> Scalar:
    common = promote(a.type, b.type)
    result = TRUTH if common.weak else BOOL
    is_real = a.type.is_float or b.type.is_float
    if is_real and not common.weak:
        a, b = promoted(a, common), promoted(b, common)
    if a.constant is not None and b.constant is not None:
        return constant(_PYTHON[symbol](a.constant, b.constant), result)
    held = common.strong if is_real else holding(a.span | b.span)
    if held and a.fits(held) and b.fits(held):
        return scalar(result, f"({a.c(held)} {symbol} {b.c(held)})")
    return scalar(result, f"({_order(a, b)} {symbol} 0)")


def _order(a: Scalar, b: Scalar) -> str:
    """C with the sign of `a - b`, for numbers that no one C type holds."""
    if a.type.is_float or (not b.type.is_float and b.span <= I64.span and not a.span <= I64.span):
        return f"-{_order(b, a)}"
    if b.type.is_float:
        if a.constant is not None and rounded(a.constant, F64) == a.constant:
            return f"({a.c(F64)} - {b.c(F64)})"
        return f"codir_py_order_real({signed(a).c(I64)}, {b.c(F64)})"
    for sign, each in ((1, a), (-1, b)):
        if not holding(each.span):  # a constant beyond 64 bits
            return f"({sign if each.span.low > 0 else -sign})"
    return f"codir_py_order({a.c(I64)}, {b.c(U64)})"
