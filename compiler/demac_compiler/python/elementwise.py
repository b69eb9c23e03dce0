"""Operations on whole arrays, with NumPy's broadcasting. Each makes a new array if NumPy would."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from . import arithmetic, arrays, conversions, mixing
from .body import Body
from .code import Block
from .numeric import TRUTH, Type, promote
from .source import Refusal
from .values import ONE, STRIDES, ZERO, Array, Scalar, Value, integer, options, scalar

Operation = Callable[..., Scalar]


def _stretched(body: Body, value: Value, shape: tuple[Scalar, ...]) -> Value:
    """An operand as a view of that shape."""
    if not isinstance(value, Array):
        return body.code.settled(value)
    missing = len(shape) - len(value.shape)
    if missing < 0:
        raise Refusal("a 2-D array does not fit a 1-D one")
    strides = [ZERO] * missing
    for length, stride, wanted in zip(value.shape, value.strides, shape[missing:], strict=True):
        if length.code != wanted.code:
            differs = f"{length.code} != {wanted.code} && {length.code} != 1"
            body.code.fail_if(differs, "ValueError: the shapes of these arrays do not match")
            stride = body.code.atom(integer(f"({length.code} == 1 ? 0 : {stride.code})", STRIDES), "stride")
        strides.append(stride)
    return replace(value, shape=shape, strides=tuple(strides))


def _common_shape(body: Body, operands: tuple[Value, ...]) -> tuple[Scalar, ...]:
    first, *others = sorted(
        (each.shape for each in operands if isinstance(each, Array)), key=len, reverse=True
    )
    shape = list(first)
    for other in others:
        for axis, length in enumerate(other, len(shape) - len(other)):
            if (own := shape[axis].code) != length.code:
                shape[axis] = body.code.atom(integer(f"({own} == 1 ? {length.code} : {own})"), "length")
    return tuple(shape)


def _result_type(body: Body, operation: Operation, operands: tuple[Value, ...]) -> Type:
    samples = [scalar(each.element, "sample") if isinstance(each, Array) else each for each in operands]
    with body.code.into(Block()):
        types = {option.type.strong for option in options(mixing.apply(body.code, operation, *samples))}
    if len(types) > 1:
        raise Refusal("the type of this array would depend on the path taken; convert the number first")
    return types.pop()


def _compute(body: Body, target: Array, operation: Operation, operands: tuple[Value, ...]) -> None:
    views = [_stretched(body, operand, target.shape) for operand in operands]

    def converted(*items: Scalar) -> Scalar:
        return conversions.cast(operation(*items), target.element)

    def one(places: list[str]) -> None:
        items = [
            arrays.read(body, v, arrays.element(v, places)) if isinstance(v, Array) else v for v in views
        ]
        arrays.store(body, target, arrays.element(target, places), mixing.apply(body.code, converted, *items))

    arrays.visit(body, target.shape, one)


def apply(
    body: Body, operation: Operation, *operands: Value, of: Type | None = None, role: str = ""
) -> Value:
    """An operation on numbers, or on each element if any operand is an array."""
    if not any(isinstance(operand, Array) for operand in operands):
        return mixing.apply(body.code, operation, *operands)
    element = of or _result_type(body, operation, operands)
    result = arrays.create(body, element, _common_shape(body, operands), role)
    _compute(body, result, operation, operands)
    return result


def copy(body: Body, array: Array, of: Type | None = None, role: str = "") -> Value:
    return apply(body, lambda item: item, array, of=of or array.element, role=role)


def _apart(body: Body, source: Value, target: Array) -> Value:
    """The source, or a copy if writing the target could change it."""
    if not isinstance(source, Array) or source == target:
        return source

    def extent(array: Array) -> str:
        (rows, columns), (down, across) = (ONE, *array.shape)[-2:], (ZERO, *array.strides)[-2:]
        sizes = ", ".join(each.code for each in (rows, down, columns, across))
        return f"codir_py_extent_of({array.pointer.code}, {array.element.bits // 8}, {sizes})"

    overlap = scalar(TRUTH, f"codir_py_overlap({extent(source)}, {extent(target)})")
    return body.choose(overlap, lambda: copy(body, source, role="apart"), lambda: source)


def fill(body: Body, target: Array, value: Value) -> None:
    """`target[:] = value`."""
    if not isinstance(value, Array):
        value = mixing.apply(body.code, lambda number: conversions.stored(number, target.element), value)
    arrays.prepare_to_write(body, target)
    _compute(body, target, lambda item: item, (_apart(body, value, target),))


def update(body: Body, symbol: str, target: Array, value: Value) -> None:
    """`target += value`, and the like."""

    def operation(a: Scalar, b: Scalar) -> Scalar:
        return arithmetic.binary(symbol, a, b)

    result = _result_type(body, operation, (target, value))
    if not np.can_cast(result.dtype, target.element.dtype, "same_kind"):
        raise Refusal(f"NumPy does not put the `{result}` that `{symbol}=` gives into `{target.element}`")
    arrays.prepare_to_write(body, target)
    _compute(body, target, operation, (target, _apart(body, value, target)))


def product(body: Body, a: Value, b: Value) -> Value:
    """`a @ b`. The terms are added in order."""
    if not isinstance(a, Array) or not isinstance(b, Array):
        raise Refusal("a matrix product needs two arrays")
    code, of, shape = body.code, promote(a.element, b.element), (*a.shape[:-1], *b.shape[1:])
    code.fail_if(
        f"{a.shape[-1].code} != {b.shape[0].code}", "ValueError: the inner sizes of a product differ"
    )
    total = scalar(of, code.declare("total", of.c))

    def add_up(places: list[str]) -> None:
        def term(inner: list[str]) -> None:
            x = arrays.read(body, a, arrays.element(a, [*places[: len(a.shape) - 1], *inner]))
            y = arrays.read(body, b, arrays.element(b, [*inner, *places[len(a.shape) - 1 :]]))
            code.move(total.code, arithmetic.binary("+", total, arithmetic.binary("*", x, y)).c(of))

        code.move(total.code, "0")
        arrays.visit(body, b.shape[:1], term)

    if not shape:
        add_up([])
        return total
    result = arrays.create(body, of, shape)

    def one(places: list[str]) -> None:
        add_up(places)
        arrays.store(body, result, arrays.element(result, places), total)

    arrays.visit(body, shape, one)
    return result
