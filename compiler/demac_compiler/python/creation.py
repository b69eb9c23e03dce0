"""NumPy's functions that make arrays."""

from __future__ import annotations

from functools import reduce

import numpy as np

from . import arrays, conversions, elementwise, lists, mixing, sequences
from .body import Body
from .code import Block
from .numeric import F64, Type, of_class, promote
from .source import Refusal
from .values import (
    NONE,
    ONE,
    ZERO,
    Array,
    List,
    Number,
    Range,
    Scalar,
    Static,
    Tuple,
    Value,
    as_number,
    constant,
    describe,
    integer,
    options,
)


def element_type(dtype: Value) -> Type | None:
    """What a `dtype` argument names, if it was given."""
    if dtype == NONE:
        return None
    subject = dtype.subject if isinstance(dtype, Static) else None
    try:
        found = of_class(np.dtype(subject) if isinstance(subject, str) else subject)
    except TypeError:
        found = None
    if not found:
        raise Refusal(f"`dtype` must be a type such as `demac.f32`, not {describe(dtype)}")
    return found.strong


def natural_type(*values: Value) -> Type:
    """The element type that NumPy would choose for these numbers."""
    types = [option.type.strong for value in values for option in options(as_number(value))]
    return reduce(promote, types) if types else F64


def as_array(value: Value) -> Array:
    if not isinstance(value, Array):
        raise Refusal(f"an array is needed here, not {describe(value)}")
    return value


def empty(body: Body, shape: Value, dtype: Value = NONE) -> Array:
    sizes = shape.items if isinstance(shape, Tuple) else (shape,)
    return arrays.create(body, element_type(dtype) or F64, tuple(arrays.as_length(body, n) for n in sizes))


def full(body: Body, shape: Value, fill_value: Value, dtype: Value = NONE) -> Array:
    of = element_type(dtype) or natural_type(fill_value)
    array = empty(body, shape, Static(of.dtype))
    elementwise.fill(body, array, mixing.cast(body.code, fill_value, of))
    return array


def zeros(body: Body, shape: Value, dtype: Value = NONE) -> Array:
    return full(body, shape, constant(0.0), dtype)


def ones(body: Body, shape: Value, dtype: Value = NONE) -> Array:
    return full(body, shape, constant(1.0), dtype)


def _like(model: Value, dtype: Value) -> tuple[Value, Value]:
    array = as_array(model)
    return Tuple(array.shape), Static(array.element.dtype) if dtype == NONE else dtype


def empty_like(body: Body, prototype: Value, dtype: Value = NONE) -> Array:
    return empty(body, *_like(prototype, dtype))


def zeros_like(body: Body, a: Value, dtype: Value = NONE) -> Array:
    return zeros(body, *_like(a, dtype))


def ones_like(body: Body, a: Value, dtype: Value = NONE) -> Array:
    return ones(body, *_like(a, dtype))


def full_like(body: Body, a: Value, fill_value: Value, dtype: Value = NONE) -> Array:
    shape, dtype = _like(a, dtype)
    return full(body, shape, fill_value, dtype)


def as_range(body: Body, *ends: Value) -> Range:
    if not 0 < len(ends) <= 3:
        raise Refusal("a range has one, two or three arguments")
    numbers = [mixing.whole(body.code, end, "an argument of a range") for end in ends]
    start, stop, step = (*[ZERO] * (len(numbers) == 1), *numbers, ONE)[:3]
    if step.constant == 0:
        raise Refusal("a range's step cannot be zero")
    return Range(start, stop, step)


def arange(body: Body, *ends: Value, dtype: Value = NONE) -> Array:
    return array_of(body, as_range(body, *ends), element_type(dtype))


def array(body: Body, object: Value, dtype: Value = NONE) -> Array:
    return array_of(body, object, element_type(dtype))


def array_of(body: Body, source: Value, of: Type | None, role: str = "") -> Array:
    """A new array with a collection's numbers, or with its rows."""
    if isinstance(source, Array):
        return as_array(elementwise.copy(body, source, of, role))
    items = sequences.sequence(body, source)
    shape: tuple[Scalar, ...] = (arrays.as_length(body, items.length()),)
    if isinstance(source, List) and source.holder.root.item is None:
        return arrays.create(body, of or F64, shape, role)
    samples = _samples(body, source)
    if samples and not isinstance(samples[0], Number):
        body.code.fail_if(f"{shape[0].code} == 0", "ValueError: there is no row to give this array its shape")
        shape += (arrays.as_length(body, sequences.sequence(body, items.item(ZERO)).length()),)
        samples = [each for row in samples for each in _samples(body, row)]
    result = arrays.create(body, of or natural_type(*samples), shape, role)
    copy_into(body, result, source)
    return result


def _samples(body: Body, source: Value) -> list[Value]:
    """Values with the types of a collection's items. Their C is never written."""
    if isinstance(source, Tuple):
        return list(source.items)
    if isinstance(source, List) and source.holder.root.item is None:
        return []
    with body.code.into(Block()):
        return [sequences.sequence(body, source).item(integer("0"))]


def copy_into(
    body: Body, target: Array, source: Value, misfit: str = "this has the wrong number of items"
) -> None:
    """Fills an array from a collection that has its shape, or else faults."""
    items, length = sequences.sequence(body, source), target.shape[0]
    if (given := items.length()).code != length.code:
        body.code.fail_if(f"{given.code} != {length.code}", f"ValueError: {misfit}")

    def one(at: Scalar) -> None:
        item = items.item(at)
        if len(target.shape) == 2:
            copy_into(body, as_array(arrays.get(body, target, [at])), item, misfit)
        else:
            number = mixing.apply(body.code, lambda each: conversions.stored(each, target.element), item)
            arrays.store(body, target, arrays.element(target, [at.code]), number)

    if isinstance(source, Tuple) and len(source.items) <= 4 * len(target.shape) ** 2:
        for index in range(len(source.items)):
            one(constant(index))
    elif _samples(body, source):
        arrays.visit(body, (length,), lambda places: one(integer(places[0])))


def repeated(body: Body, source: Value, times: Value) -> List:
    """`[x] * n`."""
    count = mixing.whole(body.code, times, "a list's multiplier")
    size = mixing.binary(body.code, "*", count, sequences.sequence(body, source).length())
    result = lists.create(
        body, arrays.as_length(body, mixing.extreme(body.code, ">", size, ZERO)), "repeated"
    )
    consumer = sequences.Consumer(lambda _: sequences.extend(body, result, source))
    sequences.each(body, Range(ZERO, count, ONE), consumer)
    return result
