"""What goes through a whole array to find one thing, and sorting."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from . import arithmetic, arrays, conversions, creation, elementwise, maths, mixing, sequences
from .body import Body
from .numeric import BOOL, I64, U64
from .source import Refusal
from .values import NONE, ONE, ZERO, Array, List, Scalar, Static, Tuple, Value, as_number, scalar

Handler = Callable[..., Value]


def any_(body: Body, iterable: Value, /) -> Value:
    return sequences.search(body, iterable, partial(sequences.truth, body))


def all_(body: Body, iterable: Value, /) -> Value:
    fails = sequences.search(body, iterable, lambda item: arithmetic.negation(sequences.truth(body, item)))
    return arithmetic.negation(fails)


def _reduce(body: Body, array: Array, first: Value | None, step: Callable[[Value, Value], Value]) -> Value:
    """Goes through every element, in order."""
    return sequences.fold(body, sequences.flat(body, array), first, step)


def _as_array(body: Body, value: Value) -> Array:
    return value if isinstance(value, Array) else creation.array_of(body, value, None, "operand")


def _array_total(symbol: str, body: Body, a: Value, *, dtype: Value = NONE) -> Value:
    array = _as_array(body, a)
    natural = array.element if array.element.is_float else U64 if array.element.kind == "u" else I64
    of = creation.element_type(dtype) or natural

    if (
        symbol == "+"
        and of is array.element
        and of.is_float
        and (len(array.shape) == 1 or array.is_contiguous)
    ):
        body.fetch(array)
        body.reads += array.pointer.writable
        count, stride = arrays.size(body, array.shape).code, array.strides[-1].code
        return body.code.atom(scalar(of, f"codir_py_sum_{of}({array.pointer.code}, {count}, {stride})"))

    def step(total: Value, item: Value) -> Value:
        return mixing.binary(body.code, symbol, total, mixing.cast(body.code, item, of))

    return _reduce(body, array, conversions.cast(ZERO if symbol == "+" else ONE, of), step)


def _mean(body: Body, a: Value) -> Value:
    array = _as_array(body, a)
    total = _array_total("+", body, array, dtype=NONE if array.element.is_float else Static(np.float64))
    return mixing.binary(body.code, "/", total, sequences.flat(body, array).length())


def _array_extreme(name: str, body: Body, a: Value) -> Value:
    return _reduce(body, _as_array(body, a), None, partial(mixing.apply, body.code, maths.NUMPY[name]))


def _position_of(symbol: str, body: Body, a: Value) -> Value:
    """`argmin` and `argmax`, for which the first NaN wins."""

    def step(best: Value, item: Value) -> Value:
        assert isinstance(best, Tuple) and isinstance(item, Tuple)
        old, new = (as_number(each.items[1]) for each in (best, item))
        is_number, loses = (
            mixing.compare(body.code, "==", old, old),
            mixing.compare(body.code, symbol, old, new),
        )
        return mixing.select([(f"({is_number.code} && !{loses.code})", item), ("", best)])

    items = sequences.flat(body, _as_array(body, a))
    found = sequences.fold(body, replace(items, item=lambda at: Tuple((at, items.item(at)))), None, step)
    assert isinstance(found, Tuple)
    return mixing.cast(body.code, found.items[0], I64)


def _array_test(test: Handler, body: Body, a: Value) -> Value:
    return mixing.cast(body.code, test(body, sequences.flat(body, _as_array(body, a))), BOOL)


def sort(body: Body, a: Value, /) -> Value:
    """`a.sort()`."""
    if isinstance(a, List):
        item = a.holder.root.item
        if item is None:
            return NONE
        if not isinstance(item, Scalar):
            raise Refusal("only a list of numbers of one type can be sorted")
        of, arguments = item.held, f"{a.pointer.code}->items, {a.pointer.code}->length, 1"
    else:
        array = creation.as_array(a)
        if len(array.shape) != 1 or not array.pointer.writable:
            raise Refusal("only a 1-D array that can be written can be sorted in place")
        body.write(array)
        body.fetch(array)
        of, arguments = array.element, f"{array.pointer.code}, {array.shape[0].code}, {array.strides[0].code}"
    body.code.emit(f"codir_py_sort_{'u8' if of.kind == 'b' else of}((void *){arguments});")
    return NONE


ARRAY_METHODS: dict[str, Handler] = {
    **{"sum": partial(_array_total, "+"), "prod": partial(_array_total, "*"), "mean": _mean},
    **{"min": partial(_array_extreme, "minimum"), "max": partial(_array_extreme, "maximum")},
    **{"argmin": partial(_position_of, "<="), "argmax": partial(_position_of, ">=")},
    **{"any": partial(_array_test, any_), "all": partial(_array_test, all_), "dot": elementwise.product},
    "copy": lambda body, a: creation.array_of(body, a, None),
}
"""Those that are functions of NumPy as well."""
