"""Attributes, methods and subscripts."""

from __future__ import annotations

from dataclasses import replace

from demac_runtime.errors import suggest

from . import arrays, conversions, creation, elementwise, lists, maths, mixing, sequences
from .arrays import Index, Slice
from .body import Body
from .numeric import FLOAT, I32, I64, INT, TRUTH
from .reductions import ARRAY_METHODS, Handler, sort
from .source import Definition, Refusal
from .values import (
    NONE,
    ONE,
    Array,
    List,
    Mixed,
    Number,
    Range,
    Scalar,
    Slot,
    Static,
    Tuple,
    Value,
    constant,
    describe,
    integer,
    options,
)

_MISSING, _LAST = object(), constant(-1)


def attribute(body: Body, value: Value, name: str) -> Value:
    match value, name:
        case Static(subject=subject), _ if not isinstance(subject, Definition):
            try:
                found = body.unit.seen.read((id(subject), name), lambda: getattr(subject, name, _MISSING))
            except Exception as error:
                raise Refusal(f"reading `{name}` raised {type(error).__name__}: {error}") from None
            if found is _MISSING:
                raise Refusal(f"{describe(value)} has no attribute `{name}`.{suggest(name, dir(subject))}")
            return body.imported(found)
        case Array() as array, "shape":
            return Tuple(array.shape)
        case Array() as array, "size":
            return arrays.size(body, array.shape)
        case Array() as array, "ndim":
            return constant(len(array.shape))
        case Array() as array, "T":
            return arrays.transposed(array)
        case ((Array(element=of) | Scalar(type=of)), "dtype") if not of.weak:
            return Static(of.dtype)
    raise Refusal(f"`.{name}` of {describe(value)} is not supported")


def _reshape(body: Body, array: Array, *shape: Value) -> Value:
    if not array.is_contiguous:
        raise Refusal("only a contiguous array can be reshaped; `.copy()` it first")
    given = list(shape[0].items if len(shape) == 1 and isinstance(shape[0], Tuple) else shape)
    if not 0 < len(given) <= 2:
        raise Refusal(f"an array has one or two dimensions, not {len(given)}")
    count = arrays.size(body, array.shape)
    if _LAST in given:
        axis = given.index(_LAST)
        given[axis] = mixing.binary(body.code, "//", count, given[1 - axis]) if given[1:] else count
    sizes = tuple(arrays.as_length(body, each) for each in given)
    body.code.fail_if(
        f"{arrays.size(body, sizes).code} != {count.code}", "ValueError: the new shape does not fit"
    )
    return replace(array, shape=sizes, strides=(*sizes[1:], ONE))


def _fill(body: Body, array: Array, value: Value, /) -> Value:
    elementwise.fill(body, array, value)
    return NONE


def _append(body: Body, items: List, value: Value, /) -> Value:
    lists.append(body, items, value)
    return NONE


def _pop(body: Body, items: List, index: Value = _LAST, /) -> Value:
    return lists.pop(body, items, index)


def _clear(body: Body, items: List) -> Value:
    body.code.emit(f"{items.pointer.code}->length = 0;")
    return NONE


def _plain(number: Scalar) -> Scalar:
    return conversions.promoted(number, {"b": TRUTH, "f": FLOAT}.get(number.type.kind, INT))


def _signal(body: Body, slot: Slot) -> Value:
    body.code.emit(f"SIGNAL({slot.code});")
    body.gives(slot)
    return NONE


def _expect(body: Body, slot: Slot, count: Value) -> Value:
    if slot.code == "done":
        raise Refusal("`done` can only be signalled, or passed on as a procedure's `done`")
    body.code.emit(f"EXPECT({slot.code}, {mixing.whole(body.code, count, 'a count').c(I32)});")
    return NONE


def _on_numbers(operation: maths.Operation) -> Handler:
    return lambda body, number: mixing.apply(body.code, operation, number)


_NUMBER_METHODS = {"item": _plain, "bit_length": maths.bit_length, "bit_count": maths.bit_count}
_METHODS: dict[type, dict[str, Handler]] = {
    Array: {
        **ARRAY_METHODS,
        "sort": sort,
        "fill": _fill,
        "reshape": _reshape,
        "astype": creation.array,
        "ravel": lambda body, array: _reshape(body, array, _LAST),
    },
    List: {
        "append": _append,
        "extend": sequences.extend,
        "sort": sort,
        "clear": _clear,
        "pop": _pop,
        "copy": lambda body, items: sequences.as_list(body, items),
    },
    Slot: {"signal": _signal, "expect": _expect},
    Scalar: {name: _on_numbers(operation) for name, operation in _NUMBER_METHODS.items()},
}


def method(value: Value, name: str) -> Handler:
    """It takes the value as its first argument."""
    known = _METHODS.get(Scalar if isinstance(value, Mixed) else type(value), {})
    if isinstance(value, Slot) and value.family:
        raise Refusal("this codelet has a slot for each index; choose one with `[...]`")
    if isinstance(value, Tuple) and value.is_list:
        raise Refusal(f"this list is a constant, so `.{name}` is not supported")
    is_bits = isinstance(value, Number) and name.startswith("bit")
    if name not in known or (is_bits and any(each.type.is_float for each in options(value))):  # type: ignore[arg-type]
        raise Refusal(f"the method `{name}` of {describe(value)} is not supported.{suggest(name, known)}")
    return known[name]


def get(body: Body, value: Value, indices: list[Index]) -> Value:
    if isinstance(value, Array):
        return arrays.get(body, value, indices)
    index = _only(value, indices)
    if isinstance(value, Slot) and value.family and not isinstance(index, Slice):
        return Slot(f"{value.code}[{mixing.whole(body.code, index, 'an index').c(I64)}]")
    if not isinstance(value, List | Tuple | Range):
        raise Refusal(f"{describe(value)} cannot be indexed")
    if isinstance(index, Slice):
        return _part(body, value, index)
    items = sequences.sequence(body, value)
    length = arrays.as_length(body, items.length())
    place = arrays.position(body, index, length)
    if isinstance(value, Tuple) and getattr(index, "constant", None) is not None and not place.isdecimal():
        raise Refusal(f"this index is out of range for {describe(value)}")
    return items.item(integer(place))


def _part(body: Body, value: List | Tuple | Range, part: Slice) -> Value:
    if isinstance(value, Tuple) and not value.is_list:
        if not part.constant or part.step.constant == 0:
            raise Refusal("a slice of a tuple must have constant bounds")
        return Tuple(value.items[part.constant])
    return sequences.as_list(body, sequences.sliced(body, value, part))


def put(body: Body, target: Value, indices: list[Index], value: Value) -> None:
    if isinstance(target, Array):
        found = arrays.locate(body, target, indices)
        if isinstance(found, str):
            arrays.store(body, target, found, value)
        elif isinstance(value, List | Tuple | Range):
            elementwise.fill(body, found, creation.array_of(body, value, found.element, "stored"))
        else:
            elementwise.fill(body, found, value)
        return
    if not isinstance(target, List):
        why = "a constant" if isinstance(target, Tuple) and target.is_list else describe(target)
        raise Refusal(f"this is {why}, whose items cannot be assigned")
    if isinstance(index := _only(target, indices), Slice):
        raise Refusal("assigning to a slice of a list is not supported; use an array")
    value = body.code.settled(lists.one_of_many(body, value, target.depth))
    lists.write(body, target, arrays.position(body, index, lists.length(body, target)), value)


def _only(value: Value, indices: list[Index]) -> Index:
    if len(indices) != 1:
        raise Refusal(f"{describe(value)} takes one index, not {len(indices)}")
    return indices[0]
