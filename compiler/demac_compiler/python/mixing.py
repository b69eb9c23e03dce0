"""Operations on numbers whose type depends on the path taken, and choices between values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

from . import arithmetic, conversions
from .code import Code
from .numeric import I64, INT, U64, Span, Type
from .shapes import blank, contents, filled, join
from .source import Refusal
from .values import Mixed, Number, Scalar, Value, as_number, describe, options, scalar, tag_of


def apply(code: Code, operation: Callable[..., Scalar], *operands: Value) -> Number:
    """An operation on scalars, for each combination of types. One that has no meaning is a fault."""
    numbers = [as_number(operand) for operand in operands]
    ints = [option.span for number in numbers for option in options(number) if option.type is INT]
    splits = len(numbers) > 1 and any(span.low < 0 for span in ints) and any(map(_straddles, ints))
    if not splits and not any(isinstance(number, Mixed) for number in numbers):
        return operation(*numbers)
    cases: list[tuple[str, Value]] = []
    refusals = []
    for combination in product(*(_cases(code, number, splits) for number in numbers)):
        test = " && ".join(test for tests, _ in combination for test in tests)
        chosen = [option for _, option in combination]
        try:
            cases.append((f"({test})", operation(*chosen)))
        except Refusal as refusal:
            code.fail_if(test, str(refusal).replace("`", ""))
            refusals.append(refusal)
    if not cases:
        raise refusals[0]
    result = select(cases)
    scalars = [(test, single(value)) for test, value in cases]
    if isinstance(result, Scalar) and any(value.low_bits for _, value in scalars):  # a mask may yet come
        bits = select([(test, scalar(U64, value.low_bits or value.c(U64))) for test, value in scalars])
        return replace(result, low_bits=single(bits).code)
    return as_number(code.settled(result))


def _straddles(span: Span) -> bool:
    return span.low <= I64.span.high < span.high


def _cases(code: Code, number: Number, splits: bool) -> Iterator[tuple[list[str], Scalar]]:
    """Each thing that a number can be, with the tests for it.

    No C type holds a negative int and one from 2**63 up, so where they may meet it `splits` the latter.
    """
    if isinstance(number, Mixed) or not number.low_bits:
        number = as_number(code.settled(number))
    for option in options(number):
        tests = [f"{number.tag} == {tag_of(option)}"] if isinstance(number, Mixed) else []
        if splits and option.type is INT and _straddles(option.span):
            yield [*tests, f"!({option.c(U64)} >> 63)"], replace(option, span=option.span & I64.span)
            yield [*tests, f"{option.c(U64)} >> 63"], replace(option, span=Span(2**63, option.span.high))
        else:
            yield tests, option


def select(cases: list[tuple[str, Value]]) -> Value:
    """The value of the case whose test holds, or else of the last. Only that one is evaluated.

    At most one test may hold.
    """
    shape = common([value for _, value in cases])
    codes = []
    for column in zip(*(contents(shape, value) for _, value in cases), strict=True):
        pairs = zip(cases, column, strict=True)
        choices = "".join(f"{test} ? {each} : " for (test, _), each in pairs if each != column[-1])
        codes.append(f"({choices}{column[-1]})" if choices else column[-1])
    return filled(shape, codes)


def common(values: list[Value]) -> Value:
    """A shape that holds each of the values."""
    shape: Value | None = blank(values[0])
    for value in values[1:]:
        shape = join(shape, value)
    assert shape is not None
    return shape


def single(number: Value) -> Scalar:
    assert isinstance(number, Scalar)
    return number


def binary(code: Code, symbol: str, a: Value, b: Value) -> Number:
    return apply(code, lambda x, y: arithmetic.binary(symbol, x, y), a, b)


def compare(code: Code, symbol: str, a: Value, b: Value) -> Scalar:
    """The comparison as a condition."""
    return single(apply(code, lambda x, y: conversions.truth(arithmetic.compare(symbol, x, y)), a, b))


def cast(code: Code, value: Value, to: Type) -> Scalar:
    return single(apply(code, lambda x: conversions.cast(x, to), value))


def whole(code: Code, value: Value, role: str) -> Scalar:
    """An integer of any type as a Python int, computed now."""

    def convert(number: Scalar) -> Scalar:
        if number.type.is_float or (number.type.kind == "b" and not number.type.weak):
            raise Refusal(f"{role} must be an integer, not `{number.type}`")
        return conversions.signed(conversions.promoted(number, INT))

    if not isinstance(value, Number):
        raise Refusal(f"{role} must be an integer, not {describe(value)}")
    return code.atom(single(apply(code, convert, value)))


def extreme(code: Code, symbol: str, best: Value, other: Value) -> Number:
    """Python's `min` (with `<`) or `max` (with `>`): `other` if it beats `best`."""
    best, other = code.settled(best), code.settled(other)
    test = compare(code, symbol, other, best)
    if test.constant is not None:
        return as_number(other if test.constant else best)
    chosen = as_number(select([(code.atom(test).code, other), ("", best)]))
    if isinstance(chosen, Scalar) and chosen.type.is_integer and chosen.held is not U64:
        a, b, pick = options(as_number(best))[0], options(as_number(other))[0], min if symbol == "<" else max
        span = Span(pick(a.span.low, b.span.low), pick(a.span.high, b.span.high))
        chosen = Scalar(chosen.type, chosen.code, chosen.held, span & chosen.span)
    return as_number(code.settled(chosen))
