"""The built-in functions, and those of `math` and NumPy, by the objects that a program finds them as."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import arithmetic, conversions, creation, elementwise, maths, mixing, sequences
from .body import Body
from .numeric import F64, FLOAT, TRUTH, Type, of_class, promote
from .reductions import ARRAY_METHODS, Handler, all_, any_, sort
from .source import Refusal
from .values import (
    FALSE,
    ONE,
    ZERO,
    Array,
    Generator,
    Range,
    Scalar,
    Sequence,
    Static,
    Tuple,
    Value,
    constant,
    scalar,
)

_RELATIVE = constant(1e-9)


def invoke(handler: Handler, name: str, body: Body, arguments: list[Value], named: dict[str, Value]) -> Value:
    _check_arguments(handler, name, body, *arguments, **named)
    return handler(body, *arguments, **named)


def _check_arguments(function: Callable[..., object], name: str, /, *arguments: Any, **named: Any) -> None:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError as error:
        raise Refusal(f"`{name}` is not supported with these arguments: {error}") from None


def _of_numbers(name: str, operation: maths.Operation, original: Any = None) -> Handler:
    """With its `original`, that is called on constants. Without, it also works on arrays."""

    def handler(body: Body, *operands: Value) -> Value:
        _check_arguments(operation, name, *operands)
        if original is None:
            return elementwise.apply(body, operation, *map(body.code.settled, operands))
        numbers = [each for each in operands if isinstance(each, Scalar) and each.constant is not None]
        if len(numbers) == len(operands) and all(n.type.weak and abs(n.constant) < 1024 for n in numbers):
            try:
                if isinstance(folded := original(*(each.constant for each in numbers)), int | float):
                    return constant(folded)
            except (ArithmeticError, ValueError, TypeError) as error:
                raise Refusal(f"this raises {type(error).__name__}: {error}") from None
        return mixing.apply(body.code, operation, *map(body.code.settled, operands))

    return handler


def convert(to: Type, body: Body, x: Value = ZERO, /) -> Value:
    """`int(x)`, `demac.f32(x)` and the like."""
    if to is TRUTH:
        return sequences.truth(body, x)
    if to is FLOAT and isinstance(x, Static) and isinstance(x.subject, str):
        try:
            return constant(float(x.subject))
        except ValueError as error:
            raise Refusal(str(error)) from None
    if isinstance(x, Array) and not to.weak:
        return x if x.element is to else elementwise.copy(body, x, to)
    return mixing.apply(body.code, lambda number: conversions.cast(number, to), x)


def _extreme(symbol: str, body: Body, first: Value, /, *others: Value, default: Value | None = None) -> Value:
    source = Tuple((first, *others)) if others else first

    def search() -> Value:
        return sequences.fold(body, source, None, partial(mixing.extreme, body.code, symbol))

    if default is None:
        return search()
    source = sequences.as_list(body, source) if isinstance(source, Generator) else source
    return body.choose(mixing.compare(body.code, ">", _len(body, source), ZERO), search, lambda: default)


def _total(symbol: str, body: Body, iterable: Value, start: Value) -> Value:
    return sequences.fold(body, iterable, start, partial(mixing.binary, body.code, symbol))


def _len(body: Body, value: Value, /) -> Value:
    if isinstance(value, Sequence):
        raise Refusal("an iterator has no `len`")
    return sequences.sequence(body, value).length()


def _divmod(body: Body, a: Value, b: Value, /) -> Value:
    a, b = body.code.settled(a), body.code.settled(b)
    return Tuple(tuple(mixing.binary(body.code, symbol, a, b) for symbol in ("//", "%")))


def _enumerate(body: Body, iterable: Value, start: Value = ZERO) -> Value:
    items, first = sequences.sequence(body, iterable), mixing.whole(body.code, start, "`start`")

    def item(at: Scalar) -> Value:
        return Tuple((body.code.settled(arithmetic.binary("+", at, first)), items.item(at)))

    return Sequence(items.length, item, items.holds, items.may_grow)


def _zip(body: Body, first: Value, /, *others: Value, strict: Value = FALSE) -> Value:
    each = [sequences.sequence(body, value) for value in (first, *others)]
    for other in each[1:] if strict != FALSE else ():
        differs = mixing.compare(body.code, "!=", other.length(), each[0].length())
        body.code.fail_if(
            f"{sequences.truth(body, strict).code} && {differs.code}", "ValueError: lengths differ"
        )

    def length() -> Scalar:
        shortest = _extreme("<", body, Tuple(tuple(items.length() for items in each)))
        return mixing.whole(body.code, shortest, "a length")

    holds, grows = (
        tuple(held for items in each for held in items.holds),
        any(items.may_grow for items in each),
    )
    return Sequence(length, lambda at: Tuple(tuple(items.item(at) for items in each)), holds, grows)


def _reversed(body: Body, value: Value, /) -> Value:
    if isinstance(value, Range) and value.step.constant == 1:
        ends = (body.code.atom(arithmetic.binary("-", end, ONE)) for end in (value.stop, value.start))
        return Range(next(ends), next(ends), constant(-1))
    return sequences.sliced(body, value, sequences.BACKWARD)


def _list(body: Body, iterable: Value = Tuple(()), /) -> Value:  # noqa: B008
    return sequences.as_list(body, iterable)


def _tuple(body: Body, iterable: Value = Tuple(()), /) -> Value:  # noqa: B008
    if isinstance(iterable, Tuple):
        return Tuple(iterable.items)
    raise Refusal("a tuple's length must be known while compiling; use `list(...)`")


def _isclose(
    body: Body,
    a: Value,
    b: Value,
    *,
    rel_tol: Value = _RELATIVE,
    abs_tol: Value = ZERO,
) -> Value:
    codes = (mixing.cast(body.code, each, FLOAT).c(F64) for each in (a, b, rel_tol, abs_tol))
    return scalar(TRUTH, f"codir_py_is_close({', '.join(codes)})")


def _where(body: Body, condition: Value, x: Value, y: Value, /) -> Value:
    def operation(test: Scalar, a: Scalar, b: Scalar) -> Scalar:
        of = promote(a.type, b.type).strong
        first, second = (conversions.promoted(each, of).c(of) for each in (a, b))
        return scalar(of, f"({conversions.truth(test).code} ? {first} : {second})")

    return elementwise.apply(body, operation, condition, x, y)


def _sorted(copy: Handler, body: Body, items: Value, /) -> Value:
    sort(body, result := copy(body, items))
    return result


def _limits(kind: Callable[[Any], object], body: Body, dtype: Value, /) -> Value:
    try:
        return Static(kind(getattr(creation.element_type(dtype), "dtype", None)))
    except ValueError as error:
        raise Refusal(str(error)) from None


_MAKERS = ("empty", "zeros", "ones", "full", "empty_like", "zeros_like", "ones_like", "full_like", "arange")
_HANDLERS: dict[Any, Handler] = {
    **{getattr(math, n): _of_numbers(n, each, getattr(math, n)) for n, each in maths.MATH.items()},
    **{getattr(np, name): _of_numbers(name, operation) for name, operation in maths.NUMPY.items()},
    **{getattr(np, name): handler for name, handler in ARRAY_METHODS.items()},
    **{getattr(np, name): getattr(creation, name) for name in (*_MAKERS, "array")},
    **{np.matmul: elementwise.product, np.where: _where, np.sort: partial(_sorted, creation.array)},
    **{min: partial(_extreme, "<"), max: partial(_extreme, ">"), any: any_, all: all_, len: _len},
    **{range: creation.as_range, enumerate: _enumerate, zip: _zip, reversed: _reversed, divmod: _divmod},
    **{list: _list, tuple: _tuple, sorted: partial(_sorted, _list), math.isclose: _isclose},
    **{kind: partial(_limits, kind) for kind in (np.iinfo, np.finfo)},
    sum: lambda body, iterable, /, start=ZERO: _total("+", body, iterable, start),
    math.prod: lambda body, iterable, /, *, start=ONE: _total("*", body, iterable, start),
    abs: _of_numbers("abs", lambda x: arithmetic.unary("abs", x)),
    round: _of_numbers("round", maths.round_, round),
    pow: _of_numbers("pow", maths.power, pow),
}
_BY_IDENTITY = {id(subject): handler for subject, handler in _HANDLERS.items()}


def handler_of(subject: object) -> Handler | None:
    return partial(convert, to) if (to := of_class(subject)) else _BY_IDENTITY.get(id(subject))
